"""MATLAB files, in the formats of `save -v4`, `-v6`, `-v7` and `-v7.3`.

All but the last are parsed here, because `scipy.io.loadmat` trusts their tags: a damaged file can
crash the process.
"""

import math
import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from symnet.io.raw.stack import Variables
from symnet.io.readers.matlab_elements import ElementParser, decode_text_rows
from symnet.io.registry import detect_format
from symnet.io.sources import File, LazySource
from symnet.limits import MIB, ReadContext
from symnet.messages import translate_decode_errors

VERSION_4_TYPES = ("f8", "f4", "i4", "i2", "u2", "u1")


@dataclass(frozen=True)
class Declaration:
    """What the header of a variable states."""

    shape: tuple[int, ...]
    nbytes: int
    load: Callable[[], tuple[str, Any]]


def read_mat(file: File, read_context: ReadContext) -> LazySource:
    """Check every variable's declared size before any is decompressed."""
    file, limits = file.materialize(), read_context.limits
    iter_declarations = DECLARATION_READERS[detect_format(file).name]
    total_size = 0
    with translate_decode_errors(file.name, "a MATLAB file"):
        for count, declaration in enumerate(iter_declarations(file, read_context), 1):
            limits.check_sets(file.name, count)
            limits.check_array(file.name, declaration.shape)
            limits.check_unpacked(file.name, total_size := total_size + declaration.nbytes)

    def load_variables() -> Variables:
        with translate_decode_errors(file.name, "a MATLAB file"):
            loaded = (declaration.load() for declaration in iter_declarations(file, read_context))
            return Variables(file.name, dict(item for v in loaded for item in _flatten_structs(*v)))

    return LazySource(file.name, 3 * total_size + MIB, load_variables, may_be_stack=True)


def _flatten_structs(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key, field in value.items():
            yield from _flatten_structs(f"{name}.{key}", field)
    elif isinstance(value, list) and value and all(isinstance(item, str) for item in value):
        yield name, np.array(value, object)
    elif name and isinstance(value, np.ndarray | list):
        yield name, _move_items_first(value)


def _move_items_first(value: Any) -> Any:
    """MATLAB's convention is to stack square matrices, and frames, along the last axis."""
    shape: tuple[int, ...] = getattr(value, "shape", ())
    square_last = len(shape) == 3 and shape[0] == shape[1]
    if square_last and shape[1] == shape[2]:
        square_last = not np.allclose(value[0], value[0].T, atol=0)
    color_last = len(shape) == 4 and shape[2] in (1, 3)
    gray_last = len(shape) == 3 and value.dtype == np.uint8 and shape[1] != shape[2] > 4
    return np.moveaxis(value, -1, 0) if square_last or color_last or gray_last else value


def _iter_version_4(file: File, read_context: ReadContext) -> Iterator[Declaration]:
    order, position = ">" if any(file.slice(2, 2)) else "<", 0

    def load(name: str, kind: int, shape: tuple[int, int], start: int, dtype: str) -> Any:
        data = file.slice(start, math.prod(shape) * int(dtype[-1]))
        array = np.frombuffer(data, dtype).reshape(shape, order="F")
        if kind == 1:
            return name, decode_text_rows("".join(map(chr, map(int, array.T.flat))), shape[0])
        return name, None if kind else array

    while position < file.size:
        code, rows, columns, is_complex, length = struct.unpack(
            order + "5I", file.slice(position, 20)
        )
        dtype = order + VERSION_4_TYPES[code // 10 % 10]
        name = file.slice(position + 20, min(length, 256)).rstrip(b"\0").decode(errors="replace")
        start = position + 20 + length
        position = start + rows * columns * int(dtype[-1]) * (1 + is_complex)
        kind = code % 10 + 2 * is_complex  # Numbers, text, or else sparse or complex.
        shape = rows, columns
        yield Declaration(shape, position - start, partial(load, name, kind, shape, start, dtype))


def _iter_version_5(file: File, read_context: ReadContext) -> Iterator[Declaration]:
    parser = ElementParser(file, read_context)
    for header in parser.iter_variables():
        yield Declaration(header.shape, header.nbytes, partial(parser.parse_value, header))


def _iter_hdf5(file: File, read_context: ReadContext) -> Iterator[Declaration]:
    import h5py

    def load(name: str, item: Any) -> tuple[str, Any]:
        array = np.empty(item.shape, item.dtype)
        for chunk in item.iter_chunks() if item.chunks else [...]:
            read_context.check()
            array[chunk] = item[chunk]
        return name, array.T

    with file.open() as stream, h5py.File(stream, "r") as root:
        for name in root:
            # Links, and external or virtual storage, would open other files.
            if not isinstance(root.get(name, getlink=True), h5py.HardLink):
                continue
            item = root[name]
            if not isinstance(item, h5py.Dataset) or item.external or item.is_virtual:
                continue
            if item.dtype.kind in "uif" and item.attrs.get("MATLAB_class") != b"char":
                yield Declaration(item.shape, item.nbytes, partial(load, name, item))


DECLARATION_READERS = {
    "matlab4": _iter_version_4,
    "matlab": _iter_version_5,
    "matlab7.3": _iter_hdf5,
}
