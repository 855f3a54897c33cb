"""Files: bytes on disk, in memory, in an open stream, or within another file."""

import io
import os
import stat
import threading
import weakref
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from symnet.errors import UnreadableInputError
from symnet.io.sources.base import Source
from symnet.io.temporary import (
    close_temporary_file,
    create_temporary_file,
    translate_storage_errors,
)
from symnet.limits import MIB
from symnet.messages import format_name, translate_decode_errors

SPOOL_BYTES = 32 * MIB
MAX_BUFFERED_BYTES = 4 * MIB
HEAD_BYTES = 1024


class File(Source):
    """Bytes that can be read in any order, from several threads."""

    @property
    def size(self) -> int:
        raise NotImplementedError

    def slice(self, start: int, size: int) -> bytes:
        raise NotImplementedError

    def read_head(self) -> bytes:
        return self.slice(0, HEAD_BYTES)

    def read(self) -> bytes:
        return self.slice(0, self.size)

    def open(self) -> IO[bytes]:
        """A stream with no name or descriptor, so that a decoder cannot open adjacent files."""
        return io.BufferedReader(Cursor(self.materialize()), 2**16)

    def materialize(self) -> File:
        """The same bytes, in a form where a slice costs no more than its size."""
        return self


class Cursor(io.RawIOBase):
    """A reader's own position in a file."""

    def __init__(self, file: File) -> None:
        self._file, self._size, self._position = file, file.size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._size)[whence])
        return self._position

    def read(self, size: int = -1) -> bytes:
        remaining = self._size - self._position
        size = remaining if size < 0 else min(size, remaining)
        data = self._file.slice(self._position, size) if size > 0 else b""
        self._position += len(data)
        return data

    def readinto(self, buffer: Any) -> int:
        data = self.read(min(len(buffer), 4 * MIB))
        buffer[: len(data)] = data
        return len(data)


@dataclass(frozen=True, eq=False)
class Bytes(File):
    data: bytes = field(repr=False)

    @property
    def size(self) -> int:
        return len(self.data)

    def slice(self, start: int, size: int) -> bytes:
        return self.data[start : start + size]

    def open(self) -> IO[bytes]:
        return io.BytesIO(self.data)


@dataclass(frozen=True, eq=False)
class Span(File):
    """A byte range of another file."""

    parent: File
    start: int
    length: int

    @property
    def size(self) -> int:
        return self.length

    def slice(self, start: int, size: int) -> bytes:
        return self.parent.slice(self.start + start, max(0, min(size, self.length - start)))


@dataclass(frozen=True, eq=False)
class Stream(File):
    stream: IO[bytes]
    lock: threading.Lock = field(default_factory=threading.Lock)

    @classmethod
    def spool(cls, name: str, chunks: Iterable[bytes]) -> Stream:
        """Store bytes that are too many for memory in an unnamed temporary file."""
        with translate_storage_errors():
            source = cls(name, create_temporary_file())
            weakref.finalize(source, close_temporary_file, source.stream)
            source.stream.writelines(chunks)
            source.stream.flush()
        return source

    @property
    def size(self) -> int:
        with self.lock:
            return self.stream.seek(0, os.SEEK_END)

    def slice(self, start: int, size: int) -> bytes:
        with self.lock:
            self.stream.seek(start)
            return self.stream.read(size)

    def __reduce__(self) -> tuple[type[Bytes], tuple[str, bytes]]:
        return Bytes, (self.name, self.read())


@dataclass(frozen=True, eq=False)
class DiskFile(File):
    location: Path

    @property
    def size(self) -> int:
        with suppress(OSError, ValueError):
            status = self.location.stat()
            if stat.S_ISREG(status.st_mode):
                return status.st_size
        raise UnreadableInputError(
            f"{format_name(self.name)} does not exist, or is not a regular file. Check the path."
        )

    def slice(self, start: int, size: int) -> bytes:
        size = max(0, min(size, self.size - start))
        with translate_decode_errors(self.name, "a file"), self.location.open("rb") as stream:
            stream.seek(start)
            return stream.read(size)

    def materialize(self) -> File:
        """A small file is read whole, because each slice opens it again."""
        return Bytes(self.name, self.read()) if self.size <= MAX_BUFFERED_BYTES else self


def make_upload_source(name: str, data: bytes | bytearray | memoryview | IO[bytes]) -> Source:
    """One file's bytes, or a seekable binary file that stays open while the source is used."""
    if isinstance(data, bytes | bytearray | memoryview):
        return Bytes(name, bytes(data))
    return Stream(name, data)
