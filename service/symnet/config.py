"""The settings of networks and classifiers. docs/recipes.md is the reference."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator

Count = Annotated[int, Field(ge=1)]
Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Side = Annotated[int, Field(ge=16, le=512)]
KernelName = Literal["linear", "rbf"]
Decision = Literal["regression", "nearest", "blend"]
PoolingMethod = Literal["tangent-max", "tangent-mean", "manifold-max", "manifold-mean"]


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    def copy_with(self, **changes: object) -> Self:
        """A copy with some settings changed."""
        return self.model_validate(dict(self) | changes)


class MappingConfig(Settings):
    """`maps` filters of `size` columns for each incoming map. No size: as large as fits, to 64."""

    layer: Literal["mapping"] = "mapping"
    size: Count | None = None
    maps: Count = 1


class WhiteningConfig(Settings):
    layer: Literal["whitening"] = "whitening"


class RectifyingConfig(Settings):
    """With `relative`, `epsilon` is a fraction of each map's trace."""

    layer: Literal["rectifying"] = "rectifying"
    eta: NonNegative = 0
    epsilon: Positive = 1e-3
    relative: bool = False


class PoolingConfig(Settings):
    layer: Literal["pooling"] = "pooling"
    method: PoolingMethod = "tangent-max"


class LogConfig(Settings):
    """`relative` gives log(X/λ), λ the regularisation; `weighted` weighs maps by nuclear norm."""

    layer: Literal["log"] = "log"
    relative: bool = False
    weighted: bool = False


class KernelMethodConfig(Settings):
    """`width` is the RBF kernel's, in mean squared distances between gallery sets."""

    kernel: KernelName = "linear"
    width: Positive = 1.0
    landmarks: Annotated[int, Field(ge=2)] = 2048
    rank: Count | None = None


class KdaConfig(KernelMethodConfig):
    """`ridge` is a multiple of the centred kernel's mean diagonal.

    Calibration leaves out `each` group alone or, while classes are small, one `round` of them at a
    time. The nearest-set rule favours larger classes, and a round thins them all alike.
    """

    name: Literal["kda"] = "kda"
    ridge: Positive = 1e-3
    decision: Decision = "nearest"
    leave_out: Literal["each", "round"] = "round"


class NysksrConfig(KernelMethodConfig):
    name: Literal["nysksr"] = "nysksr"
    sparsity: Positive = 1e-3
    graph: NonNegative = 1e-3
    within: Count = 3
    between: Count = 3
    rounds: Annotated[int, Field(ge=0)] = 5


LayerConfig = MappingConfig | WhiteningConfig | RectifyingConfig | PoolingConfig | LogConfig
ClassifierConfig = KdaConfig | NysksrConfig


class NetworkConfig(Settings):
    """From a descriptor's features to an embedding. A feature vector passes no layer.

    Before the first layer, matrices are scaled to a mean diagonal of `variance`: each set's own,
    or the gallery's median. Then `regularisation` × trace is added to the diagonal. `kernel` and
    `width` replace the classifier's for these embeddings.
    """

    scaling: Literal["set", "gallery"] = "set"
    variance: Positive = 1.0
    regularisation: Positive = 1e-3
    unit_length: bool = False
    layers: tuple[Annotated[LayerConfig, Field(discriminator="layer")], ...] = (LogConfig(),)
    kernel: KernelName | None = Field(default=None, exclude_if=lambda kernel: kernel is None)
    width: Positive | None = Field(default=None, exclude_if=lambda width: width is None)

    @field_validator("layers")
    @classmethod
    def _validate_order(cls, layers: tuple[LayerConfig, ...]) -> tuple[LayerConfig, ...]:
        if any(isinstance(layer, LogConfig) for layer in layers[:-1]):
            raise ValueError("the log layer leaves the manifold, so it must be the last layer")
        return layers
