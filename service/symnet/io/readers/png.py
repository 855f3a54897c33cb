"""PNG. Small still images are inflated by libdeflate and unfiltered together by FFmpeg."""

import logging
import math
import struct
import threading
from collections.abc import Iterator, Sequence
from functools import partial

import imagecodecs
import numpy as np

from symnet.io.raw.images import DecodeRequest, ImageSource
from symnet.io.raw.pixels import Pixels, apply_orientation, composite_alpha, orient_size
from symnet.io.readers.image import read_header, read_image
from symnet.io.sources import File
from symnet.limits import ReadContext
from symnet.messages import translate_decode_errors

SIGNATURE, END_CHUNK = b"\x89PNG\r\n\x1a\n", b"\0\0\0\0IEND\xaeB`\x82"
HEADER_BYTES = len(SIGNATURE) + 25
CHANNEL_COUNTS = {0: 1, 2: 3, 6: 4}
"""Of grey, RGB and RGBA, by PNG's colour type."""
NONE, SUB, UP, AVERAGE, PAETH = range(5)
FIRST_ROW_FILTERS = np.array([NONE, SUB, NONE, AVERAGE, SUB], np.uint8)
"""For each filter on a first row, the equivalent that ignores the row above. AVERAGE has none."""
MAX_JOINED_BYTES = 2**22
"""Joining copies the pixels twice, and the decoder keeps its buffers."""

# It warns of colour profiles and other things that do not change the pixels.
logging.getLogger("imagecodecs").addHandler(logging.NullHandler())
_thread_state = threading.local()


def read_png(file: File, read_context: ReadContext) -> ImageSource:
    height, width, count, orientation = _parse_header(file) or read_header(file, read_context)
    if count > 1:
        return read_image(file, read_context)
    read_context.limits.check_pixels(file.name, height * width)
    size, memory = orient_size(height, width, orientation), file.size + 16 * height * width
    decode = partial(_decode_png, file, orientation)
    return ImageSource(file.name, *size, 1, memory, decode, png=file if orientation == 1 else None)


def _parse_header(file: File) -> tuple[int, int, int, int] | None:
    """As `read_header`, but faster, for a file without EXIF or animation."""
    chunks, found, _ = file.read_head().partition(b"IDAT")
    is_plain = found and len(chunks) > 24 and b"acTL" not in chunks and b"eXIf" not in chunks
    if is_plain and chunks[12:16] == b"IHDR":
        width, height = struct.unpack_from(">II", chunks, 16)
        return (height, width, 1, 1) if height and width else None
    return None


def _decode_png(
    file: File, orientation: int, request: DecodeRequest, indices: Sequence[int]
) -> list[Pixels]:
    with translate_decode_errors(file.name, "an image"):
        data = file.read()
        if not indices and _is_intact(data):
            return []
        stack = decode_plain_pngs([data])
        pixels = composite_alpha(imagecodecs.png_decode(data)) if stack is None else stack[0]
        return [apply_orientation(pixels, orientation) for _ in indices]


def _is_intact(data: bytes) -> bool:
    """Whether the file has its end chunk, and every chunk its checksum."""
    return data.endswith(END_CHUNK) and all(
        imagecodecs.deflate_crc32(chunk[:-4]) == int.from_bytes(chunk[-4:])
        for chunk in _iter_chunks(data)
    )


def _iter_chunks(data: bytes) -> Iterator[memoryview]:
    """The type, content and checksum of each chunk before the end chunk."""
    view, position = memoryview(data), len(SIGNATURE)
    while (header := struct.unpack_from(">I4s", data, position))[1] != b"IEND":
        yield view[position + 4 : (position := position + header[0] + 12)]


def decode_plain_pngs(files: Sequence[bytes]) -> Pixels | None:
    """Valid 8-bit PNGs of one size and colour type, as a stack. Any others give None."""
    try:
        pixels = composite_alpha(_unfilter_rows(_join_images(files)))
    except ValueError, RuntimeError, struct.error:
        return None
    return pixels.reshape(len(files), -1, *pixels.shape[1:])


def _join_images(files: Sequence[bytes]) -> bytes:
    """One tall, uncompressed PNG of the images.

    PNG decoders spend most of their time in zlib, and libdeflate is much faster. What remains for
    a small image is mostly the cost of the call, which the images now share.
    """
    header = files[0][:HEADER_BYTES]
    width, height, depth, color_type, is_interlaced = struct.unpack_from(">IIBB2xB", header, 16)
    shape = len(files), height, 1 + width * CHANNEL_COUNTS.get(color_type, 0)
    is_plain = depth == 8 and color_type in CHANNEL_COUNTS and not is_interlaced
    if not is_plain or math.prod(shape) > MAX_JOINED_BYTES:
        raise ValueError("The images are not small, plain PNGs.")
    rows = np.empty(shape, np.uint8)
    for data, output in zip(files, rows.reshape(len(files), -1), strict=True):
        inflated = imagecodecs.deflate_decode(_extract_image_data(data), out=output.data)
        if not data.startswith(header) or len(inflated) != len(output):
            raise ValueError("An image differs from the first, or lacks rows.")
    filters = rows[..., 0]
    if filters.max() > PAETH or AVERAGE in filters[1:, 0]:
        raise ValueError("A row is damaged, or would depend on the image above it.")
    filters[1:, 0] = FIRST_ROW_FILTERS[filters[1:, 0]]
    stored = imagecodecs.deflate_encode(rows.tobytes(), level=0)
    # FFmpeg ignores a chunk's checksum. Each stream's own has just been verified.
    start = [header[:20], struct.pack(">I", len(files) * height), header[24:]]
    return b"".join([*start, struct.pack(">I", len(stored)), b"IDAT", stored, bytes(4), END_CHUNK])


def _extract_image_data(data: bytes) -> bytes:
    chunks = [(bytes(chunk[:4]), chunk[4:-4]) for chunk in _iter_chunks(data)]
    if any(kind == b"tRNS" for kind, _ in chunks):
        raise ValueError("One colour stands for transparency.")
    return b"".join(content for kind, content in chunks if kind == b"IDAT")


def _unfilter_rows(data: bytes) -> Pixels:
    """Decode with FFmpeg, whose row filters are vectorised."""
    import av

    # A decoder is reused only after a frame that it could read.
    decoder = vars(_thread_state).pop("decoder", None) or av.CodecContext.create("png", "r")
    if not decoder.is_open:
        decoder.thread_count = 1
    packet = av.Packet(data)
    packet.is_keyframe = True  # Otherwise it is added to the frame before it.
    (frame,) = decoder.decode(packet)
    _thread_state.decoder = decoder
    pixels: Pixels = frame.to_ndarray()
    return pixels
