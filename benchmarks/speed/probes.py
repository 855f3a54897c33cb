"""Inputs of each kind and size, as the bytes that a client would send."""

import io
import zipfile
from collections.abc import Iterable
from itertools import cycle, islice

import av
import numpy as np
from PIL import Image

from benchmarks.data import DATA_DIRECTORY
from symnet.spd import Array

type Size = tuple[int, int]


def read_published_frames() -> list[bytes]:
    """One ETH-80 set as it was published: 41 PNG files of 256×256."""
    with zipfile.ZipFile(DATA_DIRECTORY / "eth80-full-size/cow09.zip") as archive:
        names = [n for n in archive.namelist() if n.endswith(".png") and "maps/" not in n]
        return [archive.read(name) for name in names]


def make_images(size: Size) -> list[Image.Image]:
    originals = (Image.open(io.BytesIO(content)) for content in read_published_frames())
    return [image.convert("RGB").resize(size) for image in originals]


def encode_image(image: Image.Image, image_format: str) -> bytes:
    image.save(buffer := io.BytesIO(), image_format, quality=90)
    return buffer.getvalue()


def encode_zip(files: Iterable[bytes], suffix: str) -> bytes:
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for index, content in enumerate(files):
            archive.writestr(f"{index}.{suffix}", content)
    return buffer.getvalue()


def make_frame_zip(image_format: str, size: Size, frame_count: int = 41) -> bytes:
    files = [encode_image(image, image_format) for image in make_images(size)]
    return encode_zip(islice(cycle(files), frame_count), image_format)


def make_video(size: Size, frame_count: int) -> bytes:
    with av.open(buffer := io.BytesIO(), "w", "mp4") as container:
        stream = container.add_stream("h264", 30, {"preset": "veryfast"})
        stream.cctx.width, stream.cctx.height = size
        for image in islice(cycle(make_images(size)), frame_count):
            container.mux(stream.encode(av.VideoFrame.from_image(image)))
        container.mux(stream.encode())
    return buffer.getvalue()


def encode_table(rows: Array) -> bytes:
    np.savetxt(buffer := io.BytesIO(), rows, "%.9g", ",")
    return buffer.getvalue()


def encode_set(name: str, item: object) -> tuple[str, bytes]:
    """A file name and content for a research set: a zip of PNG files, a CSV, or its own file."""
    if not isinstance(item, np.ndarray):
        return item.name, item.read()
    if item.ndim == 2:
        return f"{name}.csv", encode_table(item)
    files = (encode_image(Image.fromarray(frame), "png") for frame in item)
    return f"{name}.zip", encode_zip(files, "png")
