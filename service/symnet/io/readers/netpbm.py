"""PGM and PPM images, of which Pillow would keep only 8 bits in colour."""

import math
import re
from collections.abc import Sequence

import numpy as np

from symnet.io.raw.images import DecodeRequest, ImageSource
from symnet.io.raw.pixels import Pixels, composite_alpha, rescale_pixels
from symnet.io.sources import File
from symnet.limits import MIB, ReadContext
from symnet.messages import translate_decode_errors

HEADER = re.compile(rb"P([2356])" + 3 * rb"(?:\s|#[^\r\n]*+)++([1-9]\d{0,8})" + rb"(?:\r\n|\s)")
COMMENT = re.compile(rb"#[^\r\n]*")
NOT_A_NUMBER = re.compile(rb"[^\d\s]")


def is_netpbm(file: File) -> bool:
    """Whether the size fits the header. A table may start with an electrode named P3 or P5."""
    if not (header := HEADER.match(file.read_head())):
        return False
    shape, dtype = _get_layout(header)
    if header[1] in b"56":
        end = header.end() + math.prod(shape) * dtype.itemsize
        return file.size >= end - 1 and bool(re.match(rb"\s*(P[56]\s|$)", file.slice(end, 16)))
    body = COMMENT.sub(b"", file.slice(header.end(), MIB))
    is_partial = file.size > header.end() + MIB
    return not NOT_A_NUMBER.search(body) and (is_partial or len(body.split()) == math.prod(shape))


def read_netpbm(file: File, read_context: ReadContext) -> ImageSource:
    header = HEADER.match(file.read_head())
    assert header
    shape, dtype = _get_layout(header)
    read_context.limits.check_pixels(file.name, shape[0] * shape[1])

    def decode(request: DecodeRequest, indices: Sequence[int]) -> list[Pixels]:
        with translate_decode_errors(file.name, "an image"):
            data = file.read()
            if header[1] in b"56":
                size = math.prod(shape) * dtype.itemsize
                values = np.frombuffer(
                    data, dtype, math.prod(shape), min(header.end(), len(data) - size)
                )
            else:
                values = np.fromstring(
                    COMMENT.sub(b"", data[header.end() :]), dtype.str[1:], sep=" "
                )
            pixels = rescale_pixels(values.reshape(shape), int(header[4]))
            return [composite_alpha(pixels) for _ in indices]

    return ImageSource(file.name, *shape[:2], 1, 3 * file.size + 8 * math.prod(shape), decode)


def _get_layout(header: re.Match[bytes]) -> tuple[tuple[int, int, int], np.dtype[np.integer]]:
    kind, width, height, max_value = map(int, header.groups())
    return (height, width, 3 if kind in (3, 6) else 1), np.dtype(">u2" if max_value > 255 else "u1")
