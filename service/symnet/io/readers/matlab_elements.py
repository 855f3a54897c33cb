"""The tagged elements of a MATLAB `-v6` or `-v7` file, parsed as they are decompressed."""

import io
import math
import struct
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from zlib_ng import zlib_ng

from symnet.io.sources import Cursor, File, Span
from symnet.limits import MIB, ReadContext

HEADER_BYTES = 128
COMPRESSED, UTF8 = 15, 16
TYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 9: "f8", 12: "i8", 13: "u8"}
TYPES |= {UTF8: "u1", 17: "u2", 18: "u4"}
CELL, STRUCT, CHARACTERS, DOUBLE, NUMBERS = 1, 2, 4, 6, range(6, 16)
COMPLEX_FLAG = 0x800
MAX_METADATA_BYTES = MIB
MAX_RANK = 32


@dataclass(frozen=True)
class ArrayHeader:
    name: str
    flags: int
    shape: tuple[int, ...]
    size: int
    end: int

    @property
    def nbytes(self) -> int:
        """MATLAB stores whole doubles in the smallest type that holds them."""
        return max(self.size, 8 * math.prod(self.shape) if self.flags & 0xFF == DOUBLE else 0)


class ElementParser:
    def __init__(self, file: File, read_context: ReadContext) -> None:
        self._file, self._context = file, read_context
        self._order = "<" if file.slice(HEADER_BYTES - 2, 2) == b"IM" else ">"
        self._stream: IO[bytes] = io.BytesIO()
        self._position = self._array_count = self._total_size = 0

    def iter_variables(self) -> Iterator[ArrayHeader]:
        """Each variable's header. Its value can be parsed until the next is taken."""
        start = HEADER_BYTES
        while start < self._file.size:
            kind, size = struct.unpack(self._order + "II", self._file.slice(start, 8))
            element = Cursor(Span("", self._file, start, 8 + size))
            start += 8 + size + (0 if kind == COMPRESSED else -size % 8)
            self._stream = io.BufferedReader(_Inflater(element) if kind == COMPRESSED else element)
            self._position = 0
            yield self._parse_header(math.inf)

    def parse_value(self, header: ArrayHeader) -> tuple[str, Any]:
        """A name with its array, text, list (a cell array) or dict (a struct), or else None."""
        self._array_count += 1
        self._context.limits.check_sets(self._file.name, self._array_count)
        self._context.limits.check_array(self._file.name, header.shape)
        array_class, count = header.flags & 0xFF, math.prod(header.shape)
        value: Any = None
        if array_class == CELL:
            value = [self._parse_child(header) for _ in range(count)]
        elif array_class == STRUCT and count == 1:
            step, keys = int(self._parse_numbers(8)[0]), self._parse_element(MAX_METADATA_BYTES)[1]
            names = (
                _decode_name(keys[start : start + step]) for start in range(0, len(keys), step)
            )
            value = {name: self._parse_child(header) for name in names}
        elif array_class == CHARACTERS:
            kind, data = self._parse_element(min(4 * count, MAX_METADATA_BYTES * 16))
            units = np.frombuffer(data, self._order + TYPES[kind]).tolist()
            text = data.decode(errors="replace") if kind == UTF8 else "".join(map(chr, units))
            value = decode_text_rows(text, header.shape[0])
        elif array_class in NUMBERS:
            self._total_size += header.nbytes
            self._context.limits.check_unpacked(self._file.name, self._total_size)
            value = self._parse_numbers(min(8 * count, header.size))
            value = value.astype(np.float64, copy=False) if array_class == DOUBLE else value
            value = value + 0j if header.flags & COMPLEX_FLAG else value
            value = value.reshape(header.shape, order="F")
        while self._position < header.end:
            self._read_bytes(min(header.end - self._position, MIB))
        if header.name:
            self._stream.read(1)  # The end of a compressed stream verifies its checksum.
        return header.name, value

    def _parse_child(self, parent: ArrayHeader) -> Any:
        return self.parse_value(replace(self._parse_header(parent.end), name=""))[1]

    def _parse_header(self, parent_end: float) -> ArrayHeader:
        self._context.check()
        _, size = struct.unpack(self._order + "II", self._read_bytes(8))
        if (end := self._position + size) > parent_end:
            raise ValueError("An element runs past its parent's end.")
        flags = int(self._parse_numbers(8)[0]) if size else 0
        if flags & 0xFF not in (CELL, STRUCT, CHARACTERS, *NUMBERS):
            return ArrayHeader("", 0, (), size, end)
        shape = tuple(self._parse_numbers(4 * MAX_RANK).tolist())
        name = _decode_name(self._parse_element(MAX_METADATA_BYTES)[1])
        return ArrayHeader(name, flags, shape, size, end)

    def _parse_numbers(self, max_size: int) -> NDArray[Any]:
        kind, data = self._parse_element(max_size)
        return np.frombuffer(data, self._order + TYPES[kind])

    def _parse_element(self, max_size: int) -> tuple[int, bytes]:
        kind, size = struct.unpack(self._order + "II", tag := self._read_bytes(8))
        if kind >> 16:  # A small element packs its size, and then its data, into the tag.
            return kind & 0xFFFF, tag[4 : 4 + (kind >> 16)]
        if size > max_size:
            raise ValueError("An element is larger than its array.")
        data = self._read_bytes(size)
        self._position += len(self._stream.read(-size % 8))
        return kind, data

    def _read_bytes(self, size: int) -> bytes:
        if len(data := self._stream.read(size)) < size:
            raise EOFError
        self._position += size
        return data


class _Inflater(io.RawIOBase):
    def __init__(self, element: Cursor) -> None:
        self._element, self._decompressor = element, zlib_ng.decompressobj()
        element.seek(8)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        output = b""
        while not (output or self._decompressor.eof):
            data = self._decompressor.unconsumed_tail or self._element.read(2**16)
            output = self._decompressor.decompress(data, min(len(buffer), 16 * MIB))
            if not (data or output):
                break
        buffer[: len(output)] = output
        return len(output)


def decode_text_rows(units: str, row_count: int) -> str | list[str]:
    """A character array, which is stored column by column, and may hold UTF-16 surrogates."""
    step = row_count if 1 < row_count <= len(units) else 1
    encoded = (units[row::step].encode("utf-16-le", "surrogatepass") for row in range(step))
    rows = [row.decode("utf-16-le", "replace").partition("\0")[0] for row in encoded]
    return rows if step > 1 else rows[0]


def _decode_name(data: bytes) -> str:
    return data.partition(b"\0")[0].decode(errors="replace")
