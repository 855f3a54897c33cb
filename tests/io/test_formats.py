"""Deep images, MATLAB's variants, and a format that the package does not know."""

import struct

import imagecodecs
import numpy as np
import pillow_heif
import pytest
from PIL import ExifTags, Image
from scipy.io import savemat

from symnet.data.contents import FrameSpec, InputSpec
from symnet.io import discover_entries, registry
from symnet.io.datasets.labels import read_labels
from symnet.io.raw.table import RawTable
from symnet.io.sources import make_upload_source
from tests.io.samples import (
    FRAMES,
    RECORDING,
    TABLES,
    assert_close,
    assert_same,
    encode_image,
    encode_mat,
    encode_tiff,
    encode_zip,
    format_table,
    make_frames,
    read_content,
    read_error,
    read_view,
    write_bytes,
    write_tree,
)

COLOR = FrameSpec(32, color=True)
PHOTO = make_frames(1, color=True)[0]


def read_toy(file, read_context):
    return RawTable(file.name, np.frombuffer(file.read(), offset=4).reshape(-1, 4))


def test_a_new_format_is_one_reader_and_one_registry_line(monkeypatch, tmp_path):
    toy = registry.Format("toy", "table", b"TOY1", f"{__name__}:read_toy", memory_factor=2)
    monkeypatch.setattr(registry, "FORMATS", [toy, *registry.FORMATS])
    data = b"TOY1" + RECORDING.tobytes()
    (entry,) = discover_entries(write_tree(tmp_path, {"a/run.toy": data}))
    for source in (data, encode_zip({"run.toy": data}), entry.source):
        assert_same(read_content(source, TABLES).values, RECORDING, 0)


def encode_heic(pixels, bits):
    image = pillow_heif.from_bytes(f"RGB;{bits}", pixels.shape[1::-1], pixels.tobytes())
    return write_bytes(image.save, quality=-1, chroma=444, matrix_coefficients=0)


def encode_ppm(pixels, bits):
    return f"P6\n# A comment\n32 32\n{2**bits - 1}\n".encode() + pixels.astype(">u2").tobytes()


DEEP_ENCODERS = {
    "heic": encode_heic,
    "avif": lambda pixels, bits: imagecodecs.avif_encode(pixels, 100, bitspersample=bits, speed=10),
    "jp2": lambda pixels, bits: imagecodecs.jpeg2k_encode(pixels, bitspersample=bits),
    "j2k": lambda p, bits: imagecodecs.jpeg2k_encode(p, bitspersample=bits, codecformat="j2k"),
    "ppm": encode_ppm,
    "plain ppm": lambda p, bits: f"P3 32 32 {2**bits - 1}\n" + format_table(p.reshape(-1, 3), " "),
}


@pytest.mark.parametrize("bits", [10, 12])
@pytest.mark.parametrize("file_format", DEEP_ENCODERS)
def test_the_bits_past_eight_are_kept(file_format, bits):
    pixels = 2 ** (bits - 1) + PHOTO.astype(np.uint16) // 32
    actual = read_view(DEEP_ENCODERS[file_format](pixels, bits), COLOR)[0]
    assert_same(actual, pixels / (2**bits - 1) * 255, 0.01)


def test_a_deep_cmyk_tiff_shows_as_a_shallow_one_does():
    inks = np.dstack([PHOTO, FRAMES[0] // 2])
    expected = read_view(encode_tiff(inks, photometric="separated"), COLOR)
    deep = encode_tiff(inks * np.uint16(257), photometric="separated")
    assert_same(read_view(deep, COLOR), expected, 1)


@pytest.mark.parametrize("image_format", ["HEIF", "AVIF"])
def test_a_rotated_phone_photo_is_upright(image_format):
    exif, upright = Image.Exif(), make_frames(1, 48, 32, color=True)
    exif[ExifTags.Base.Orientation] = 6
    stored = Image.fromarray(np.rot90(upright[0]))
    save = pillow_heif.from_pillow(stored).save if image_format == "HEIF" else stored.save
    data = write_bytes(save, format=image_format, exif=exif.tobytes(), quality=95)
    assert_close(read_view(data), read_view(upright))


@pytest.mark.parametrize("mode", ["1", "L", "RGB", "F"])
def test_every_netpbm_variant_agrees_with_pillow(mode):
    image = Image.fromarray(PHOTO).convert(mode)
    assert_same(read_view(encode_image(PHOTO, "PPM", mode)), read_view(image))


@pytest.mark.parametrize("delimiter", "\t ")
@pytest.mark.parametrize("first", range(1, 7))
def test_a_table_that_starts_like_a_netpbm_image_is_a_table(first, delimiter):
    values = np.random.default_rng(0).integers(1, 9, (4, 30))
    rows = [[f"P{first + number}", *row] for number, row in enumerate(values)]
    input_spec = InputSpec("tables", 4, layout="channels-first")
    assert_same(read_content(format_table(rows, delimiter), input_spec).values, values.T, 0)


def test_one_column_of_integers_named_p3_is_a_table():
    values = np.random.default_rng(0).integers(1, 9, (30, 1))
    content = read_content(format_table(values, header="P3"), InputSpec("tables", 1))
    assert_same(content.values, values, 0)


def test_matlab_version_4_in_either_byte_order():
    little = write_bytes(savemat, {"rate": 250.0, "run": RECORDING, "unit": "mV"}, format="4")
    big = struct.pack(">5I", 1000, 20, 4, 0, 2) + b"X\0" + RECORDING.T.astype(">f8").tobytes()
    for data in (little, big):
        assert_same(read_content(data, TABLES).values, RECORDING, 0)
    assert "damaged" in read_error(big[:-8], TABLES)


def encode_element(kind, data):
    return struct.pack("<II", kind, len(data)) + data + bytes(-len(data) % 8)


def encode_array(array_class, shape, name, content):
    flags = encode_element(6, struct.pack("<II", array_class, 0))
    header = flags + encode_element(5, struct.pack("<2i", *shape)) + encode_element(1, name)
    return encode_element(14, header + content)


@pytest.mark.parametrize(("kind", "encoding"), [(4, "utf-16-le"), (17, "utf-16-le"), (16, "utf-8")])
def test_matlab_labels_in_any_encoding(kind, encoding):
    labels = ["left", "links", "грусть", "up 🙂"]
    cells = b"".join(
        encode_array(
            4,
            (1, len(label.encode("utf-16-le")) // 2),
            b"",
            encode_element(kind, label.encode(encoding)),
        )
        for label in labels
    )
    data = encode_mat()[:128] + encode_array(1, (4, 1), b"labels", cells)
    assert read_labels(make_upload_source("labels.mat", data), 4) == labels


def test_a_damaged_compressed_matlab_file_is_refused():
    data = bytearray(encode_mat(True, X=RECORDING))
    data[-2] ^= 1
    assert "damaged" in read_error(bytes(data), TABLES)


def test_a_heic_file_without_a_decodable_image_is_refused():
    data = write_bytes(pillow_heif.from_pillow(Image.fromarray(PHOTO)).save)
    position = data.index(b"mdat") - 5  # The index of the image's last property.
    for damaged in (data[:position] + b"\x29" + data[position + 1 :], data[: len(data) // 2]):
        assert "damaged" in read_error(damaged)
