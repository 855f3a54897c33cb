"""Approximate nearest neighbours in O(n log n), from the leaves of random projection trees."""

from collections.abc import Iterator

import numpy as np

from symnet.spd import Array

MAX_EXACT_COUNT = 2048
LEAF_SIZE = 384
TREE_COUNT = 3


def find_neighbors(points: Array, count: int) -> tuple[Array, Array]:
    """The indices and distances (points, count) of each point's nearest others, ascending."""
    random = np.random.default_rng(0)
    all_indices, is_exact = np.arange(len(points)), len(points) <= MAX_EXACT_COUNT
    indices = np.zeros((len(points), 2 * count), np.int32)
    distances = np.full(indices.shape, np.inf, np.float32)
    for _ in range(1 if is_exact else TREE_COUNT):
        for leaf in [all_indices] if is_exact else _split_leaves(points, all_indices, random):
            indices[leaf, count:], distances[leaf, count:] = _search_leaf(points, leaf, count)
        is_repeat = (indices[:, count:, None] == indices[:, None, :count]).any(axis=2)
        distances[:, count:][is_repeat & np.isfinite(distances[:, :1])] = np.inf
        order = distances.argsort(axis=1)
        indices = np.take_along_axis(indices, order, axis=1)
        distances = np.take_along_axis(distances, order, axis=1)
    return indices[:, :count], distances[:, :count]


def _split_leaves(points: Array, indices: Array, random: np.random.Generator) -> Iterator[Array]:
    if len(indices) <= LEAF_SIZE:
        yield indices
        return
    first, second = points[random.choice(indices, 2, replace=False)]
    for half in np.array_split(indices[np.argsort(points[indices] @ (first - second))], 2):
        yield from _split_leaves(points, half, random)


def _search_leaf(points: Array, leaf: Array, count: int) -> tuple[Array, Array]:
    members = points[leaf].astype(float)
    norms = np.vecdot(members, members)
    squared = members @ (-2 * members.T) + norms
    np.fill_diagonal(squared, np.inf)
    nearest = squared.argpartition(count - 1, axis=1)[:, :count]
    return leaf[nearest], np.sqrt(abs(np.take_along_axis(squared, nearest, 1) + norms[:, None]))
