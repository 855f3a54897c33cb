"""Uploaded files: in memory while they are small, and in one unnamed temporary file after that."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import IO

from symnet.io.sources import Bytes, File, Span, Stream
from symnet.io.temporary import (
    close_temporary_file,
    create_temporary_file,
    translate_storage_errors,
)
from symnet.limits import MIB

FILE_FIELD = "file"
MEMORY_BYTES = 16 * MIB


@dataclass
class Part:
    form_field: str
    name: str
    start: int
    size: int = 0
    chunks: list[bytes] = field(default_factory=list)


@dataclass
class Spool:
    """Chunks are kept as they arrive, and copied once, by the thread that reads them."""

    parts: list[Part] = field(default_factory=list)
    disk_file: IO[bytes] | None = None
    size: int = 0

    def begin_file(self, form_field: str, name: str) -> None:
        self.parts.append(Part(form_field, name, self.size))

    def write(self, chunk: bytes) -> None:
        self.size += len(chunk)
        self.parts[-1].size += len(chunk)
        self.parts[-1].chunks.append(chunk)
        if self.size > MEMORY_BYTES:
            self.flush_to_disk()

    def flush_to_disk(self) -> IO[bytes]:
        unwritten = self.parts[-1:] if self.disk_file else self.parts
        with translate_storage_errors():
            self.disk_file = self.disk_file or create_temporary_file()
            for part in unwritten:
                self.disk_file.writelines(part.chunks)
                part.chunks.clear()
            self.disk_file.flush()
        return self.disk_file

    def get_files(self, form_field: str) -> list[File]:
        parts = [part for part in self.parts if part.form_field == form_field]
        if self.disk_file:
            return [Span(part.name, self._disk_source, part.start, part.size) for part in parts]
        for part in parts:
            part.chunks = [b"".join(part.chunks)]
        return [Bytes(part.name, part.chunks[0]) for part in parts]

    def close(self) -> None:
        self.parts = []  # A reference cycle may keep this object until the next collection.
        if self.disk_file:
            close_temporary_file(self.disk_file)

    @cached_property
    def _disk_source(self) -> File:
        """One for all parts, which then share the lock on the file's position."""
        return Stream("", self.flush_to_disk())
