"""Splits of sets into a gallery and probes. No split divides a group."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from symnet.data.labels import Labels
from symnet.spd import Array


class Split(NamedTuple):
    """The indices of the training sets, and of the test sets."""

    gallery: Array
    probes: Array


def make_random_split(labels: Labels, per_class: int, seed: int) -> Split:
    """The papers' protocol: draw groups until each class has `per_class` sets in the gallery."""
    random = np.random.default_rng(seed)
    drawn = np.zeros(labels.groups.max() + 1, dtype=bool)
    for target in range(len(labels.classes)):
        class_groups = labels.groups[labels.targets == target]
        for group in random.permutation(np.unique(class_groups)):
            drawn[group] |= drawn[class_groups].sum() < per_class
    return _hold_out_sets(labels, np.flatnonzero(~drawn[labels.groups]))


def make_fold_splits(labels: Labels, count: int, seed: int) -> list[Split]:
    """Each of at most `count` stratified folds against the rest."""
    renumbered = np.random.default_rng(seed).permutation(labels.groups.max() + 1)
    folds = replace(labels, groups=renumbered[labels.groups]).make_folds(count)
    return [_hold_out_sets(labels, fold) for fold in folds]


def _hold_out_sets(labels: Labels, indices: Array) -> Split:
    """A set is a probe only if it is no boundary, and the gallery has its class and another."""
    gallery = np.delete(np.arange(len(labels)), indices)
    known = np.unique(labels.targets[gallery])
    is_known = np.isin(labels.targets[indices], known) & (len(known) > 1)
    return Split(gallery, indices[is_known & ~labels.is_boundary[indices]])
