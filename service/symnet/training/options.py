"""The options of training, as the command, the HTTP job and the estimator all take them."""

from dataclasses import fields
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from symnet.data.contents import Layout
from symnet.data.windowing import WindowOptions
from symnet.descriptors.registry import get_config_types
from symnet.errors import Parameter, RecipeError
from symnet.messages import format_name
from symnet.presets import PaperMethod, Preset
from symnet.recipe import Recipe

Method = Literal["auto", PaperMethod]


class RemoteOptions(BaseModel):
    """The options that name no path, host or weights, and so are safe to take from a client."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", coerce_numbers_to_str=True, defer_build=True
    )

    method: Method = Field("auto", description="`auto` searches for the best recipe.")
    preset: Preset | None = Field(None, description="A paper's settings for one of its data sets.")
    descriptor: str | None = Field(
        None, description=f"Use only this descriptor: {', '.join(get_config_types())}."
    )
    columns: str | None = Field(
        None, description="The tables' channels, by name or number from 1, with commas between."
    )
    layout: Layout | None = Field(
        None, description="Whether a recording has a row for each time step or channel."
    )
    rate: float | None = Field(
        None, gt=0, allow_inf_nan=False, description="The sampling rate in Hz, if files state none."
    )
    skip_damaged: bool = Field(False, description="Go on without the sets that cannot be read.")
    label_column: str | None = Field(
        None, description="DATA is long recordings, with each row's label in this column."
    )
    event_column: str | None = Field(
        None, description="DATA is long recordings, and each value in this column starts an epoch."
    )
    window: str | None = Field(None, description="A window's length: 2.56s, or a number of rows.")
    step: str | None = Field(None, description="The distance between the starts of windows.")
    epoch: str | None = Field(None, description="An epoch relative to its event, as in 0.5s:3s.")
    band: str | None = Field(None, description="Keep only these frequencies, as in 1:45.")


class TrainingOptions(RemoteOptions):
    """Build it with `parse`, which also checks the options against each other."""

    columns: str | tuple[str, ...] | None = None  # type: ignore[assignment]
    epoch: str | tuple[str, str] | None = None  # type: ignore[assignment]
    band: str | tuple[str | None, str | None] | None = None  # type: ignore[assignment]
    recipe: Recipe | None = None
    weights: str | None = Field(None, description="The backbone: a hub name or a directory.")

    @classmethod
    def parse(cls, **values: Any) -> Self:
        try:
            options = cls(**values)
        except ValidationError as error:
            cause = error.errors()[0]
            name, value = str(cause["loc"][0]), format_name(str(cause["input"]))
            if allowed := cause.get("ctx", {}).get("expected"):
                raise RecipeError(f"There is no {name} {value}. Use {allowed}.") from None
            raise RecipeError(t"{Parameter(name, value)} is invalid: {cause['msg']}.") from None
        options._validate_combination()
        return options

    @property
    def descriptor_name(self) -> str | None:
        return self.descriptor or ("pretrained" if self.weights else None)

    @property
    def windowing(self) -> WindowOptions:
        return WindowOptions(**{f.name: getattr(self, f.name) for f in fields(WindowOptions)})

    def _validate_combination(self) -> None:
        if not self.windowing.cuts_recordings and self.step is not None:
            raise RecipeError(t"{Parameter('step')} needs {Parameter('window')} or a label column.")
        config_types = get_config_types()
        if (name := self.descriptor_name) and name not in config_types:
            raise RecipeError(
                f"There is no descriptor {format_name(name)}. Use {', '.join(config_types)}."
            )
        if self.recipe and (self.method != "auto" or self.preset or name):
            raise RecipeError(
                "A recipe states every setting. Give no method, preset or descriptor."
            )
        if self.preset and self.method == "auto":
            raise RecipeError("A preset sets a paper's method. Name one, such as symnet-v2.")
        if name and self.weights and "weights" not in config_types[name].model_fields:
            raise RecipeError(
                t"The descriptor {name} has no backbone. Omit {Parameter('weights')}."
            )
