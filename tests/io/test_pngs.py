"""The fast PNG decoder against libpng, on files with every kind of row filter."""

import struct
import zlib

import imagecodecs
import numpy as np
import pytest

from symnet.io.raw.pixels import composite_alpha
from symnet.io.readers.png import AVERAGE, CHANNEL_COUNTS, SIGNATURE, decode_plain_pngs
from tests.io.samples import (
    FRAMES,
    assert_same,
    encode_image,
    encode_pngs,
    encode_zip,
    read_error,
    read_view,
)


def make_png(first_filter, color=2, height=9, seed=0):
    """Any bytes are a valid row, under any filter."""
    random = np.random.default_rng([seed, first_filter])
    rows = random.integers(256, size=(height, 1 + 7 * CHANNEL_COUNTS[color]), dtype=np.uint8)
    rows[:, 0] = first_filter, *random.integers(5, size=height - 1)
    header = struct.pack(">IIBB3x", 7, height, 8, color)
    chunks = [b"IHDR" + header, b"IDAT" + zlib.compress(rows), b"IEND"]
    return SIGNATURE + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in chunks
    )


@pytest.mark.parametrize("color", CHANNEL_COUNTS)
def test_images_decoded_together_are_as_they_are_alone(color):
    files = [make_png(first, color) for first in (AVERAGE, 0, 1, 2, 4)]
    expected = np.array([composite_alpha(imagecodecs.png_decode(file)) for file in files])
    assert_same(decode_plain_pngs(files), expected, 0)


@pytest.mark.parametrize(
    "other", [make_png(AVERAGE), make_png(0, color=0), make_png(0, height=8)], ids=range(3)
)
def test_images_that_cannot_be_joined_are_left_to_be_decoded_alone(other):
    assert decode_plain_pngs([make_png(0), other]) is None
    single = np.concatenate([read_view(make_png(0)), read_view(other)])
    assert_same(read_view(encode_zip({"1.png": make_png(0), "2.png": other})), single)


def test_a_damaged_image_among_valid_ones_is_named():
    damaged = bytearray(encode_image(FRAMES[3]))
    damaged[100] ^= 1
    assert "4.png" in read_error(encode_zip(encode_pngs() | {"4.png": bytes(damaged)}))
