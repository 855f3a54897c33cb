"""A gallery's classes and groups as integer codes, and its cross-validation folds."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from symnet.spd import Array


@dataclass(frozen=True)
class Labels:
    """`targets` index `classes`. A set that has no group is a group of its own.

    A boundary set overlaps a set of another group, so it is trained on but never scored.
    """

    classes: tuple[str, ...]
    targets: Array
    groups: Array
    is_boundary: Array
    sample_weights: Array

    @classmethod
    def encode(
        cls,
        labels: Sequence[str],
        groups: Sequence[Hashable | None],
        is_boundary: ArrayLike = False,
        sample_weights: ArrayLike = 1.0,
    ) -> Self:
        classes, targets = np.unique(np.array(labels, dtype=object), return_inverse=True)
        codes: dict[Hashable, int] = {}
        keys = (object() if group is None else group for group in groups)
        numbers = np.array([codes.setdefault(key, len(codes)) for key in keys])
        flags, weights = (np.broadcast_to(a, len(targets)) for a in (is_boundary, sample_weights))
        return cls(tuple(classes), targets, numbers, flags, weights)

    def __len__(self) -> int:
        return len(self.targets)

    def __getitem__(self, indices: Array) -> Self:
        arrays = self.targets, self.groups, self.is_boundary, self.sample_weights
        return type(self)(self.classes, *(array[indices] for array in arrays))

    @cached_property
    def weights(self) -> Array:
        """`sample_weights` scaled to mean 1 and so that all classes weigh the same."""
        weights = self.sample_weights / np.bincount(self.targets, self.sample_weights)[self.targets]
        return np.asarray(weights / weights.mean())

    @cached_property
    def evaluable_indices(self) -> Array:
        """The sets that are no boundary, and whose class remains when their group is left out."""
        pairs = np.unique(np.stack([self.targets, self.groups]), axis=1)
        return np.flatnonzero((np.bincount(pairs[0])[self.targets] > 1) & ~self.is_boundary)

    def make_indicators(self) -> Array:
        """One-hot targets (sets, classes)."""
        return np.asarray(self.targets[:, None] == np.arange(len(self.classes)), dtype=float)

    def make_folds(self, max_count: int | None = None) -> list[Array]:
        """Each group's set indices. Past `max_count` groups, folds are stratified by class."""
        _, first, folds = np.unique(self.groups, return_index=True, return_inverse=True)
        if max_count is not None and len(first) > max_count:
            folds = np.argsort(np.argsort(self.targets[first], kind="stable"))[folds] % max_count
        return np.split(np.argsort(folds, kind="stable"), np.cumsum(np.bincount(folds))[:-1])

    def sample_indices(self, size: int, per_class: int = 1) -> Array:
        """A deterministic, class-balanced sample of at most `size` set indices.

        A class is omitted rather than sampled with fewer than `per_class` sets.
        """
        if len(self) <= size:
            return np.arange(len(self))
        random = np.random.default_rng(0)
        shuffled = random.permutation(len(self))
        by_class = shuffled[np.argsort(self.targets[shuffled], kind="stable")]
        targets = self.targets[by_class]
        rank = np.arange(len(self)) - np.searchsorted(targets, targets)
        class_order = random.permutation(len(self.classes))[targets]
        return np.sort(by_class[np.lexsort((class_order, rank // per_class))[:size]])


def compute_class_minima(values: Array, targets: Array, class_count: int) -> Array:
    """The minimum of `values` (..., sets) by class (..., classes); infinite for an empty class."""
    order = np.argsort(targets, kind="stable")
    present, starts = np.unique(targets[order], return_index=True)
    minima = np.full((*values.shape[:-1], class_count), np.inf)
    minima[..., present] = np.minimum.reduceat(values[..., order], starts, axis=-1)
    return minima
