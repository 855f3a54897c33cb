"""Zip archives as directories, whose members are decompressed only when they are read."""

import struct
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import imagecodecs

from symnet.errors import LimitError, UnreadableInputError
from symnet.io.paths import join_path, normalize_path
from symnet.io.sources import SPOOL_BYTES, Bytes, Cursor, File, Listing, Span, Stream
from symnet.limits import MIB, ReadContext
from symnet.messages import format_name, make_decode_error, translate_decode_errors

DEFLATE64 = 9
MAX_CACHED_BYTES = 16 * MIB
"""An archive that unpacks to no more than this caches each member once it is decompressed."""
DIRECTORY_BYTES_PER_FILE = 128
UTF8_FLAG, ENCRYPTED_FLAG = 0x800, 0x1
MEMBER = "a member of a zip archive"


def read_zip(file: File, read_context: ReadContext) -> Listing:
    """The members, once the central directory shows that they are within the limits."""
    archive = ZipArchive(file.materialize(), read_context)
    with translate_decode_errors(file.name, "a zip archive"):
        infos = [info for info in archive.zip_file.infolist() if info.filename[-1:] not in "/\\"]
    read_context.limits.check_sets(file.name, len(infos))
    total_size = sum(info.file_size for info in infos)
    read_context.limits.check_unpacked(file.name, total_size)
    members = (
        (path, ZipMember(join_path(file.name, path), archive, info, total_size <= MAX_CACHED_BYTES))
        for info in infos
        if (path := _decode_path(info))
    )
    return Listing.from_archive(file.name, members)


def _decode_path(info: zipfile.ZipInfo) -> str:
    path = info.filename
    if not (path.isascii() or info.flag_bits & UTF8_FLAG):
        # macOS and Linux write UTF-8 without the flag. Any other name stays as `zipfile` decoded
        # it: from the Unicode Path field, or else as code page 437.
        with suppress(UnicodeError):
            path = path.encode("cp437").decode()
    return normalize_path(path)


@dataclass(frozen=True, eq=False)
class ZipArchive:
    file: File
    read_context: ReadContext

    @cached_property
    def zip_file(self) -> zipfile.ZipFile:
        return zipfile.ZipFile(_BoundedCursor(self.file, self.read_context.limits.files))

    def __reduce__(self) -> tuple[Any, ...]:
        return ZipArchive, (self.file, self.read_context)


class _BoundedCursor(Cursor):
    """Refuses a huge central directory, which `zipfile` reads in one call and then parses whole."""

    def __init__(self, file: File, max_files: int) -> None:
        super().__init__(file)
        self._max_files = max_files

    def read(self, size: int = -1) -> bytes:
        if size > self._max_files * DIRECTORY_BYTES_PER_FILE:
            raise LimitError(
                f"{format_name(self._file.name)} has {size:,} bytes of file names, too many for "
                f"the limit of {self._max_files:,} files (SYMNET_MAX_FRAMES). Send fewer at a time."
            )
        return super().read(size)


@dataclass(frozen=True, eq=False)
class ZipMember(File):
    archive: ZipArchive
    info: zipfile.ZipInfo
    is_cached: bool
    cache: list[bytes] = field(default_factory=list, repr=False)

    @property
    def size(self) -> int:
        return self.info.file_size

    def slice(self, start: int, size: int) -> bytes:
        if self.is_cached:
            return self.read()[start : start + size]
        data = bytearray()
        for chunk in self._iter_chunks(min(start + size, MIB)):
            data += chunk
            if len(data) >= start + size:
                break
        return bytes(data[start : start + size])

    def read(self) -> bytes:
        if self.cache:
            return self.cache[0]
        method = self.info.compress_type
        if method in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) and self.size:
            # On zips of frames this takes 22% to 56% less time than `zipfile`, which has no public
            # way to use a faster decompressor or checksum.
            data = self._get_payload().read()
            if method == zipfile.ZIP_DEFLATED:
                with translate_decode_errors(self.name, MEMBER):
                    data = bytes(imagecodecs.deflate_decode(data, raw=True, out=self.size))
            self._verify_content(len(data), imagecodecs.deflate_crc32(data))
        else:
            data = b"".join(self._iter_chunks(MIB))
        if self.is_cached:
            self.cache.append(data)
        return data

    def materialize(self) -> File:
        if self.size <= SPOOL_BYTES:
            return Bytes(self.name, self.read())
        if self.info.compress_type == zipfile.ZIP_STORED:
            return self._get_payload()
        return Stream.spool(self.name, self._iter_chunks(MIB))

    def _get_payload(self) -> File:
        """The member's bytes as the archive stores them."""
        if self.info.flag_bits & ENCRYPTED_FLAG:
            raise UnreadableInputError(
                f"{format_name(self.name)} is encrypted. Zip the files again without a password."
            )
        file, offset = self.archive.file, self.info.header_offset
        with translate_decode_errors(self.name, MEMBER):
            start = offset + 30 + sum(struct.unpack("<26xHH", file.slice(offset, 30)))
        return Span(self.name, file, start, min(self.info.compress_size, file.size - start))

    def _iter_chunks(self, chunk_size: int) -> Iterator[bytes]:
        size = checksum = 0
        with translate_decode_errors(self.name, MEMBER):
            for chunk in self._decompress_payload(chunk_size):
                self.archive.read_context.check()
                size, checksum = size + len(chunk), imagecodecs.deflate_crc32(chunk, checksum)
                if size > self.size:
                    break
                yield chunk
        self._verify_content(size, checksum)

    def _decompress_payload(self, chunk_size: int) -> Iterator[bytes]:
        payload = Cursor(self._get_payload())
        if self.info.compress_type == DEFLATE64:
            import inflate64

            # Its output cannot be capped, so its input is: a byte gives 30 kB at the very most.
            yield from map(inflate64.Inflater().inflate, iter(lambda: payload.read(512), b""))
        else:
            with self.archive.zip_file.open(self.info) as stream:
                yield from iter(lambda: stream.read(chunk_size), b"")

    def _verify_content(self, size: int, checksum: int) -> None:
        if (size, checksum) != (self.size, self.info.CRC):
            raise make_decode_error(self.name, MEMBER)
