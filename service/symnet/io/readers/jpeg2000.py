"""JPEG 2000, of which Pillow would keep only 8 bits in colour."""

from collections.abc import Sequence
from dataclasses import replace

import imagecodecs
import numpy as np

from symnet.io.raw.images import DecodeRequest, ImageSource
from symnet.io.raw.pixels import Pixels, composite_alpha, rescale_pixels
from symnet.io.readers.image import read_image
from symnet.io.sources import File
from symnet.limits import MIB, ReadContext
from symnet.messages import translate_decode_errors

CODESTREAM_START = b"\xff\x4f\xff\x51"
DEPTH_OFFSET = 38
SIGNED_FLAG = 0x80


def read_jpeg2000(file: File, read_context: ReadContext) -> ImageSource:
    image = read_image(file, read_context)
    header = file.slice(0, MIB).partition(CODESTREAM_START)[2].ljust(DEPTH_OFFSET + 1, b"\0")
    bits = header[DEPTH_OFFSET] % SIGNED_FLAG + 1
    if bits <= 8:
        return image
    # The decoder goes by the codestream's size, which may differ from the container's.
    width, height = int.from_bytes(header[4:8]), int.from_bytes(header[8:12])
    read_context.limits.check_pixels(
        file.name, width * height * -(-int.from_bytes(header[36:38]) // 4)
    )

    def decode(request: DecodeRequest, indices: Sequence[int]) -> list[Pixels]:
        with translate_decode_errors(file.name, "an image"):
            pixels = imagecodecs.jpeg2k_decode(file.read(), planar=False)
            offset = 2 ** (bits - 1) if header[DEPTH_OFFSET] & SIGNED_FLAG else 0
            pixels = rescale_pixels(pixels + np.float32(offset) if offset else pixels, 2**bits - 1)
            return [composite_alpha(np.atleast_3d(pixels)[..., :4]) for _ in indices]

    return replace(image, decode=decode)
