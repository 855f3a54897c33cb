"""HEIC and AVIF, with all their bits. Both are sequences of boxes, as MP4 is."""

import struct
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import imagecodecs
import numpy as np

from symnet.io.raw.images import DecodeRequest, ImageSource
from symnet.io.raw.pixels import Pixels, apply_orientation, composite_alpha, rescale_pixels
from symnet.io.readers.image import read_header, read_image
from symnet.io.sources import File
from symnet.limits import ReadContext
from symnet.messages import make_decode_error, translate_decode_errors

AV1_CONFIGURATION = b"av1C\x81"
HIGH_DEPTH_FLAG, TWELVE_BIT_FLAG = 0x40, 0x20


def read_heic(file: File, read_context: ReadContext) -> ImageSource:
    if not (sizes := [image.size for image in _open_heic(file)]):
        raise make_decode_error(file.name, "an image")
    pixel_count = max(width * height for width, height in sizes)
    read_context.limits.check_pixels(file.name, pixel_count)

    def decode(request: DecodeRequest, indices: Sequence[int]) -> Iterator[Pixels]:
        _check_boxes(file)
        images = _open_heic(file) if indices else []
        for index in indices:
            with translate_decode_errors(file.name, "an image"):
                image, images[index] = images[index], None  # It keeps its decoded pixels.
                pixels = np.asarray(image)  # libheif applies the orientation.
                if pixels.dtype != np.uint8:
                    pixels = rescale_pixels(pixels, 2 ** image.info["bit_depth"] - 1)
            yield composite_alpha(pixels)

    width, height = sizes[0]
    return ImageSource(file.name, height, width, len(sizes), file.size + 24 * pixel_count, decode)


def read_avif(file: File, read_context: ReadContext) -> ImageSource:
    image = read_image(file, read_context)
    flags = file.slice(0, 2**16).partition(AV1_CONFIGURATION)[2][1:2] or b"\0"
    if not flags[0] & HIGH_DEPTH_FLAG:
        return image
    orientation = read_header(file, read_context)[3]

    def decode(request: DecodeRequest, indices: Sequence[int]) -> Iterator[Pixels]:
        _check_boxes(file)
        for index in indices:
            with translate_decode_errors(file.name, "an image"):
                pixels = imagecodecs.avif_decode(file.read(), index)
            if pixels.dtype != np.uint8:
                pixels = rescale_pixels(pixels, 4095 if flags[0] & TWELVE_BIT_FLAG else 1023)
            yield apply_orientation(composite_alpha(pixels), orientation)

    return replace(image, decode=decode)


def _open_heic(file: File) -> list[Any]:
    import pillow_heif

    with translate_decode_errors(file.name, "an image"):
        return list(
            pillow_heif.open_heif(file.read(), convert_hdr_to_8bit=False, hdr_to_16bit=False)
        )


def _check_boxes(file: File) -> None:
    """Refuse a file that ends within a box."""
    position = 0
    while position + 16 <= file.size:
        size, large_size = struct.unpack(">I4xQ", file.slice(position, 16))
        position += max(8, {0: file.size - position, 1: large_size}.get(size, size))
        if position > file.size and size < 2**29:  # Larger sizes are a camera's trailing text.
            raise make_decode_error(file.name, "an image")
