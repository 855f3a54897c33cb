"""One fitted recipe: its branches, the gallery that they encoded, and the classifier on it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from symnet.data.contents import Content, Matrix
from symnet.data.labels import Labels
from symnet.errors import SymNetError
from symnet.model.diagnostics import check_flatness, check_scale
from symnet.model.encoder import EncodedSets, Encoder, validate_traces
from symnet.model.head import Head
from symnet.model.novelty import NoveltyThresholds, RowIndex
from symnet.recipe import Recipe
from symnet.spd import Array


@dataclass(frozen=True)
class Predictions:
    """A row or an item for each set of a stack. A set with an error has meaningless numbers."""

    coordinates: Array
    scores: Array
    neighbors: Array
    distances: Array
    novelty: Array
    warnings: list[list[str]]
    errors: list[SymNetError | None]

    @property
    def unknown(self) -> Array:
        return np.asarray((self.novelty > 1) | [bool(each) for each in self.warnings])


@dataclass(frozen=True)
class Pipeline:
    """`selection_bias` is how much a search raised the left-out accuracy by choosing the recipe."""

    encoder: Encoder
    gallery: EncodedSets
    targets: Array
    head: Head
    thresholds: NoveltyThresholds
    selection_bias: float = 0

    @classmethod
    def fit(
        cls, encoder: Encoder, gallery: EncodedSets, labels: Labels, selection_bias: float = 0
    ) -> Self:
        head = Head.fit(encoder.recipe.classifier, gallery.embeddings, labels, encoder.blocks)
        thresholds = NoveltyThresholds.fit(
            "left-out", encoder, gallery, labels, np.zeros(len(labels), bool)
        )
        return cls(encoder, gallery, labels.targets, head, thresholds, selection_bias)

    def refit(
        self, gallery: EncodedSets, labels: Labels, enrolled: Array, added_count: int
    ) -> Self:
        """The pipeline for a changed gallery. `enrolled` marks the sets added since training.

        `added_count` is the number of sets appended to one class, if nothing else changed.
        """
        config, embeddings = self.recipe.classifier, gallery.embeddings
        if added_count and (head := self.head.add_sets(config, embeddings, labels, added_count)):
            thresholds = self.thresholds.adapt_to_classes(gallery, labels, enrolled)
        else:
            head = Head.fit(config, embeddings, labels, self.encoder.blocks)
            thresholds = NoveltyThresholds.fit(
                self.thresholds.rule, self.encoder, gallery, labels, enrolled
            )
        return replace(
            self, gallery=gallery, targets=labels.targets, head=head, thresholds=thresholds
        )

    @property
    def recipe(self) -> Recipe:
        return self.encoder.recipe

    @property
    def accuracy(self) -> float | None:
        accuracy = self.head.accuracy
        return None if accuracy is None else max(accuracy - self.selection_bias, 0)

    @property
    def accuracy_interval(self) -> list[float] | None:
        """The bias lowers both bounds, unless no left-out error speaks against 100%."""
        if not (interval := self.head.interval):
            return None
        return [max(bound - self.selection_bias * (bound < 1), 0) for bound in interval]

    def predict(
        self, contents: Sequence[Content], neighbor_count: int = 1, is_exact: bool = False
    ) -> Predictions:
        """Unless `is_exact`, the kernel is float32, and scores vary by 1e-6 with the batch."""
        probes = self.encoder.encode(contents)
        warnings: list[list[str]] = [[] for _ in contents]
        errors: list[SymNetError | None] = [None] * len(contents)
        for index, diagnostics in enumerate(probes.diagnostics.tolist()):
            try:
                warnings[index] = self.check_probe(diagnostics)
            except SymNetError as error:
                errors[index] = error.with_traceback(None)
        embeddings = probes.embeddings.astype(float) if is_exact else probes.embeddings
        coordinates = self.head.classifier.compute_coordinates(embeddings)
        scores = self.head.compute_scores(coordinates)
        neighbors, distances = self.find_neighbors(probes.embeddings, neighbor_count)
        novelty = self.thresholds.rate_embeddings(
            distances[:, 0], self.targets[neighbors[:, 0]], contents, self.encoder.frame_budget
        )
        if probes.signatures.size and not isinstance(contents[0], Matrix):
            nearest, squared = self._signature_index.find_nearest(probes.signatures)
            novelty = np.fmax(
                novelty, self.thresholds.rate_signatures(squared, self.targets[nearest])
            )
        return Predictions(coordinates, scores, neighbors, distances, novelty, warnings, errors)

    def prepare_exact_kernel(self) -> None:
        """Fill the caches that the first `predict` with `is_exact` would wait for."""
        self.head.classifier.compute_coordinates(self.gallery.embeddings[:1].astype(float))

    def check_probe(
        self, diagnostics: list[list[float]], needs_variation: bool = True
    ) -> list[str]:
        """The warnings for one set's diagnostics. Raises if the set cannot be used."""
        branches, warnings = self.encoder.branches.values(), []
        if needs_variation:
            validate_traces([b.descriptor for b in branches], [trace for trace, _ in diagnostics])
        for branch, (trace, flatness), ranges in zip(
            branches, diagnostics, self._ranges, strict=True
        ):
            warnings += check_flatness(flatness, *ranges[1])
            if branch.network.reference_trace:
                warnings += check_scale(trace, *ranges[0])
        return list(dict.fromkeys(warnings))

    def find_neighbors(self, embeddings: Array, count: int) -> tuple[Array, Array]:
        """The indices and distances (sets, count) of the nearest gallery sets, nearest first."""
        gallery, count = self.gallery.embeddings, min(count, len(self.gallery.embeddings))
        approximate = self._half_squared_lengths - embeddings @ gallery.T
        indices = approximate.argpartition(count - 1)[:, :count]
        differences = gallery.take(indices, axis=0)
        differences -= embeddings[:, None]
        distances = np.sqrt(np.vecdot(differences, differences))
        rows, order = np.arange(len(indices))[:, None], distances.argsort()
        return indices[rows, order], distances[rows, order]

    @cached_property
    def _signature_index(self) -> RowIndex:
        return RowIndex(self.gallery.signatures)

    @cached_property
    def _half_squared_lengths(self) -> Array:
        return np.asarray(np.vecdot(self.gallery.embeddings, self.gallery.embeddings) / 2)

    @cached_property
    def _ranges(self) -> list[list[list[float]]]:
        """The gallery's minimum and maximum, by branch and diagnostic."""
        diagnostics = self.gallery.diagnostics
        ranges: list[list[list[float]]] = np.stack(
            [diagnostics.min(0), diagnostics.max(0)], -1
        ).tolist()
        return ranges
