"""Finding enrolled sets that copy a gallery set, so that the two are left out together."""

from dataclasses import replace

import numpy as np

from symnet.model.model import GalleryEntry, Model
from symnet.spd import Array

COPY_TOLERANCE = 0.02
"""A copy is within this fraction of the median distance to its nearest gallery sets."""
NEIGHBOR_COUNT = 16


def link_copies(model: Model, entries: list[GalleryEntry], added: Array) -> list[GalleryEntry]:
    """Give each copy among the last `entries` its original's cluster and fold group.

    `added` are the embeddings of those entries, which follow the model's own.
    """
    first = len(model.entries)
    indices, distances = model.pipeline.find_neighbors(added, NEIGHBOR_COUNT)
    for offset, embedding in enumerate(added):
        candidates = np.append(indices[offset], first + np.arange(offset))
        lengths = np.append(distances[offset], np.linalg.norm(added[:offset] - embedding, axis=1))
        if lengths.min() <= COPY_TOLERANCE * np.median(distances[offset]):
            entries = _link_entries(
                entries, entries[candidates[lengths.argmin()]], entries[first + offset]
            )
    return entries


def _link_entries(
    entries: list[GalleryEntry], original: GalleryEntry, copy: GalleryEntry
) -> list[GalleryEntry]:
    cluster = original.copy_cluster
    if cluster is None:
        cluster = 1 + max(entry.copy_cluster or 0 for entry in entries)
    fold_group = 1 + max(entry.fold_group or 0 for entry in entries)
    merged = {original.fold_key, copy.fold_key} - {None}

    def link_entry(entry: GalleryEntry) -> GalleryEntry:
        if entry is original or entry is copy:
            return replace(entry, fold_group=fold_group, copy_cluster=cluster)
        return replace(entry, fold_group=fold_group) if entry.fold_key in merged else entry

    return list(map(link_entry, entries))
