"""The server's settings. Each is also a SYMNET_* variable, and an empty one counts as unset."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from joblib import cpu_count
from pydantic import (
    Field,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    ValidationError,
    field_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from symnet.errors import Parameter, SymNetError
from symnet.limits import MIB

DEFAULT_PORT = 8000
MAX_WORKERS = 8
"""Each worker holds its own copy of the models, so further cores are left to threads."""


class Settings(BaseSettings):
    """`docs/operations.md` says what each one does."""

    model_config = SettingsConfigDict(env_prefix="SYMNET_", env_ignore_empty=True, frozen=True)

    models: Path = Path("models")
    host: str = "127.0.0.1"
    port: int = Field(DEFAULT_PORT, ge=0, le=65535)
    cpus: PositiveInt = Field(default_factory=cpu_count)
    workers: PositiveInt = Field(default_factory=lambda values: min(values["cpus"], MAX_WORKERS))
    threads: PositiveInt = Field(
        default_factory=lambda values: max(2, -(-values["cpus"] // values["workers"]))
    )
    api_key: SecretStr | None = None
    admin_key: SecretStr | None = None
    allowed_hosts: Annotated[tuple[str, ...], NoDecode] = ()
    cors_origins: Annotated[tuple[str, ...], NoDecode] = ()
    queue: PositiveInt = 100
    max_streams: PositiveInt = 256
    upload_budget: PositiveInt = 2048 * MIB
    decode_budget: PositiveInt = 1024 * MIB
    max_response_bytes: PositiveInt = 64 * MIB
    job_queue: PositiveInt = 4
    job_seconds: PositiveFloat = 3600
    request_seconds: PositiveFloat = 120
    stall_seconds: PositiveFloat = 20
    stream_idle_seconds: PositiveFloat = 60
    shutdown_seconds: PositiveInt = 25
    log_level: Literal["info", "warning", "error"] = "info"

    @field_validator("port", mode="before")
    @classmethod
    def ignore_service_link(cls, value: object) -> object:
        """Kubernetes sets SYMNET_PORT=tcp://ADDRESS:PORT when a service is named symnet."""
        return DEFAULT_PORT if str(value).startswith("tcp://") else value

    @field_validator("allowed_hosts", "cors_origins", mode="before")
    @classmethod
    def split_list(cls, value: object) -> object:
        if isinstance(value, str):
            return [item.rstrip("/") for item in value.lower().replace(",", " ").split()]
        return value

    @classmethod
    def from_options(cls, **options: Any) -> Self:
        """Read the environment. An option that is not None overrides its variable."""
        try:
            return cls(**{name: value for name, value in options.items() if value is not None})
        except ValidationError as error:
            first = error.errors()[0]
            name = str(first["loc"][0])
            source = f"SYMNET_{name.upper()}" if options.get(name) is None else Parameter(name)
            raise SymNetError(t"{source} is not valid. {first['msg']}.") from None
