"""JPEG, decoded by libjpeg-turbo directly to the smallest size and the colours that are needed."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import simplejpeg

from symnet.errors import UnusableInputError
from symnet.io.paths import IMAGE_NAME
from symnet.io.raw.images import DecodeRequest, ImageSource
from symnet.io.raw.pixels import Pixels, apply_orientation, composite_alpha, orient_size
from symnet.io.readers.image import decode_image, read_header
from symnet.io.sources import File
from symnet.limits import MIB, ReadContext
from symnet.messages import format_name, make_decode_error

EXIF_MARKER, SCAN_MARKER, END_MARKER = b"\xff\xe1", b"\xff\xda", b"\xff\xd9"
IMAGE_BOUNDARY = re.compile(END_MARKER + rb"[\0\r\n]{0,32}\xff\xd8\xff")
MIN_MOTION_BYTES = 2**15
MAX_SCANS = 100
"""Encoders write about ten. Each is a pass over the image that no deadline can interrupt."""
MIN_REMAINING_FACTOR = 1.4
"""Downscaling in two steps blurs, unless the first leaves this factor to the second."""
SAFE_REMAINING_FACTOR = 8


def read_jpeg(file: File, read_context: ReadContext) -> ImageSource:
    height, width, _, orientation = _parse_header(file) or read_header(file, read_context)
    read_context.limits.check_pixels(file.name, height * width)
    size, memory = orient_size(height, width, orientation), file.size + 8 * height * width
    return ImageSource(file.name, *size, 1, memory, partial(_decode_jpeg, file, orientation))


def is_motion_jpeg(file: File) -> bool:
    """Whether JPEG images follow each other in a file. A photo may have a few, which it lists."""
    if IMAGE_NAME.search(file.name):  # The scan is slow, and few photos take a byte for a pixel.
        header = _parse_header(file) if file.size > MIN_MOTION_BYTES else None
        if header is None or file.size < header[0] * header[1]:
            return False
    return _has_many_images(file.slice(0, 16 * MIB))


def _has_many_images(data: bytes) -> bool:
    return b"MPF\0" not in data and len(IMAGE_BOUNDARY.findall(data)) > 2


def _parse_header(file: File) -> tuple[int, int, int, int] | None:
    """As `read_header`, but faster, for a file without EXIF."""
    head = file.read_head()
    if EXIF_MARKER not in head.partition(SCAN_MARKER)[0]:
        with suppress(ValueError, KeyError):
            height, width, _, _ = simplejpeg.decode_jpeg_header(head)
            return (height, width, 1, 1) if height > 0 and width > 0 else None
    return None


def _decode_jpeg(
    file: File, orientation: int, request: DecodeRequest, indices: Sequence[int]
) -> list[Pixels]:
    data = file.read()
    if not indices and data.endswith(END_MARKER):
        return []
    scan_count = data.count(SCAN_MARKER + b"\0")
    if scan_count > 3 and _has_many_images(data):
        raise UnusableInputError(
            f"{format_name(file.name)} is named as a photo, but holds a Motion JPEG video. "
            "Rename it to end in .mjpeg."
        )
    if scan_count > MAX_SCANS:
        raise make_decode_error(file.name, "an image")
    # It stops at defects that viewers tolerate, so Pillow decides whether a file is damaged.
    with suppress(ValueError, KeyError):
        height, width, color_space, _ = simplejpeg.decode_jpeg_header(data)
        is_within_limit = height * width <= request.read_context.limits.frame_pixels
        if color_space in ("YCbCr", "Gray") and is_within_limit:
            factor = _choose_downscale_factor(*orient_size(height, width, orientation), request)
            pixels = simplejpeg.decode_jpeg(
                data,
                "RGB" if request.color and color_space != "Gray" else "GRAY",
                min_height=-(-height // factor),
                min_width=-(-width // factor),
            )
            return [apply_orientation(composite_alpha(pixels), orientation) for _ in indices]
    return list(decode_image(file, request, indices))


def _choose_downscale_factor(height: int, width: int, request: DecodeRequest) -> int:
    """By how much the decoder may shrink a frame without changing the reduced frames."""
    rows, columns = request.compute_crop(height, width)
    margin = round(max(height - rows, width - columns) / 2)
    for factor in (8, 4, 2):
        remaining = min(rows, columns) / request.side / factor
        # An edge of the frame or of its crop that falls within a pixel shifts the result a little.
        is_aligned = height % factor == width % factor == margin % factor == 0
        is_sharp = remaining >= MIN_REMAINING_FACTOR or remaining == 1
        if remaining >= SAFE_REMAINING_FACTOR or (is_aligned and is_sharp):
            return factor
    return 1
