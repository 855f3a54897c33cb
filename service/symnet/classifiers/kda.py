"""Kernel discriminant analysis (SymNet, eqs. 20–21), as ridge regression on class indicators.

The regression's weights span the discriminant space. One decomposition then serves every ridge,
and gives in closed form what a fit without any group would say of that group.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Self

import numpy as np

from symnet import config
from symnet.classifiers.kernels import compute_squared_distances
from symnet.classifiers.nystrom import Nystrom
from symnet.data.labels import Labels, compute_class_minima
from symnet.spd import Array, compute_principal_axes

# Which of the two kinds of evidence each decision weighs: regression outputs, then similarity.
EVIDENCE_KINDS: dict[config.Decision, slice] = {
    "regression": slice(0, 1),
    "nearest": slice(1, 2),
    "blend": slice(0, 2),
}
# Leaving each set out of the nearest-set rule costs (sets × classes)². Past this, use few folds.
MAX_LEAVE_ONE_OUT_SETS = 1000
FOLD_COUNT = 10
BATCH_ELEMENTS = 100_000


@dataclass(frozen=True)
class Kda:
    """`projection` leads to the discriminant space, and `readout` on to the regression outputs."""

    projection: Nystrom
    readout: Array
    prototypes: Array | None
    targets: Array
    decision: config.Decision

    @classmethod
    def from_regression(
        cls,
        decision: config.Decision,
        feature_map: Nystrom,
        center: Array,
        slopes: Array,
        embeddings: Array,
        targets: Array,
    ) -> Self:
        axes = _orthonormalize_slopes(slopes)
        basis = slopes @ axes[:, axes.any(axis=0)]
        projection = feature_map.compose_affine(center, basis).fold_landmarks()
        prototypes = None if decision == "regression" else projection.transform(embeddings)
        return cls(projection, basis.T @ slopes, prototypes, targets, decision)

    def compute_coordinates(self, embeddings: Array) -> Array:
        return self.projection.transform(embeddings)

    def compute_evidence(self, coordinates: Array) -> Array:
        """(sets, kinds, classes): the larger, the likelier the class."""
        outputs: Array = (coordinates @ self.readout)[:, None]
        if self.prototypes is None:
            return outputs
        distances = compute_squared_distances(coordinates, self.prototypes)[:, None]
        similarities = _compute_similarity(distances, self.targets, self.readout.shape[1])
        return np.concatenate([outputs, similarities], axis=1)[:, EVIDENCE_KINDS[self.decision]]


@dataclass(frozen=True)
class RidgePath:
    """A gallery on the principal axes of its kernel, where ridge regression is diagonal."""

    center: Array
    axes: Array
    features: Array
    variances: Array
    labels: Labels

    @classmethod
    def from_features(cls, features: Array, labels: Labels) -> Self:
        """From explicit features (sets, k), whose inner products are the kernel."""
        center = labels.weights @ features / len(labels)
        features = features - center
        weighted = features * np.sqrt(labels.weights)[:, None]
        variances, axes = compute_principal_axes(weighted.T @ weighted)
        return cls(center, axes, features @ axes, np.maximum(variances, 0), labels)

    def compute_slopes(self, ridge: float) -> Array:
        """The regression's slopes (k, classes) on the features that the path was made from."""
        return np.asarray(self.axes @ self._solve_ridge(ridge)[1])

    def predict_left_out(
        self, ridge: float, decisions: Sequence[config.Decision], by_rounds: bool = False
    ) -> list[Array]:
        """Each decision's evidence (sets, kinds, classes) from the fits without each set's group.

        With the hat matrix H, a group's left-out errors are (I − H_gg)⁻¹ times its residuals.
        """
        labels, count = self.labels, len(self.labels)
        nearest = set(decisions) != {"regression"}
        shrunk, slopes = self._solve_ridge(ridge)
        expected = labels.make_indicators() - 1 / len(labels.classes)
        fitted = self.features @ slopes
        evidence = np.empty((count, 1 + nearest, len(labels.classes)))
        folds = _choose_folds(labels, by_rounds, nearest)
        element_count = fitted.size if nearest else len(slopes) + 1
        for indices in _stack_folds(folds, max(BATCH_ELEMENTS // element_count, 1)):
            weights = labels.weights[indices]
            hat = (shrunk[indices] @ self.features[indices].mT + 1 / count) * weights[:, None]
            errors = np.linalg.solve(
                np.eye(indices.shape[1]) - hat, expected[indices] - fitted[indices]
            )
            evidence[indices, 0] = expected[indices] - errors
            if nearest:
                weighted_errors = weights[..., None] * errors
                axes = _orthonormalize_slopes(slopes - shrunk[indices].mT @ weighted_errors)
                outputs = fitted - (shrunk[indices] @ self.features.T).mT @ weighted_errors
                evidence[indices, 1] = self._compute_left_out_similarity(indices, outputs @ axes)
        return [evidence[:, EVIDENCE_KINDS[decision]] for decision in decisions]

    def _solve_ridge(self, ridge: float) -> tuple[Array, Array]:
        """The features over their damped variances, and the regression's slopes (axes, classes)."""
        damping = compute_damping(ridge, self.variances.sum(), len(self.labels))
        shrunk = self.features / (self.variances + damping)
        return shrunk, shrunk.T @ (self.labels.weights[:, None] * self.labels.make_indicators())

    def _compute_left_out_similarity(self, indices: Array, coordinates: Array) -> Array:
        """For folds (folds, size), each with all sets' coordinates in the fit without it."""
        fold = np.arange(len(indices))[:, None]
        distances = compute_squared_distances(coordinates[fold, indices], coordinates)
        distances[fold, :, indices] = np.inf
        return _compute_similarity(distances, self.labels.targets, len(self.labels.classes))


def compute_damping(ridge: float, scatter_trace: float, set_count: int) -> float:
    """`ridge` in units of the features' variance. It is positive even if no two sets differ."""
    return ridge * (scatter_trace / set_count if scatter_trace > 0 else 1)


def _choose_folds(labels: Labels, by_rounds: bool, nearest: bool) -> list[Array]:
    size = int(np.median(np.bincount(labels.targets)))
    if by_rounds and size <= FOLD_COUNT:
        return labels.make_folds(max(size, 2))
    return labels.make_folds(
        FOLD_COUNT if nearest and len(labels) > MAX_LEAVE_ONE_OUT_SETS else None
    )


def _orthonormalize_slopes(slopes: Array) -> Array:
    """M such that slopes · M has orthonormal columns (αᵀKα = 1), and zero columns past its rank."""
    values, vectors = compute_principal_axes(slopes.mT @ slopes, slopes.shape[-1] - 1)
    values = np.where(values > 1e-10 * abs(values[..., :1]), values, np.inf)
    return np.asarray(vectors / np.sqrt(values)[..., None, :])


def _compute_similarity(squared: Array, targets: Array, classes: int) -> Array:
    """Minus the distance to each class's nearest set. An empty class counts as the farthest."""
    distances = np.sqrt(compute_class_minima(squared, targets, classes))
    farthest = distances.max(axis=-1, keepdims=True, where=np.isfinite(distances), initial=0)
    return np.asarray(-np.minimum(distances, farthest))


def _stack_folds(folds: list[Array], max_count: int) -> Iterator[Array]:
    """Folds of equal size, stacked `max_count` at a time."""
    for _, equal in groupby(sorted(folds, key=len), key=len):
        stack = np.stack(list(equal))
        yield from np.split(stack, range(max_count, len(stack), max_count))
