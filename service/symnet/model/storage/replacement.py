"""What replacing a model file by a newly trained model would lose or undo."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from symnet.errors import ConflictError, ModelFileError, Parameter, SymNetError
from symnet.io import Entry
from symnet.limits import DEFAULT_CONTEXT
from symnet.messages import format_list
from symnet.model.enrollment import read_gallery_set
from symnet.model.model import GalleryEntry, Model
from symnet.model.names import KeyHash, hash_key
from symnet.model.storage.file import load_model
from symnet.spd import Array

DROP_ENROLLED = Parameter("drop_enrolled", True)
SAME_SET_TOLERANCE = 0.01
"""The fraction of its length by which rounding may move a set's embedding."""


def check_replaceable(
    path: Path,
    entries: Sequence[Entry],
    force: bool,
    drop_enrolled: bool,
    kept: Sequence[GalleryEntry] = (),
) -> None:
    """Refuse to replace a file without `force`, or to lose its changes without `drop_enrolled`.

    The new model is trained on `entries`, or has the gallery `kept`.
    """
    if path.is_dir():
        raise ConflictError(
            f"{path} is a directory. Name a file, such as {path / 'default.symnet'}."
        )
    if path.exists() and not force:
        raise ConflictError(
            t"{path} exists. Pass {Parameter('force', True)} to replace it, or name another file."
        )
    if drop_enrolled or not path.exists():
        return
    try:
        old = load_model(path, load_resources=False)
    except ModelFileError as error:
        raise ConflictError(
            t"{error} It may hold enrolled sets. To replace it and keep a copy, "
            t"pass {DROP_ENROLLED}."
        ) from None
    keys = {(e.label, e.name) for e in entries} | {entry.key for entry in kept}
    incoming = {hash_key(*key): key for key in keys}
    lost = _find_lost(old, entries, kept)
    losses = {
        "lose these enrolled sets, which are not in the training data": lost,
        "bring back these deleted classes and sets": _find_restored(old, incoming),
        "undo these moves": [
            f"{'/'.join(incoming[entry.origin])} to {entry.label}"
            for entry in old.entries
            if entry.origin and entry.origin in incoming
        ],
    }
    if causes := [
        f"{description}: {format_list(names, 50)}" for description, names in losses.items() if names
    ]:
        raise ConflictError(
            t"Replacing {path.name} would {'; and '.join(causes)}. Make the same changes in the "
            t"data, or pass {DROP_ENROLLED} to discard them."
        )


def _find_lost(old: Model, entries: Sequence[Entry], kept: Sequence[GalleryEntry]) -> list[str]:
    """The enrolled sets that the new model lacks, by label, name and content."""
    sources = {(entry.label, entry.name): entry.source for entry in entries}
    still_enrolled = {entry.key for entry in kept if entry.enrolled}

    def is_present(entry: GalleryEntry, stored: Array) -> bool:
        with suppress(KeyError, SymNetError):
            content = read_gallery_set(old, sources[entry.key], None, DEFAULT_CONTEXT)
            distance = np.linalg.norm(old.pipeline.encoder.encode([content]).embeddings - stored)
            return bool(distance <= SAME_SET_TOLERANCE * np.linalg.norm(stored))
        return False

    return [
        "/".join(entry.key)
        for entry, stored in zip(old.entries, old.pipeline.gallery.embeddings, strict=True)
        if entry.enrolled and entry.key not in still_enrolled and not is_present(entry, stored)
    ]


def _find_restored(old: Model, incoming: dict[KeyHash, tuple[str, str]]) -> list[str]:
    label_hashes = {label_hash for label_hash, _ in old.deleted}
    labels = {label for (digest, _), (label, _) in incoming.items() if digest in label_hashes}
    classes = labels.difference(old.classes)
    sets = {incoming[key] for key in old.deleted if key in incoming} - {e.key for e in old.entries}
    return sorted(classes) + sorted(
        f"{label}/{name}" for label, name in sets if label not in classes
    )
