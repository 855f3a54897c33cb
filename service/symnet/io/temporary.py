"""Temporary files, in a directory that may be full or may have been removed."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from symnet.errors import StorageError


def create_temporary_file() -> IO[bytes]:
    """An unnamed file."""
    Path(tempfile.gettempdir()).mkdir(parents=True, exist_ok=True)
    return tempfile.TemporaryFile()


def close_temporary_file(file: IO[bytes]) -> None:
    with suppress(OSError):  # In a full directory, flushing what is discarded anyway fails again.
        file.close()


@contextmanager
def translate_storage_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StorageError(
            f"A temporary file cannot be written: {error.strerror}. Free some space in TMPDIR."
        ) from error
