"""Small files of every kind, made as people's programs make them."""

import io
import tarfile
import zipfile

import av
import numpy as np
import openpyxl
import pytest
import scipy.io
import tifffile
from PIL import Image
from scipy.ndimage import gaussian_filter

from symnet.data.contents import FrameSpec, InputSpec
from symnet.errors import SymNetError
from symnet.io import Source, read_set
from symnet.io.sources import make_array_source, make_upload_source
from symnet.limits import Limits, ReadContext

IMAGES = InputSpec("images", 400)
TABLES = InputSpec("tables", 4)
MATRICES = InputSpec("matrices", 4)
SIDE = 32
GRAY = FrameSpec(SIDE)


def make_frames(count=12, height=SIDE, width=SIDE, color=False, seed=0):
    """Smooth, distinct frames that span the 8-bit range."""
    noise = np.random.default_rng(seed).normal(size=(count, height, width, 3 if color else 1))
    smooth = gaussian_filter(noise, (0, height / 12, width / 12, 0), mode="wrap")
    frames = ((smooth - smooth.min()) / np.ptp(smooth) * 255).round().astype(np.uint8)
    return frames if color else frames[..., 0]


def make_recording(steps=20, channels=4, seed=0):
    return np.random.default_rng(seed).normal(size=(steps, channels)).round(5)


def make_covariance(size=4, steps=50, seed=0):
    return np.cov(make_recording(steps, size, seed).T)


FRAMES, RECORDING, COVARIANCE = make_frames(), make_recording(), make_covariance()


def write_bytes(write, *args, **options):
    stream = io.BytesIO()
    write(stream, *args, **options)
    return stream.getvalue()


def encode_image(pixels, image_format="PNG", mode=None, **options):
    pillow_image = Image.fromarray(pixels)
    return write_bytes(
        (pillow_image.convert(mode) if mode else pillow_image).save, image_format, **options
    )


def encode_animation(frames, image_format, **options):
    first, *rest = map(Image.fromarray, frames)
    return write_bytes(first.save, image_format, save_all=True, append_images=rest, **options)


def encode_tiff(array, **options):
    return write_bytes(tifffile.imwrite, array, **options)


def encode_npy(array):
    return write_bytes(np.save, array)


def encode_mat(compressed=False, **variables):
    return write_bytes(scipy.io.savemat, variables, do_compression=compressed)


def encode_workbook(*sheets, hidden=None):
    book = openpyxl.Workbook()
    for number, rows in enumerate(sheets):
        sheet = book.create_sheet()
        sheet.sheet_state = "hidden" if number == hidden else "visible"
        for row in rows:
            sheet.append(row)
    return write_bytes(book.save)


def encode_pngs(frames=FRAMES, directory=""):
    return {
        f"{directory}{number}.png": encode_image(frame) for number, frame in enumerate(frames, 1)
    }


def encode_zip(files, method=zipfile.ZIP_DEFLATED):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", method) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return stream.getvalue()


def encode_tar(files, compression=""):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode=f"w:{compression}") as archive:
        for name, data in files.items():
            info = tarfile.TarInfo(name)
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    return stream.getvalue()


def encode_video(frames=FRAMES, container="mp4", codec="libx264", pixels="yuv420p", prepare=None):
    stream = io.BytesIO()
    with av.open(stream, "w", format=container) as output:
        track = output.add_stream(codec, rate=25)
        track.cctx.height, track.cctx.width = frames.shape[1:3]
        track.cctx.pix_fmt = pixels
        track.cctx.bit_rate = 2_000_000
        if prepare:
            prepare(track)
        for frame in frames:
            pixel_format = "gray" if frame.ndim == 2 else "rgb24"
            output.mux(
                track.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(frame), pixel_format))
            )
        output.mux(track.encode())
    return stream.getvalue()


def format_table(rows, delimiter=",", header=None):
    lines = [header] if header else []
    return "\n".join([*lines, *(delimiter.join(map(str, row)) for row in rows)]) + "\n"


def write_tree(root, files):
    for name, data in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(data.encode() if isinstance(data, str) else data)
    return root


def make_source(data):
    if isinstance(data, Source):
        return data
    if isinstance(data, str | bytes):
        return make_upload_source("upload", data.encode() if isinstance(data, str) else data)
    return make_array_source(data)


def read_content(data, input_spec=IMAGES, role=None, views=(GRAY,), **limits):
    return read_set(
        make_source(data), input_spec, views, role, ReadContext(Limits(**limits), threads=2)
    )


def read_view(data, view=GRAY, input_spec=IMAGES):
    return read_content(data, input_spec, views=[view]).views[view]


def read_error(data, input_spec=IMAGES, role=None, kind=SymNetError, **limits):
    with pytest.raises(kind) as caught:
        read_content(data, input_spec, role, **limits)
    return str(caught.value)


def assert_same(actual, expected, tolerance=1e-3):
    assert actual.shape == expected.shape
    assert abs(actual - expected.astype(float)).max() <= tolerance


def assert_close(actual, expected, tolerance=2):
    assert actual.shape == expected.shape
    assert abs(actual - expected.astype(float)).mean() <= tolerance
