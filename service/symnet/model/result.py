"""What a model says of a probe, and of itself. The command and the server give these as JSON."""

from typing import Any, NotRequired, TypedDict


class Neighbor(TypedDict):
    """A gallery set, and its distance from the probe's embedding."""

    name: str
    label: str
    distance: float


class SkippedPart(TypedDict):
    """A part of the input that was left out."""

    name: str
    reason: str


class ModelIdentity(TypedDict):
    """A model's name, and the hash of its content."""

    name: str
    version: str


class Result(TypedDict):
    """`scores` has every class, best first. `novelty` passes 1 where distance sets `unknown`."""

    label: str
    confidence: float
    unknown: bool
    novelty: float
    scores: dict[str, float]
    neighbors: list[Neighbor]
    frames: int | None
    skipped: list[SkippedPart]
    warnings: list[str]
    model: ModelIdentity
    embedding: NotRequired[list[float]]


class InputSummary(TypedDict):
    """What a model was trained on, and the size of the matrices that it takes.

    `window`, `step` and `epoch` are in rows or frames at `rate`. `rate` and `band` are in Hz.
    """

    kind: str
    matrix_size: int
    columns: list[str] | None
    aspect: float | None
    fit: str | None
    rate: float | None
    window: int | None
    step: int | None
    epoch: list[int] | None
    band: list[float | None] | None


class Summary(ModelIdentity):
    """Accuracies are cross-validated mean recalls, from 0 to 1; `grouped`, over whole groups."""

    classes: list[str]
    sets: dict[str, int]
    enrolled: int
    input: InputSummary
    grouped: bool
    accuracy: float | None
    accuracy_interval: list[float] | None
    recipe: dict[str, Any]
    covariance_accuracy: float | None
    covariance_recipe: dict[str, Any] | None
