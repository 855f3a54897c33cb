"""NumPy's `.npy` files. An `.npz` file is a zip archive of them."""

import io
import math

from numpy.lib import format as npy

from symnet.errors import UnreadableInputError
from symnet.io.raw.stack import FileArray, Stack
from symnet.io.sources import Array, File, LazySource, Source
from symnet.limits import MIB, ReadContext
from symnet.messages import format_name, make_decode_error, translate_decode_errors

MAX_HEADER_BYTES = 10_240


def read_npy(file: File, read_context: ReadContext) -> Source:
    array = parse_npy_header(file)
    read_context.limits.check_array(file.name, array.shape)
    if len(array.shape) > 2:
        return Stack(file.name, array)
    return LazySource(file.name, 4 * file.size + MIB, lambda: Array(file.name, array.load()))


def parse_npy_header(file: File) -> FileArray:
    with translate_decode_errors(file.name, "a NumPy array"):
        head = io.BytesIO(file.slice(0, MAX_HEADER_BYTES))
        is_version_1 = npy.read_magic(head) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_version_1 else npy.read_array_header_2_0
        shape, is_fortran, dtype = read_header(head)
    if dtype.hasobject:
        raise UnreadableInputError(
            f"{format_name(file.name)} holds pickled Python objects, which are never loaded. Save "
            "an array of numbers, or one file for each set."
        )
    size = math.prod(shape) * dtype.itemsize
    if min(shape, default=1) < 0 or not 0 < size <= file.size - head.tell():
        raise make_decode_error(file.name, "a NumPy array")
    return FileArray(file, shape, is_fortran, dtype, head.tell())
