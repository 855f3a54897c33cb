"""`symnet serve`."""

import secrets
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from symnet.cli.output import print_error
from symnet.limits import Limits


def serve_models(
    path: Annotated[
        Path | None,
        Argument(metavar="[PATH]", help="A model file, or a directory of them. Default: models."),
    ] = None,
    host: Annotated[
        str | None, Option(help="The address to listen on. Default: 127.0.0.1.")
    ] = None,
    port: Annotated[int | None, Option(help="Default: 8000. With 0, any free port.")] = None,
    workers: Annotated[int | None, Option(help="Processes. Default: one a CPU, up to 8.")] = None,
    generate_admin_key: Annotated[
        bool,
        Option(
            "--generate-admin-key",
            help="Without SYMNET_ADMIN_KEY, generate a key and print a link that holds it.",
        ),
    ] = False,
) -> None:
    """Serve models over HTTP. Each setting is also a variable, such as SYMNET_PORT."""
    from pydantic import SecretStr

    from symnet.api.server import run_server
    from symnet.serving.settings import Settings

    settings = Settings.from_options(models=path, host=host, port=port, workers=workers)
    key = secrets.token_hex(24) if generate_admin_key and not settings.admin_key else None
    if key:
        settings = settings.model_copy(update={"admin_key": SecretStr(key)})

    def print_address(model_names: list[str], url: str) -> None:
        print_error(f"Serving {', '.join(model_names) or 'no model yet'} at {url}")
        if key:
            # Standard error is the log. A browser sends no fragment to the server.
            print(f"To train and change models, open {url}/#key={key}", flush=True)

    run_server(settings, Limits.from_environment(), print_address)
