import io
import subprocess

import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import ExifTags, Image, ImageOps

from symnet.data.contents import FrameSpec, InputSpec
from symnet.io.sources import make_upload_source
from tests.io.samples import (
    FRAMES,
    GRAY,
    assert_close,
    assert_same,
    encode_animation,
    encode_image,
    encode_mat,
    encode_npy,
    encode_tiff,
    encode_zip,
    make_frames,
    read_content,
    read_error,
    read_view,
    write_bytes,
)

COLOR = FrameSpec(32, color=True)
PHOTOS = make_frames(5, color=True)
LARGE = make_frames(2, 240, 360, color=True)


def encode_frames(frames, encode):
    return encode_zip({f"{number}.jpg": encode(frame) for number, frame in enumerate(frames)})


LOSSLESS = {
    "png": encode_image,
    "rgb": lambda frame: encode_image(frame, mode="RGB"),
    "rgba": lambda frame: encode_image(frame, mode="RGBA"),
    "grey with alpha": lambda frame: encode_image(frame, mode="LA"),
    "palette": lambda frame: encode_image(frame, mode="P"),
    "16-bit": lambda frame: encode_image(frame.astype(np.uint16) * 257),
    "16-bit rgb": lambda frame: imagecodecs.png_encode(np.dstack([frame] * 3) * np.uint16(257)),
    "bmp": lambda frame: encode_image(frame, "BMP"),
    "tga": lambda frame: encode_image(frame, "TGA"),
    "pgm": lambda frame: encode_image(frame, "PPM"),
    "gif": lambda frame: encode_image(frame, "GIF"),
    "webp": lambda frame: encode_image(frame, "WEBP", lossless=True),
    "jpeg 2000": lambda frame: encode_image(frame, "JPEG2000"),
    "lzw tiff": lambda frame: encode_image(frame, "TIFF", compression="tiff_lzw"),
    "palette tiff": lambda frame: encode_image(frame, "TIFF", "P"),
    "cmyk tiff": lambda frame: encode_image(frame, "TIFF", "CMYK"),
    "float tiff": lambda frame: encode_tiff(frame / np.float32(255)),
    "big-endian tiff": lambda frame: encode_tiff(frame * np.uint16(257), byteorder=">"),
    "inverted tiff": lambda frame: encode_tiff(~frame * np.uint16(257), photometric="miniswhite"),
    "planar tiff": lambda f: encode_tiff(
        np.stack([f] * 3), photometric="rgb", planarconfig="separate"
    ),
}
LOSSY = {
    "jpeg": lambda frame: encode_image(frame, "JPEG", quality=95),
    "progressive": lambda frame: encode_image(frame, "JPEG", "RGB", quality=95, progressive=True),
    "cmyk": lambda frame: encode_image(frame, "JPEG", "CMYK", quality=95),
    "avif": lambda frame: encode_image(frame, "AVIF", "RGB", quality=95, speed=10),
    "heic": lambda f: write_bytes(pillow_heif.from_pillow(Image.fromarray(f)).save, quality=95),
}
STACKS = {
    "tiff": lambda: encode_tiff(FRAMES),
    "tiff by pillow": lambda: encode_animation(FRAMES, "TIFF"),
    "imagej": lambda: encode_tiff(FRAMES, imagej=True, metadata={"axes": "TYX"}),
    "imagej with one header": lambda: encode_tiff(
        FRAMES, imagej=True, truncate=True, metadata={"axes": "TYX"}
    ),
    "imagej channels": lambda: encode_tiff(
        np.stack([FRAMES] * 2, 1), imagej=True, metadata={"axes": "TCYX"}
    ),
    "ome channels": lambda: encode_tiff(
        np.stack([FRAMES] * 3), ome=True, photometric="minisblack", metadata={"axes": "CZYX"}
    ),
    "gif": lambda: encode_animation(FRAMES, "GIF"),
    "apng": lambda: encode_animation(FRAMES, "PNG"),
    "webp": lambda: encode_animation(FRAMES, "WEBP", lossless=True),
    "npy": lambda: encode_npy(FRAMES),
    "fortran npy": lambda: encode_npy(np.asfortranarray(FRAMES)),
    "float npy": lambda: encode_npy(FRAMES / 255),
    "channels-first npy": lambda: encode_npy(np.stack([FRAMES] * 3, 1)),
    "npz": lambda: write_bytes(np.savez_compressed, clip=FRAMES, times=np.arange(12)),
    "mat": lambda: encode_mat(clip=np.moveaxis(FRAMES, 0, -1)),
    "json": lambda: str(FRAMES.tolist()),
    "array": lambda: FRAMES,
    "lists": FRAMES.tolist,
    "pillow images": lambda: list(map(Image.fromarray, FRAMES)),
}


@pytest.mark.parametrize("file_format", LOSSLESS)
def test_the_same_pixels_give_the_same_views(file_format):
    data = encode_frames(FRAMES[:3], LOSSLESS[file_format])
    for view in (GRAY, FrameSpec(20), FrameSpec(8, color=True, zoom=2)):
        assert_same(read_view(data, view), read_view(FRAMES[:3], view))


@pytest.mark.parametrize("file_format", LOSSY)
def test_lossy_formats_come_close(file_format):
    assert_close(read_view(encode_frames(FRAMES[:2], LOSSY[file_format])), FRAMES[:2])


@pytest.mark.parametrize("file_format", STACKS)
def test_a_stack_is_a_set(file_format):
    assert_same(read_view(STACKS[file_format]()), FRAMES)


def test_all_bits_are_kept():
    faint = FRAMES[:2].astype(np.uint16) + 30_000
    for encode in (
        encode_image,
        encode_tiff,
        lambda frame: imagecodecs.png_encode(np.dstack([frame] * 3)),
    ):
        assert_same(read_view(encode_frames(faint, encode)) * 257, faint, 0.02)


def test_mixed_bit_depths_land_on_one_scale():
    files = [
        encode_image(FRAMES[0]),
        encode_image(FRAMES[1] * np.uint16(257)),
        encode_tiff(FRAMES[2] / 255),
    ]
    assert_same(read_view(encode_frames(files, bytes)), FRAMES[:3])


@pytest.mark.parametrize("file_format", ["PNG", "JPEG", "TIFF", "WEBP"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_is_applied_as_pillow_does(file_format, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    data = encode_image(make_frames(1, 32, 40)[0], file_format, exif=exif)
    upright = ImageOps.exif_transpose(Image.open(io.BytesIO(data))).convert("L")
    assert_same(read_view(data), read_view([np.asarray(upright)]), 1)


@pytest.mark.parametrize("file_format", ["PNG", "TIFF", "TGA"])
def test_what_is_transparent_does_not_show(file_format):
    alpha = np.tile(np.repeat(np.uint8([0, 255]), 16), (32, 1))
    actual = read_view(encode_image(np.dstack([PHOTOS[0], alpha]), file_format), COLOR)[0]
    assert_same(actual, np.where(alpha[..., None], PHOTOS[0], 128))


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA"])
@pytest.mark.parametrize("transparent", [False, True])
def test_the_png_decoder_agrees_with_pillow(mode, transparent):
    colors = {"L": 120, "P": 52, "RGB": tuple(PHOTOS[0, 0, 0].tolist())}
    options = {"transparency": colors[mode]} if transparent and mode in colors else {}
    files = [encode_image(photo, mode=mode, **options) for photo in PHOTOS]
    general = [Image.open(io.BytesIO(data)) for data in files]
    assert_same(read_view(encode_frames(files, bytes), COLOR), read_view(general, COLOR))


@pytest.mark.parametrize("size", [(256, 256), (360, 640), (375, 500)])
@pytest.mark.parametrize(
    "view", [FrameSpec(20), FrameSpec(64), FrameSpec(16, True), FrameSpec(16, zoom=4)]
)
def test_the_jpeg_decoder_agrees_with_pillow(size, view):
    data = encode_image(
        np.asarray(Image.fromarray(LARGE[0]).resize(size[::-1])), "JPEG", quality=90
    )
    assert_close(read_view(data, view), read_view([Image.open(io.BytesIO(data))], view), 0.7)


def test_a_photo_with_a_preview_is_one_frame():
    assert read_content(encode_animation(PHOTOS[:2], "MPO")).count == 1
    stream = io.BytesIO()
    with tifffile.TiffWriter(stream) as writer:
        writer.write(FRAMES[0], metadata=None)
        writer.write(FRAMES[0, ::4, ::4], subfiletype=1, metadata=None)
    assert_same(read_view(stream.getvalue()), FRAMES[:1])


def test_a_view_is_the_mean_over_each_area_of_the_central_crop():
    expected = LARGE[:, :, 60:300].reshape(2, 24, 10, 24, 10, 3).mean(axis=(2, 4))
    assert_same(read_view(LARGE, FrameSpec(24, color=True)), expected)
    assert_same(read_view(LARGE, FrameSpec(24)), expected @ [0.299, 0.587, 0.114])


def test_the_crop_has_the_input_specs_proportions():
    expected = LARGE.reshape(2, 24, 10, 24, 15, 3).mean(axis=(2, 4))
    assert_same(
        read_view(LARGE, FrameSpec(24, True), InputSpec("images", 400, aspect=1.5)), expected
    )


def test_a_frame_too_large_for_one_strip_is_reduced_alike():
    huge = FRAMES[:1].repeat(40, axis=1).repeat(40, axis=2)
    assert_same(read_view(huge), FRAMES[:1])


def test_zoomed_patches_lie_about_the_centres_of_the_quarters():
    expected = [FRAMES[0, top : top + 8, left : left + 8] for top in (4, 20) for left in (4, 20)]
    assert_same(read_view(FRAMES, FrameSpec(8, zoom=4))[:4], np.array(expected))


def test_small_frames_are_enlarged_smoothly():
    expected = Image.fromarray(FRAMES[0].astype(np.float32)).resize((80, 80), Image.BILINEAR)
    assert_same(read_view(FRAMES[:1], FrameSpec(80))[0], np.asarray(expected))


def test_frames_may_differ_in_size():
    assert_same(read_view([FRAMES[0], FRAMES[1].repeat(3, 0).repeat(3, 1)]), FRAMES[:2])


def test_one_frame_and_identical_frames_are_sets():
    assert read_content(encode_image(FRAMES[0])).count == read_content(PHOTOS[0]).count == 1
    assert read_content(FRAMES[[0, 0, 0]]).count == 3


def test_blank_and_non_finite_frames_are_refused():
    assert "blank" in read_error(np.full((3, 50, 50, 3), [10, 99, 200], np.uint8))
    assert "Frame 2" in read_error([FRAMES[0], FRAMES[1] * np.nan])


@pytest.mark.parametrize("file_format", ["PNG", "JPEG", "TIFF", "GIF", "WEBP"])
def test_a_cut_frame_is_refused_by_name(file_format):
    data = encode_image(LARGE[0], file_format)
    assert "7.img" in read_error(encode_zip({"1.img": data, "7.img": data[: len(data) // 2]}))


def test_a_cut_stack_is_not_taken_for_a_shorter_one():
    data = encode_animation(FRAMES, "TIFF")
    assert "damaged" in read_error(data[: len(data) // 2])


def test_postscript_is_never_run(monkeypatch):
    for name in ("Popen", "check_call"):
        monkeypatch.setattr(subprocess, name, lambda *_, **__: pytest.fail("A program started."))
    read_error(make_upload_source("1.eps", encode_image(FRAMES[0], "EPS") + b"\0"))
    read_error(
        make_upload_source("1.eps", b"%!PS-Adobe-3.0\n%%BoundingBox: 0 0 9 9\n%%EndComments\n\0")
    )


def test_a_tiff_with_unnamed_axes_is_read_as_its_array_would_be():
    assert_same(read_view(encode_tiff(np.stack([FRAMES, FRAMES], axis=1))), read_view(FRAMES))


def test_an_imagej_stack_with_no_named_axes_is_not_one_frame():
    assert "time axis" in read_error(encode_tiff(FRAMES, imagej=True))


def test_matlab_counts_grey_frames_along_the_last_axis():
    frames = make_frames(6, 32, 48)
    assert_same(read_view(encode_mat(clip=np.moveaxis(frames, 0, -1))), read_view(frames))
