"""Novelty: a probe's distance from the gallery, over the distances among the gallery's own sets.

It is measured on embeddings and on signatures, whose rows (single frames, or a recording's
statistics) each find their own nearest gallery row. The larger ratio counts.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from symnet.data.contents import Content, Frames, Matrix
from symnet.data.labels import Labels
from symnet.model.encoder import EncodedSets, Encoder
from symnet.spd import Array

type Rule = Literal["left-out", "widened"]
"""`widened` is the rule of format 1. It counts enrolled sets, and ignores groups."""

QUANTILE = 0.95
# A set's nearest neighbour is often a repetition by the same subject, which no new probe has. So
# embeddings are measured to the third nearest (a nearer one in small classes), with a margin.
NEIGHBOR_RANK = 3
EMBEDDING_MARGIN = 1.05
# A matrix has no length by which to widen its threshold, and sessions differ in their matrices.
MATRIX_MARGIN = 1.08
# The embedding of n frames has a sampling variance that falls as 1/n.
SAMPLING_VARIANCE = 4
# A large gallery fills the space of a recording's statistics, in which subjects differ this much.
MIN_SIGNAL_THRESHOLD = 0.15
MIN_THRESHOLD = 1e-6
EQUAL_ROW_TOLERANCE = 2e-6
MAX_QUERY_ROWS = 1000
# An enrolled class of this many sets has thresholds of its own, from at most this many.
MIN_CLASS_QUERIES, MAX_CLASS_QUERIES = 5, 50


@dataclass(frozen=True)
class NoveltyThresholds:
    """The distances, by the class of the nearest gallery set, at which novelty is 1."""

    rule: Rule
    embedding: Array
    signature: Array

    @classmethod
    def fit(
        cls, rule: Rule, encoder: Encoder, gallery: EncodedSets, labels: Labels, enrolled: Array
    ) -> Self:
        """From the distances of the trained sets to the sets of other groups."""
        queries, margin = np.arange(len(labels)), EMBEDDING_MARGIN
        if rule == "widened" or not np.ptp(labels.groups):
            labels = replace(labels, groups=queries)
        kind = next(iter(encoder.descriptors.values())).input_spec.kind
        is_signal = kind != "images"
        if rule == "left-out":
            scored, margin = (
                labels.evaluable_indices,
                MATRIX_MARGIN if kind == "matrices" else margin,
            )
            queries = next(
                q for q in (scored[~enrolled[scored]], queries[~enrolled], queries) if q.size
            )
        embedding = signature = np.inf
        if source := encoder.signature_descriptor:
            signature = _compute_quantile(gallery.signatures, labels, queries)
            signature = max(signature, MIN_SIGNAL_THRESHOLD * is_signal)
        # A backbone's signatures are far more reliable than distances between embeddings.
        if is_signal or not (source and source.config.cost_tier):
            class_size = int(
                np.median(np.bincount(labels.targets)[np.unique(labels.targets[queries])])
            )
            rank = max(min(NEIGHBOR_RANK, (class_size - 1) // 2), 1)
            embedding = margin * _compute_quantile(
                gallery.embeddings[:, None], labels, queries, rank
            )
        thresholds = cls(rule, *np.maximum([[embedding], [signature]], MIN_THRESHOLD))
        return thresholds.adapt_to_classes(gallery, labels, enrolled)

    def adapt_to_classes(self, gallery: EncodedSets, labels: Labels, enrolled: Array) -> Self:
        """The common thresholds for each class, raised for an enrolled one that is more spread."""
        embedding, signature = (
            np.full(len(labels.classes), a.min()) for a in (self.embedding, self.signature)
        )
        scored = labels.evaluable_indices
        counts = np.bincount(labels.targets[scored], minlength=len(labels.classes))
        counts[labels.targets[~enrolled]] = 0
        for target in np.flatnonzero((counts >= MIN_CLASS_QUERIES) & (self.rule == "left-out")):
            members = np.flatnonzero(labels.targets == target)
            own, queries = (
                gallery[members],
                np.flatnonzero(np.isin(members, scored))[-MAX_CLASS_QUERIES:],
            )
            for thresholds, rows in (
                (embedding, own.embeddings[:, None]),
                (signature, own.signatures),
            ):
                if thresholds[target] < np.inf:
                    thresholds[target] = max(
                        thresholds[target], _compute_quantile(rows, labels[members], queries)
                    )
        return replace(self, embedding=embedding, signature=signature)

    def rate_embeddings(
        self, distances: Array, targets: Array, contents: Sequence[Content], frame_budget: float
    ) -> Array:
        """The thresholds already include the sampling variance of `frame_budget` frames."""
        excesses = (max(1 / (get_length(c) or np.inf) - 1 / frame_budget, 0) for c in contents)
        widening = [(1 + SAMPLING_VARIANCE * excess) ** 0.5 for excess in excesses]
        return np.asarray(distances / np.maximum(self.embedding[targets] * widening, MIN_THRESHOLD))

    def rate_signatures(self, squared_distances: Array, targets: Array) -> Array:
        ratios = squared_distances / self.signature[targets] ** 2
        return np.asarray(np.sqrt(ratios.sum(axis=1) / ratios.shape[1]))


class RowIndex:
    """Nearest-row search among sets (sets, rows, d). A row of NaN matches nothing."""

    def __init__(self, sets: Array) -> None:
        self._set_count, self._row_count, width = sets.shape
        self._rows = sets.reshape(-1, width)
        self._half_lengths = np.vecdot(self._rows, self._rows) / 2
        self._missing = np.flatnonzero(np.isnan(self._half_lengths))

    def find_nearest(
        self, probes: Array, excluded: Array | None = None, rank: int = 1
    ) -> tuple[Array, Array]:
        """For each row of `probes`, the set of its `rank`-th nearest row and the squared distance.

        `excluded` (probes, sets) marks the sets that a probe must not match. With it, a row also
        skips the matches that a new probe cannot count on: an equal row, and the frame at its own
        position, which in sets of one procedure shows the same view.
        """
        rows, shape = probes.reshape(-1, probes.shape[-1]), probes.shape[:2]
        costs = self._half_lengths - rows @ self._rows.T
        if self._missing.size:
            costs[:, self._missing] = np.inf
        if excluded is not None:
            costs[costs < (EQUAL_ROW_TOLERANCE - 0.5) * np.vecdot(rows, rows)[:, None]] = np.inf
            by_set = costs.reshape(*shape, self._set_count, self._row_count)
            np.copyto(by_set, np.inf, where=excluded[:, None, :, None])
            if self._row_count > 1:
                np.copyto(by_set, np.inf, where=np.eye(self._row_count, dtype=bool)[:, None])
        nearest = costs.argmin(axis=1) if rank == 1 else costs.argpartition(rank - 1)[:, rank - 1]
        differences = rows - self._rows[nearest]
        squared_distances = np.vecdot(differences, differences)
        return (nearest // self._row_count).reshape(shape), squared_distances.reshape(shape)


def _compute_quantile(sets: Array, labels: Labels, queries: Array, rank: int = 1) -> float:
    """The quantile of the distances from the sets at `queries` to those of other groups."""
    queries = queries[labels[queries].sample_indices(MAX_QUERY_ROWS // sets.shape[1])]
    excluded = labels.groups[queries, None] == labels.groups
    means = RowIndex(sets).find_nearest(sets[queries], excluded, rank)[1].mean(axis=1)
    means = means[~np.isnan(means)]
    return float(np.sqrt(np.quantile(means, QUANTILE))) if means.size else 0


def get_length(content: Content) -> int | None:
    if isinstance(content, Matrix):
        return None
    return content.count if isinstance(content, Frames) else len(content.values)
