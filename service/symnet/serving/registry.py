"""The models that are served, synchronized with their files."""

import os
import re
import threading
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import structlog

from symnet.errors import ModelFileError, NotFoundError, SymNetError
from symnet.messages import format_list, format_name
from symnet.model import SUFFIX, Model, is_deleted, load_model, validate_name
from symnet.model.storage.file import read_version
from symnet.serving.errors import ModelRequiredError, NotReadyError, convert_error

log = structlog.get_logger()

MAX_NAME_BYTES = 200
SURROGATE = re.compile("[\ud800-\udfff]")
GRACE_SECONDS = 2
"""How long a model outlives its file, since some tools delete a file before they replace it."""

type FileSignature = tuple[int, int, int, int]


@dataclass(frozen=True)
class Entry:
    """A file as it was last seen, the last valid model that it held, and its load error."""

    signature: FileSignature
    model: Model | None
    error: str | None = None
    missing_since: float | None = None


class Registry:
    """One model file, or a directory of them. `entries` is replaced whole, never mutated."""

    def __init__(self, path: Path) -> None:
        self._file = None if path.is_dir() else path
        self.directory = path.parent if self._file else path
        self._lock = threading.Lock()
        self.entries: dict[str, Entry] = {}

    @property
    def models(self) -> dict[str, Model]:
        return {name: entry.model for name, entry in self.entries.items() if entry.model}

    @property
    def errors(self) -> dict[str, str]:
        entries = self.entries.items()
        return {format_name(name): entry.error for name, entry in entries if entry.error}

    def get_path(self, name: str) -> Path:
        """The file of a model that a client names, which need not exist."""
        if name not in self.entries:
            if self._file and name != self._file.stem:
                raise NotFoundError(f"The server serves only the model {self._file.stem}.")
            validate_name(name, "model name")
            if name.startswith(".") or len(name.encode()) > MAX_NAME_BYTES:
                raise SymNetError(
                    f"A model name must not start with a dot or exceed {MAX_NAME_BYTES} bytes."
                )
        return Path(self._format_path(name))

    def validate_files(self) -> list[str]:
        """The models' names, unless every file is invalid. The workers load their own copies."""
        names, errors = sorted(self._list_names()), []
        for name in names:
            try:
                load_model(Path(self._format_path(name)), load_resources=False)
            except ModelFileError as error:
                errors.append(str(error))
            else:
                return names
        if errors:
            raise ModelFileError(" ".join(errors))
        return []

    def get_default_name(self) -> str | None:
        # An invalid `default` gives its error: another model must not answer in its name.
        return select_default(self.entries if "default" in self.entries else self.models)

    def require_ready(self) -> None:
        if not self.models:
            raise NotReadyError(
                "No model is loaded: no model file is valid and can run here. See GET /models."
                if self.errors
                else "No model is loaded. Train one, or put its file in the models directory."
            )

    def get_model(self, name: str, before_load: Callable[[], None] = lambda: None) -> Model:
        """A model as its file is now, whoever changed it. An empty name selects the default."""
        # A known model depends on its own file only. Any other name depends on the directory.
        preferred = name or "default"
        if self._is_stale(preferred if preferred in self.entries else None):
            before_load()
            self.refresh()
        entry = self.entries.get(name or self._require_default())
        if entry is None:
            names = format_list(self.models, 50) or "none"
            raise NotFoundError(f"No model has this name. Loaded: {names}.")
        if entry.model is None:
            raise ModelFileError(entry.error)
        return entry.model

    def refresh(self, written: Model | None = None) -> None:
        """Load new and changed files, and drop the models of removed ones.

        `written` is a model that this process has just saved, and so need not read back.
        """
        if self._is_stale(None):
            with self._lock:
                names = sorted(self._list_names())
                entries = {name: self._update_entry(name, written) for name in names}
                self.entries = {name: entry for name, entry in entries.items() if entry}

    def _require_default(self) -> str:
        self.require_ready()
        if name := self.get_default_name():
            return name
        raise ModelRequiredError(
            f"There are several models: {format_list(self.models, 50)}. Pick one with ?model=NAME."
        )

    def _list_names(self) -> set[str]:
        if self._file:
            return {self._file.stem}
        files: list[str] = []
        with suppress(OSError):
            files = os.listdir(self.directory)  # noqa: PTH208 (pathlib is slow for each request)
        visible = (file for file in files if file.endswith(SUFFIX) and not file.startswith("."))
        return {*self.entries, *(file.removesuffix(SUFFIX) for file in visible)}

    def _format_path(self, name: str) -> str:
        return str(self._file or f"{self.directory}/{name}{SUFFIX}")

    def _get_file_signature(self, name: str) -> FileSignature | None:
        try:
            status = os.stat(self._format_path(name))  # noqa: PTH116
        except OSError:
            return None
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns

    def _is_stale(self, only_name: str | None) -> bool:
        for name in [only_name] if only_name else self._list_names():
            entry = self.entries.get(name)
            if self._get_file_signature(name) != (entry and entry.signature):
                return True
        return False

    def _update_entry(self, name: str, written: Model | None) -> Entry | None:
        old, signature = self.entries.get(name), self._get_file_signature(name)
        if signature is None:
            return old and self._expire_entry(name, old)
        if old and old.signature == signature:
            return replace(old, missing_since=None)
        try:
            if SURROGATE.search(name):
                raise ModelFileError(f"{format_name(name)}{SUFFIX} needs a name of UTF-8 text.")
            path = Path(self._format_path(name))
            if written and (written.name, written.version) == (name, read_version(path)):
                (model := written).load_resources()
            else:
                model = load_model(path)
        except Exception as error:  # No file may stop a worker, which would then restart in a loop.
            detail = str(convert_error(error, name))
            log.warning("model refused", model=name, detail=detail)
            return Entry(signature, old.model if old else None, detail)
        log.info("model loaded", model=name, version=model.version)
        return Entry(signature, model)

    def _expire_entry(self, name: str, entry: Entry) -> Entry | None:
        missing_since = entry.missing_since or time.monotonic()
        is_recent = time.monotonic() - missing_since < GRACE_SECONDS
        if entry.model and is_recent and not is_deleted(self.get_path(name)):
            return replace(entry, missing_since=missing_since)
        log.info("model removed", model=name)
        return None


def select_default(names: Collection[str]) -> str | None:
    """`default`, or else the only model. The demo counts only when it is alone."""
    if "default" in names:
        return "default"
    candidates = [name for name in names if name != "demo"] or list(names)
    return candidates[0] if len(candidates) == 1 else None
