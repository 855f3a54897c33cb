"""KDA's sufficient statistics, from which sets are added at a cost that is free of the gallery."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from symnet.classifiers.kda import compute_damping
from symnet.classifiers.nystrom import Nystrom
from symnet.data.labels import Labels
from symnet.spd import Array, add_to_diagonal

WEIGHT_TOLERANCE = 0.01
"""A class is weighted anew, which visits all its sets, once its total weight is this far off."""


@dataclass(frozen=True)
class RidgeStatistics:
    """Weighted sums over a gallery's features z, with each class's total weight near 1.

    `scatter` is the upper triangle of Σ w zzᵀ, and `sums` (classes, k) is Σ w z by class. A set's
    w is its sample weight times its class's `factors`. `set_count` is that of the last full fit.
    """

    feature_map: Nystrom
    scatter: Array
    sums: Array
    factors: Array
    set_count: int

    @classmethod
    def fit(cls, feature_map: Nystrom, features: Array, labels: Labels) -> Self:
        factors = 1 / np.bincount(labels.targets, labels.sample_weights)
        roots = np.sqrt(factors[labels.targets] * labels.sample_weights)[:, None]
        weighted, sums = roots * features, np.zeros((len(factors), features.shape[1]))
        np.add.at(sums, labels.targets, roots * weighted)
        scatter = (weighted.T @ weighted)[_mask_triangle(features.shape[1])]
        return cls(feature_map, scatter, sums, factors, len(labels))

    def add_sets(self, embeddings: Array, labels: Labels, added_count: int) -> Self:
        """The statistics of a gallery whose last `added_count` sets, of one class, are new."""
        target, sums, factors = labels.targets[-1], self.sums.copy(), self.factors.copy()
        if len(labels.classes) > len(factors):
            sums, factors = np.insert(sums, target, 0, axis=0), np.insert(factors, target, 0)
        indices = np.flatnonzero(labels.targets == target)
        previous = np.where(indices < len(labels) - added_count, factors[target], 0)
        if (
            abs(factors[target] * (total := labels.sample_weights[indices].sum()) - 1)
            > WEIGHT_TOLERANCE
        ):
            factors[target] = 1 / total
        changes = (factors[target] - previous) * labels.sample_weights[indices]
        features = self.feature_map.transform(embeddings[indices[changes != 0]])
        weighted = changes[changes != 0, None] * features
        sums[target] += weighted.sum(axis=0)
        scatter = self.scatter + (weighted.T @ features)[_mask_triangle(sums.shape[1])]
        return replace(self, scatter=scatter, sums=sums, factors=factors)

    def solve_ridge(self, ridge: float, labels: Labels) -> tuple[Array, Array]:
        """The features' centre, and the regression's slopes (k, classes)."""
        totals = self.factors * np.bincount(labels.targets, labels.sample_weights)
        center = self.sums.sum(axis=0) / totals.sum()
        matrix, mask = np.empty((len(center),) * 2), _mask_triangle(len(center))
        matrix[mask] = matrix.T[mask] = self.scatter
        matrix -= np.outer(totals.sum() * center, center)
        damped = add_to_diagonal(matrix, compute_damping(ridge, matrix.trace(), len(labels)))
        return center, np.linalg.solve(damped, (self.sums - np.outer(totals, center)).T)


def _mask_triangle(size: int) -> Array:
    return ~np.tri(size, k=-1, dtype=bool)
