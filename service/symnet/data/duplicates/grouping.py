"""Leave-out groups under which no scored set is linked to a set that stays in training."""

from dataclasses import replace

import numpy as np

from symnet.data.labels import Labels
from symnet.spd import Array

MAX_BLOCK_COUNT = 5
# A group with more of one class than this leaves too few of its sets to train on.
MAX_CLASS_FRACTION = 0.8


def group_linked_sets(labels: Labels, links: Array) -> Labels:
    """`labels` with the groups merged that `links` (pairs, 2) connect.

    A merged group that holds nearly all of a class is divided again: into its given groups or,
    without any, into contiguous blocks. Sets that are linked across a division are boundaries.
    """
    if not len(links):
        return labels
    groups = find_components(labels.groups.max() + 1, labels.groups[links])[labels.groups]
    counts = np.zeros((groups.max() + 1, len(labels.classes)))
    np.add.at(counts, (groups, labels.targets), 1)
    is_dominant = (counts > np.maximum(MAX_CLASS_FRACTION * counts.sum(axis=0), 2)).any(axis=1)
    for component in np.flatnonzero(is_dominant):
        members = np.flatnonzero(groups == component)
        inner_links = np.searchsorted(members, links[groups[links[:, 0]] == component])
        given, parts = np.unique(labels.groups[members], return_inverse=True)
        if len(given) == len(members):
            positions = _order_along_chain(len(members), inner_links)
            quantiles = _compute_quantiles(positions, labels.targets[members])
            parts = _divide_chain(quantiles, inner_links)
        if not _mark_boundaries(parts, inner_links).all():
            groups[members] = groups.max() + 1 + parts
    groups = np.unique(groups, return_inverse=True)[1]
    return replace(labels, groups=groups, is_boundary=_mark_boundaries(groups, links))


def assign_blocks(starts: Array, ends: Array, labels: Array) -> Array:
    """A block of time for each interval [start, end) of one recording, or −1 to leave it out.

    Each block has a contiguous part of each class, and no two blocks share a sample. The windows
    of one run of a label are alike whatever the label is, so a run is divided only if it is
    nearly all of its class.
    """
    order = np.argsort(starts, kind="stable")
    stops = np.searchsorted(starts[order], ends[order])
    pairs = [(first, later) for first, stop in enumerate(stops) for later in range(first + 1, stop)]
    links = order[np.array(pairs, dtype=int).reshape(-1, 2)]
    quantiles = _compute_quantiles(starts, labels)
    runs = _number_runs(starts[order], labels[order])[np.argsort(order)]
    run_sizes = np.bincount(runs)[runs]
    _, targets, class_sizes = np.unique(labels, return_inverse=True, return_counts=True)
    is_whole = run_sizes <= MAX_CLASS_FRACTION * class_sizes[targets]
    quantiles[is_whole] = (np.bincount(runs, quantiles)[runs] / run_sizes)[is_whole]
    blocks = _divide_chain(quantiles, links)
    blocks[links[np.ptp(blocks[links], axis=1) > 0, 1]] = -1
    return blocks


def find_components(count: int, links: Array) -> Array:
    """The number of the connected component of each of `count` nodes."""
    from scipy.sparse.csgraph import connected_components

    return np.asarray(connected_components(_build_graph(count, links), directed=False)[1])


def _order_along_chain(count: int, links: Array) -> Array:
    """Each node's distance, in links, from one end of a connected graph."""
    from scipy.sparse.csgraph import dijkstra

    graph, depths = _build_graph(count, links), np.zeros(count)
    for _ in range(2):  # The node that is farthest from any other is an end.
        depths = dijkstra(graph, directed=False, indices=depths.argmax(), unweighted=True)
    return depths


def _number_runs(starts: Array, labels: Array) -> Array:
    """For ascending `starts`, a number that rises where the label changes or a step is skipped."""
    steps = np.diff(starts)
    is_new = (labels[1:] != labels[:-1]) | (steps >= 2 * np.median(steps if len(steps) else 0))
    return np.concatenate([[0], np.cumsum(is_new)])


def _compute_quantiles(positions: Array, labels: Array) -> Array:
    """Each position's rank within its class, from 0 to 1."""
    quantiles = np.empty(len(positions))
    for label in np.unique(labels):
        members = np.flatnonzero(labels == label)
        ordered = members[np.argsort(positions[members], kind="stable")]
        quantiles[ordered] = (np.arange(len(members)) + 0.5) / len(members)
    return quantiles


def _divide_chain(quantiles: Array, links: Array) -> Array:
    """As many contiguous blocks as leave half of the sets off the boundaries."""
    for block_count in range(MAX_BLOCK_COUNT, 1, -1):
        blocks = (quantiles * block_count).astype(int)
        if _mark_boundaries(blocks, links).mean() <= 0.5:
            break
    return blocks


def _mark_boundaries(groups: Array, links: Array) -> Array:
    return np.isin(np.arange(len(groups)), links[groups[links[:, 0]] != groups[links[:, 1]]])


def _build_graph(count: int, links: Array) -> object:
    from scipy.sparse import csr_array

    return csr_array((np.ones(len(links)), tuple(links.T)), shape=(count, count))
