"""Pairs of sets whose sketches are nearer than independent sets come by chance.

No fixed distance separates the two: handwritten strokes of one digit can be nearer than a noisy
copy is to its original. A copy shows as a gap in a sketch's sorted neighbour distances instead.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from symnet.data.duplicates.fingerprints import SKETCH_WIDTH, Fingerprint
from symnet.data.duplicates.neighbors import find_neighbors
from symnet.spd import Array

NEIGHBOR_COUNT = 32
# Distances are between vectors of unit length.
EXACT_DISTANCE = 1e-5
MAX_DISTANCE = 0.3
ALIGNED_DISTANCE = 0.6
MAX_GAP_RATIO = 0.35
FALSE_DISCOVERY_RATE = 0.005
MAX_CLASS_FRACTION = 0.7


class Links(NamedTuple):
    """Pairs of set indices (pairs, 2), the smaller first. No pair is in both arrays."""

    copies: Array
    overlaps: Array

    def restrict(self, indices: Array) -> Links:
        """The links among the ascending `indices`, as positions in them."""
        return Links(*(np.searchsorted(indices, p[np.isin(p, indices).all(axis=1)]) for p in self))


def find_links(fingerprints: Sequence[Fingerprint], targets: Array) -> Links:
    wholes, standardized, oriented, shingles, min_counts = zip(*fingerprints, strict=True)
    matches, is_exact = _match_sketches(shingles, targets)
    # Parts of two sets that are alike throughout are alike too, so their wholes decide.
    kept = is_exact | (_compute_whole_distances(wholes, matches) > ALIGNED_DISTANCE)
    shared, counts = np.unique(matches[kept], axis=0, return_counts=True)
    is_copy = counts >= np.array(list(map(len, shingles)))[shared].sum(axis=1)
    overlaps = shared[counts >= 2 * np.array(min_counts)[shared].min(axis=1) - 1]
    pairs = [_match_sketches(view, targets, link_exact=True)[0] for view in (wholes, standardized)]
    mirrored = _match_sketches(oriented, targets, link_exact=True)[0]
    # Under two labels, such as left and right, a set and its mirror image are distinct.
    pairs.append(mirrored[np.ptp(targets[mirrored], axis=1) == 0])
    copies = np.unique(np.concatenate([*pairs, shared[is_copy]]), axis=0)
    key = [len(targets), 1]
    return Links(copies, overlaps[np.isin(overlaps @ key, copies @ key, invert=True)])


def _match_sketches(
    sketches: Sequence[Array], targets: Array, link_exact: bool = False
) -> tuple[Array, Array]:
    """The two owners of each match, once a direction in which it is found, and if it is exact."""
    owners = np.repeat(np.arange(len(sketches)), list(map(len, sketches)))
    if len(owners) < 2:
        return np.empty((0, 2), int), np.empty(0, bool)
    count = min(NEIGHBOR_COUNT, len(owners) - 1)
    indices, distances = find_neighbors(np.concatenate(sketches), count)
    distances, neighbors = np.maximum(distances, EXACT_DISTANCE), owners[indices]
    is_exact = distances <= EXACT_DISTANCE
    # Content that recurs in its own set, such as a static background, identifies nothing.
    eligible = np.logical_and.accumulate(neighbors != owners[:, None], axis=1)
    # Similar sets that are about as many as a class are that class, whatever their labels say.
    class_sizes = np.bincount(targets)[targets[owners], None]
    is_class = np.arange(2, count + 2) > MAX_CLASS_FRACTION * class_sizes
    # The more sets a cluster has, the likelier it is one subject, and so the tighter it must be.
    is_tight = distances <= MAX_DISTANCE / np.sqrt(np.arange(1, count + 1))
    eligible &= is_exact | (is_tight & ~is_class)
    p_values = np.where(eligible[:, :-1], _compute_gap_p_values(distances), 1)
    is_gap = p_values <= _choose_threshold(p_values[~is_exact[:, 0]].min(axis=1, initial=1))
    is_match = link_exact & is_exact
    is_match[:, :-1] |= np.logical_or.accumulate(is_gap[:, ::-1], axis=1)[:, ::-1]
    pairs = np.column_stack([owners[is_match.nonzero()[0]], neighbors[is_match]])
    return np.sort(pairs, axis=1), is_exact[is_match]


def _compute_whole_distances(wholes: Sequence[Array], pairs: Array) -> Array:
    """Infinite where a set has no whole sketch."""
    stack = np.array([each[0] if len(each) else np.full(SKETCH_WIDTH, np.nan) for each in wholes])
    unique, inverse = np.unique(pairs, axis=0, return_inverse=True)
    distances = np.linalg.norm(stack[unique[:, 0]] - stack[unique[:, 1]], axis=1)
    return np.asarray(np.nan_to_num(distances, nan=np.inf)[inverse])


def _compute_gap_p_values(distances: Array) -> Array:
    """The probability of each gap between sorted distances (points, k), as (points, k − 1).

    Among independent points of local dimension m, a ratio of consecutive distances falls below r
    with a probability of at most rᵐ. Hill's estimator gives m from the distances past the gap.
    """
    logs = np.log(distances)
    tails = np.cumsum((logs[:, -1:] - logs)[:, :0:-1], axis=1)[:, ::-1]
    tail_counts = np.arange(tails.shape[1], 0, -1)
    dimensions = tail_counts / (tails + 1)
    log_ratios = -np.diff(logs, axis=1)
    return np.asarray(np.exp(dimensions * log_ratios * (log_ratios <= np.log(MAX_GAP_RATIO))))


def _choose_threshold(p_values: Array) -> float:
    """Benjamini and Hochberg's: strict where near copies are rare, lenient where they abound."""
    limits = np.linspace(0, FALSE_DISCOVERY_RATE, len(p_values) + 1)[1:]
    return float(
        limits[np.sort(p_values) <= limits].max(initial=FALSE_DISCOVERY_RATE / (len(limits) or 1))
    )
