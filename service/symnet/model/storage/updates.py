"""Every change to a model file: under one lock, atomic, durable, and keeping the previous file."""

from collections.abc import Buffer, Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from symnet.errors import ModelFileError, NotFoundError
from symnet.io import Entry
from symnet.limits import DEFAULT_CONTEXT, ReadContext
from symnet.model.model import Model
from symnet.model.storage import versions
from symnet.model.storage.durable import lock_file, replace_file, sync_directory
from symnet.model.storage.file import encode_model, load_model, read_version
from symnet.model.storage.replacement import check_replaceable


def save_model(
    model: Model,
    path: Path,
    force: bool = False,
    drop_enrolled: bool = False,
    entries: Sequence[Entry] = (),
    read_context: ReadContext = DEFAULT_CONTEXT,
) -> Model:
    """Write a model that was trained on `entries`, and return it with its name and version."""
    keys = {entry.key for entry in model.entries}
    used = [entry for entry in entries if (entry.label, entry.name) in keys]
    change = model.change or f"Trained on {len(keys):,} sets in {len(model.classes):,} classes"
    with lock_file(path.resolve(), read_context):
        check_replaceable(path, used, force, drop_enrolled, model.entries)
        chunks, version = encode_model(model)
        _install_file(path, chunks, version, change, read_context)
    return replace(model, name=path.stem, version=version)


def update_model(
    path: Path,
    change: Callable[[Model], Model],
    read_context: ReadContext = DEFAULT_CONTEXT,
    cached: Model | None = None,
) -> Model:
    """Apply `change` to what the file holds now. The result is on disk when this returns.

    `cached` is used in place of the file if it still has the file's version.
    """
    if not path.is_file():
        return load_model(path)  # Raises, without leaving a lock file or a directory behind.
    with lock_file(path.resolve(), read_context):
        is_current = cached and cached.version == read_version(path)
        old = cached if cached and is_current else load_model(path, load_resources=False)
        model = change(old)
        chunks, version = encode_model(model)
        if version != old.version:
            description = model.change or "Converted to the current format"
            _install_file(path, chunks, version, description, read_context, old.version)
    return replace(model, name=path.stem, version=version)


def rollback_model(path: Path, version: str, read_context: ReadContext = DEFAULT_CONTEXT) -> Model:
    """Make a kept version the current one. The model may be deleted or damaged."""
    versions.list_versions(path)  # Raises, without leaving a lock file or a directory behind.
    with lock_file(path.resolve(), read_context):
        if read_version(path) == version:
            with suppress(ModelFileError):
                return load_model(path, load_resources=False)
        file = versions.find_version(path, version)
        model = load_model(file, load_resources=False)
        (change,) = (v["change"] for v in versions.list_versions(path) if v["version"] == version)
        change = "Rolled back to: " + change.removeprefix("Rolled back to: ")
        _install_file(path, [file.read_bytes()], version, change, read_context, template=file)
    return replace(model, name=path.stem)


def delete_model(path: Path, read_context: ReadContext = DEFAULT_CONTEXT) -> None:
    """Remove the model file, and keep it as a version."""
    if not path.is_file():
        raise NotFoundError(f"There is no model {path.stem}.")
    with lock_file(target := path.resolve(), read_context):
        versions.keep_current_file(target)
        versions.mark_deleted(target)
        target.unlink(missing_ok=True)
        sync_directory(target.parent)


def _install_file(
    path: Path,
    chunks: Sequence[Buffer],
    version: str,
    change: str,
    read_context: ReadContext,
    previous_version: str | None = None,
    template: Path | None = None,
) -> None:
    path = path.resolve()
    with replace_file(path, chunks, path if path.exists() else template or path):
        read_context.check()
        versions.keep_current_file(path, previous_version)
        versions.record_change(path, version, change)
    with suppress(OSError):  # The change is durable, and the next one prunes again.
        versions.prune_versions(path)
