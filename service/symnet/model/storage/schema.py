"""Model format 2: the JSON manifest, in which a `Tensor` is the name of an array in the file.

These keys are the format. A change to one needs a new format number and a migration.
"""

from typing import Annotated, Any, Literal, NotRequired, TypedDict

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

FORMAT = 2

type Tensor = str


class InputRecord(BaseModel):
    """Each alias is the file's key for the `InputSpec` field of that name.

    A default is the behaviour of the files that were written without the key.
    """

    model_config = ConfigDict(extra="forbid", defer_build=True)

    kind: Literal["images", "tables", "audio", "matrices"] = Field(alias="kind")
    width: int = Field(alias="matrix_size", ge=1)
    columns: tuple[str, ...] | None = Field(alias="columns")
    aspect: float = Field(alias="aspect", gt=0)
    resolution: int = Field(alias="resolution")
    layout: Literal["time-first", "channels-first"] = Field(alias="layout")
    picks: tuple[int, ...] | None = Field(alias="column_indices")
    span: int = Field(alias="column_count")
    rate: float | None = Field(None, alias="rate", gt=0, allow_inf_nan=False)
    length: int = Field(0, alias="length", ge=0)
    min_length: int = Field(0, alias="min_length", ge=0)
    fit: Literal["crop", "stretch"] = Field("crop", alias="fit")
    step: int = Field(0, alias="step", ge=0)
    annotation_column: str | None = Field(None, alias="annotation_column")
    epoch_start: int | None = Field(None, alias="epoch_start")
    band: tuple[float, float | None] | None = Field(None, alias="band")


class SetRecord(TypedDict):
    name: str
    label: str
    group: str | None
    enrolled: bool
    fold: NotRequired[int | None]
    boundary: NotRequired[bool]
    weight: NotRequired[float]
    copies: NotRequired[int | None]
    origin: NotRequired[tuple[str, str] | None]


class BranchRecord(TypedDict):
    """What the recipe's branch in the same position learned. `filters` has one item a layer."""

    descriptor: dict[str, Tensor]
    reference_trace: float | None
    filters: list[Tensor | None]
    size: int
    scale: float


class ProjectionRecord(TypedDict):
    """A `kernel` term is a range of columns, its scale, and the RBF's γ or null."""

    centre: Tensor
    landmarks: Tensor | None
    kernel: list[tuple[int, int, float, float | None]]
    weights: Tensor
    offset: Tensor


class StatisticsRecord(TypedDict):
    """The regression's weighted sums, which a large gallery keeps for enrolment."""

    projection: ProjectionRecord
    scatter: Tensor
    sums: Tensor
    factors: Tensor
    set_count: int


class ClassifierRecord(TypedDict):
    """`prototypes` are the gallery's coordinates (`kda`) or the atoms (`nysksr`), of `targets`."""

    projection: ProjectionRecord
    readout: Tensor | None
    prototypes: Tensor | None
    targets: Tensor
    calibration_weights: Tensor
    calibration_offsets: Tensor
    calibration_margin: NotRequired[float]
    statistics: NotRequired[StatisticsRecord | None]


class UnknownRecord(TypedDict):
    """The thresholds are by class. `signature_branch` names the branch that gives signatures."""

    rule: Literal["widened", "left-out"]
    embedding_thresholds: Tensor
    signature_thresholds: Tensor
    signature_branch: str | None
    signatures: Tensor


class PipelineRecord(TypedDict):
    """`left_out` has each set's left-out class index, its score, and its log-odds, or nothing."""

    recipe: dict[str, Any]
    branches: list[BranchRecord]
    embeddings: Tensor
    diagnostics: Tensor
    classifier: ClassifierRecord
    unknown: UnknownRecord
    accuracy: float | None
    accuracy_interval: tuple[float, float] | None
    left_out: list[Tensor]
    selection_bias: float


class Manifest(TypedDict):
    """`deleted`, like a set's `origin`, has the SHA-256 prefixes of LABEL and of LABEL/NAME."""

    input: InputRecord
    sets: Annotated[list[SetRecord], Field(min_length=2)]
    deleted: list[tuple[str, str]]
    label_type: str | None
    pipeline: PipelineRecord
    covariance_pipeline: PipelineRecord | None


MANIFEST = TypeAdapter(Manifest)
