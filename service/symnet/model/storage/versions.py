"""A model's earlier files, kept in `.NAME.symnet.versions/`.

There, VERSION.symnet is a kept file, and VERSION.json says when and how that version was made.
The marker `deleted` says that the model is absent on purpose.
"""

import json
import re
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from time import time_ns
from typing import TypedDict

from symnet.errors import ModelFileError, NotFoundError
from symnet.model.storage.durable import copy_permissions, keep_copy, replace_file
from symnet.model.storage.file import SUFFIX, load_model, read_version

MAX_VERSIONS = 20
MAX_VERSION_BYTES = 2**30
"""The limit for a model's kept files together. The newest is kept whatever its size."""


class Version(TypedDict):
    """`created` is in ISO 8601, and `change` says what made this version."""

    version: str
    created: str
    change: str
    current: bool


def list_versions(path: Path) -> list[Version]:
    """The current version and the kept ones, newest first."""
    files = {file.stem: file for file in _get_directory(path).glob(f"*{SUFFIX}")}
    if current := read_version(path):
        files[current] = path
    versions = []
    for version, file in files.items():
        with suppress(FileNotFoundError):  # A writer may remove it meanwhile.
            versions.append(_describe_version(path, version, file, version == current))
    if not versions:
        raise NotFoundError(f"There is no model {path.stem}, and no version of one.")
    return sorted(versions, key=lambda each: (each["current"], each["created"]), reverse=True)


def find_version(path: Path, version: str) -> Path:
    file = _get_directory(path) / f"{version}{SUFFIX}"
    if not (re.fullmatch("[0-9a-f]{16}", version) and file.is_file()):
        raise NotFoundError(f"The model {path.stem} has no such version. List its versions.")
    return file


def is_deleted(path: Path) -> bool:
    """Whether the model was deleted, as opposed to missing for a moment."""
    return (_get_directory(path) / "deleted").exists() and not path.exists()


def mark_deleted(path: Path) -> None:
    (_make_directory(path) / "deleted").touch()


def keep_current_file(path: Path, version: str | None = None) -> None:
    """Keep the file at `path`. Without its `version`, it is opened to find that."""
    if not path.exists():
        return
    try:
        version = version or load_model(path, load_resources=False).version
    except ModelFileError:
        # It may hold enrolled sets that can be recovered, so it is never pruned.
        keep_copy(path, path.with_name(f"{path.name}.unreadable-{time_ns()}"))
    else:
        current, *kept = list_versions(path)
        if kept and kept[0]["created"] > current["created"]:  # Another program put it there.
            record_change(path, version, current["change"])
        keep_copy(path, _make_directory(path) / f"{version}{SUFFIX}")


def record_change(path: Path, version: str, change: str) -> None:
    record = json.dumps({"created": _format_time(time_ns() / 1e9), "change": change})
    with replace_file(_make_directory(path) / f"{version}.json", [record.encode()], path):
        pass


def prune_versions(path: Path) -> None:
    """Remove all but the newest kept files, and whatever an interrupted change left."""
    directory, total_bytes, kept_count = _get_directory(path), 0, 0
    needed = set() if path.exists() else {"deleted"}
    for each in list_versions(path):
        version = each["version"]
        if not each["current"]:
            total_bytes += (directory / f"{version}{SUFFIX}").stat().st_size
            kept_count += 1
            if kept_count > 1 and (kept_count > MAX_VERSIONS or total_bytes > MAX_VERSION_BYTES):
                break
            needed.add(f"{version}{SUFFIX}")
        needed.add(f"{version}.json")
    for file in directory.iterdir():
        if file.name not in needed:
            file.unlink()


def _describe_version(path: Path, version: str, file: Path, is_current: bool) -> Version:
    try:
        record = json.loads((_get_directory(path) / f"{version}.json").read_bytes())
        created, change = str(record["created"]), str(record["change"])
    except OSError, ValueError, LookupError, TypeError:
        created, change = _format_time(file.stat().st_mtime), "Copied from elsewhere"
    return {"version": version, "created": created, "change": change, "current": is_current}


def _format_time(timestamp: float) -> str:
    return datetime.fromtimestamp(timestamp, UTC).isoformat(timespec="microseconds")


def _get_directory(path: Path) -> Path:
    path = path.resolve()
    return path.with_name(f".{path.name}.versions")


def _make_directory(path: Path) -> Path:
    """Whoever may replace the model must be able to keep its versions."""
    directory = _get_directory(path)
    with suppress(FileExistsError):
        directory.mkdir()
        copy_permissions(directory.parent, directory)
    return directory
