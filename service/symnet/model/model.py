"""A trained model: what it accepts, its gallery, and its pipelines."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import batched, groupby
from operator import itemgetter

from symnet.data.contents import Content, InputSpec, Matrix, Role
from symnet.data.labels import Labels
from symnet.data.windowing import check_length, get_step
from symnet.descriptors.base import AnyDescriptor
from symnet.errors import ModelFileError, SymNetError, UnusableInputError
from symnet.io import Source, read_set
from symnet.limits import DEFAULT_CONTEXT, ReadContext
from symnet.model.names import KeyHash
from symnet.model.novelty import get_length
from symnet.model.pipeline import Pipeline, Predictions
from symnet.model.result import Result, Summary

NEIGHBORS = 5
STACK_SIZE = 64


@dataclass(frozen=True)
class GalleryEntry:
    """A set in the gallery. Its name is unique within its class.

    Sets of one `fold_group` are left out together: it joins the user's groups with copies and
    overlaps. Sets of one `copy_cluster` are copies. `origin` identifies a moved set in the
    training data.
    """

    name: str
    label: str
    group: str | None = None
    enrolled: bool = False
    fold_group: int | None = None
    is_boundary: bool = False
    weight: float = 1.0
    copy_cluster: int | None = None
    origin: KeyHash | None = None

    @property
    def key(self) -> tuple[str, str]:
        return self.label, self.name

    @property
    def fold_key(self) -> int | str | None:
        return self.group if self.fold_group is None else self.fold_group


@dataclass(frozen=True)
class Model:
    """`covariance_pipeline` answers matrices where `pipeline`, which reads sets, cannot.

    `label_type` is the NumPy type of labels that were given as numbers or booleans. `deleted` are
    the training sets that were removed. `name` and `version` come from the model's file, and
    `change` describes the last change, for the list of versions.
    """

    input_spec: InputSpec
    entries: tuple[GalleryEntry, ...]
    pipeline: Pipeline
    covariance_pipeline: Pipeline | None = None
    label_type: str | None = None
    deleted: tuple[KeyHash, ...] = ()
    name: str = ""
    version: str = ""
    change: str = ""

    @cached_property
    def classes(self) -> tuple[str, ...]:
        return tuple(sorted({entry.label for entry in self.entries}))

    @property
    def pipelines(self) -> list[Pipeline]:
        return [self.pipeline, *filter(None, [self.covariance_pipeline])]

    @property
    def descriptors(self) -> list[AnyDescriptor]:
        return [d for pipeline in self.pipelines for d in pipeline.encoder.descriptors.values()]

    @cached_property
    def matrix_pipeline(self) -> Pipeline | None:
        return self.pipeline if self.pipeline.recipe.accepts_matrix else self.covariance_pipeline

    def load_resources(self) -> None:
        """Load what the descriptors need to run, such as a backbone's session."""
        try:
            for descriptor in self.descriptors:
                descriptor.load_resources()
        except SymNetError as error:
            raise ModelFileError(t"The model {self.name} cannot run here. {error}") from None

    def read(
        self, source: Source, role: Role | None = None, read_context: ReadContext = DEFAULT_CONTEXT
    ) -> Content:
        """Decode a probe, reduced as this model needs it."""
        return read_set(
            source, self.input_spec, self.pipeline.encoder.frame_specs, role, read_context
        )

    def get_pipeline(self, content: Content) -> Pipeline:
        if not isinstance(content, Matrix):
            return self.pipeline
        if self.matrix_pipeline is None:
            raise UnusableInputError("This model takes no covariance matrix. Send the recording.")
        return self.matrix_pipeline

    def predict(self, contents: Sequence[Content]) -> Predictions:
        """Scores and novelty as arrays, for contents of one type. No set affects another's."""
        return self.get_pipeline(contents[0]).predict(contents, is_exact=True)

    def classify(self, content: Content, embedding: bool = False) -> Result:
        """Score what `read` gave. `embedding` adds its coordinates in the discriminant space."""
        (outcome,) = self._classify_chunk([content], embedding)
        if isinstance(outcome, SymNetError):
            raise outcome
        return outcome

    def classify_stack(
        self, contents: Sequence[Content], embedding: bool = False
    ) -> list[Result | SymNetError]:
        """A result or an error for each content. Neighbouring contents share each stacked call."""
        return [
            outcome
            for _, run in groupby(contents, type)
            for chunk in batched(run, STACK_SIZE, strict=False)
            for outcome in self._classify_chunk(chunk, embedding)
        ]

    def _classify_chunk(
        self, contents: Sequence[Content], embedding: bool
    ) -> Iterator[Result | SymNetError]:
        try:
            predictions = self.get_pipeline(contents[0]).predict(contents, NEIGHBORS)
        except SymNetError as error:
            if len(contents) == 1:
                yield error
            else:  # One content's error must not become that of the others.
                yield from (next(self._classify_chunk([each], embedding)) for each in contents)
            return
        for index, content in enumerate(contents):
            yield predictions.errors[index] or self._make_result(
                content, predictions, index, embedding
            )

    def _make_result(
        self, content: Content, predictions: Predictions, index: int, embedding: bool
    ) -> Result:
        scores = zip(self.classes, predictions.scores[index].tolist(), strict=True)
        ranking = sorted(scores, key=itemgetter(1), reverse=True)
        neighbors = zip(
            predictions.neighbors[index].tolist(),
            predictions.distances[index].tolist(),
            strict=True,
        )
        novelty, warnings = float(predictions.novelty[index]), predictions.warnings[index]
        result: Result = {
            "label": ranking[0][0],
            "confidence": ranking[0][1],
            "unknown": novelty > 1 or bool(warnings),
            "novelty": novelty,
            "scores": dict(ranking),
            "neighbors": [
                {"name": self.entries[i].name, "label": self.entries[i].label, "distance": distance}
                for i, distance in neighbors
            ],
            "frames": (length := get_length(content)),
            "skipped": [{"name": part.name, "reason": part.reason} for part in content.skipped],
            "warnings": [*content.warnings, *warnings, *check_length(length, self.input_spec)],
            "model": {"name": self.name, "version": self.version},
        }
        if embedding:
            result["embedding"] = predictions.coordinates[index].tolist()
        return result

    def summarize(self) -> Summary:
        counts = Counter(entry.label for entry in self.entries)
        spec, plain, start = self.input_spec, self.matrix_pipeline, self.input_spec.epoch_start
        return {
            "name": self.name,
            "version": self.version,
            "classes": list(self.classes),
            "sets": {label: counts[label] for label in self.classes},
            "enrolled": sum(entry.enrolled for entry in self.entries),
            "input": {
                "kind": spec.kind,
                "matrix_size": spec.width,
                "columns": list(spec.columns) if spec.columns else None,
                "aspect": spec.aspect if spec.kind == "images" else None,
                "fit": spec.fit if spec.kind == "images" else None,
                "rate": spec.rate,
                "window": spec.length or None,
                "step": get_step(spec) if spec.length else None,
                "epoch": None if start is None else [start, start + spec.length],
                "band": list(spec.band) if spec.band else None,
            },
            "grouped": any(entry.group is not None for entry in self.entries),
            "accuracy": self.pipeline.accuracy,
            "accuracy_interval": self.pipeline.accuracy_interval,
            "recipe": self.pipeline.recipe.summarize(),
            "covariance_accuracy": plain.accuracy if plain else None,
            "covariance_recipe": plain.recipe.summarize() if plain else None,
        }


def make_labels(entries: Sequence[GalleryEntry]) -> Labels:
    return Labels.encode(
        [entry.label for entry in entries],
        [entry.fold_key for entry in entries],
        [entry.is_boundary for entry in entries],
        [entry.weight for entry in entries],
    )
