"""TIFF files: scans, deep and float images, and microscopes' stacks with their channel axes."""

import logging
import math
import operator
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import tifffile
from tifffile import PHOTOMETRIC

from symnet.errors import UnusableInputError
from symnet.io.raw.images import DecodeRequest, ImageSource
from symnet.io.raw.pixels import (
    MAX_CHANNELS,
    ORIENTATION_TAG,
    Pixels,
    apply_orientation,
    composite_alpha,
    convert_pillow_image,
    merge_channels,
    orient_size,
    rescale_pixels,
)
from symnet.io.readers.image import open_image
from symnet.io.sources import File
from symnet.limits import Limits, ReadContext
from symnet.messages import format_name, make_decode_error, translate_decode_errors

MAX_IMAGEJ_CHANNELS = 7
"""ImageJ overlays no more. A stack whose writer named no axes has its frames called channels."""
SEGMENT_BYTES = 2**16
"""Strips and tiles are read this much at a time, and each read checks the deadline."""
MAX_SEGMENTS = 2**18
OME_PIXELS = re.compile(r"Pixels\s[^<>]*+")
OME_SIZE = re.compile(r"""Size[ZCT]\s*=\s*["']\D?(\d{1,18})""")
OME_INDEX = re.compile(r"""(?:PlaneCount|NumPlanes|IFD)\s*=\s*["']\D?(\d{1,18})""")
# These dialects make the library open adjacent files. OME has no public switch for that alone.
SINGLE_FILE: dict[str, Any] = {"_multifile": False, "is_mmstack": False, "is_ndtiff": False}

# Its warnings quote the file, and those that matter are raised here as errors.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


@dataclass(frozen=True)
class PageGroup:
    """Pages of one shape, and which of them make each frame."""

    key_page: Any
    """The page whose tags describe them all."""
    pages: Any
    frames: Pixels
    """Page indices (frames, channels)."""
    data_offset: int | None = None
    """Where the pixels start, when all pages are contiguous and only the first has tags."""


def read_tiff(file: File, read_context: ReadContext) -> ImageSource:
    with _open_tiff(file) as tiff:
        groups = _group_pages(file, tiff, read_context.limits)
        page = groups[0].key_page
        frame_count, channel_count = groups[0].frames.shape
        if tiff.is_imagej and frame_count == 1 and channel_count > MAX_IMAGEJ_CHANNELS:
            raise UnusableInputError(
                f"{format_name(file.name)} says that its {channel_count} pages are the channels of "
                "one frame. If they are frames, save it with a time axis, such as axes 'TYX'."
            )
        size = orient_size(page.imagelength, page.imagewidth, _get_orientation(page))
        count = sum(len(group.frames) for group in groups)
        memory = 4 * max(group.key_page.nbytes * group.frames.shape[1] for group in groups)
    return ImageSource(file.name, *size, count, memory, partial(_decode_tiff, file))


def _decode_tiff(file: File, request: DecodeRequest, indices: Sequence[int]) -> Iterator[Pixels]:
    file, requested = file.materialize(), set(indices)
    with _open_tiff(file) as tiff:
        groups = _group_pages(file, tiff, request.read_context.limits)
        frames = ((group, pages) for group in groups for pages in group.frames.tolist())
        for index, (group, pages) in enumerate(frames):
            if index in requested:
                planes = [_decode_page(file, tiff, group, page) for page in pages]
                yield planes[0] if len(planes) == 1 else merge_channels(np.dstack(planes))
            elif max(_get_page_end(group, page) for page in pages) > file.size:
                raise make_decode_error(file.name, "a TIFF image")


@contextmanager
def _open_tiff(file: File) -> Iterator[Any]:
    with (
        translate_decode_errors(file.name, "a TIFF image"),
        file.open() as stream,
        tifffile.TiffFile(stream, name="image.tif", **SINGLE_FILE) as tiff,
    ):
        yield tiff


def _group_pages(file: File, tiff: Any, limits: Limits) -> list[PageGroup]:
    limits.check_frames(file.name, len(tiff.pages) // 8)
    # The library takes a chain of pages that breaks off for a shorter stack.
    if any(file.slice(tiff.pages.next_page_offset, tiff.tiff.offsetsize)):
        raise make_decode_error(file.name, "a TIFF image")
    limits.check_frames(file.name, _count_declared_planes(tiff.ome_metadata or "") // 8)
    if tiff.is_imagej or tiff.is_ome or tiff.is_lsm or _has_described_axes(tiff):
        groups = [_group_series(file, series, limits) for series in tiff.series]
    else:
        limits.check_frames(file.name, len(tiff.pages))
        pages = [page.aspage() for page in tiff.pages]
        groups = [PageGroup(page, [page], np.zeros((1, 1), int)) for page in pages]
    groups = [g for g in groups if not (g.key_page.is_reduced or g.key_page.is_mask)] or groups[:1]
    for group in groups:
        page = group.key_page
        limits.check_pixels(file.name, page.imagelength * page.imagewidth)
        limits.check_pixels(file.name, page.tilelength * page.tilewidth * page.tiledepth)
        limits.check_unpacked(file.name, page.nbytes * group.frames.shape[1])
        is_empty = not page.size * page.imagelength * page.imagewidth
        # The library fills in missing strips and tiles without a read, so without a deadline.
        max_segments = min(len(page.dataoffsets), MAX_SEGMENTS)
        if is_empty or page.imagedepth > 1 or math.prod(page.chunked) > max_segments:
            raise make_decode_error(file.name, "a TIFF image")
    return groups


def _count_declared_planes(ome_xml: str) -> int:
    """The library builds a list as long as the metadata says, whatever the file holds."""
    sizes = (OME_SIZE.findall(element) for element in OME_PIXELS.findall(ome_xml))
    planes = sum(math.prod(map(int, values)) for values in sizes)
    return max([planes, *map(int, OME_INDEX.findall(ome_xml))])


def _has_described_axes(tiff: Any) -> bool:
    """Whether one description gives the pages named or several axes, as `tifffile` writes it."""
    description = tiff.pages.first.shaped_description or ""
    return bool(re.search(r'"axes"|"truncated"|"shape": \[(\d+, ){3}', description))


def _group_series(file: File, series: Any, limits: Limits) -> PageGroup:
    page_count = math.prod(series.shape) // series.keyframe.size
    limits.check_frames(file.name, page_count // 8)
    rank = next(n for n in range(series.ndim + 1) if math.prod(series.shape[:n]) == page_count)
    channel_axes = [axis for axis in range(rank) if series.axes[axis] in "CS"]
    if series.axes == "QQYX" and series.shape[1] <= MAX_CHANNELS:  # Unnamed, as (n, c, h, w).
        channel_axes = [1]
    channel_count = math.prod(series.shape[axis] for axis in channel_axes)
    indices = np.arange(page_count).reshape(series.shape[:rank])
    indices = np.moveaxis(indices, channel_axes, range(-len(channel_axes), 0))
    data_offset = series.dataoffset if series.is_truncated else None
    return PageGroup(series.keyframe, series, indices.reshape(-1, channel_count), data_offset)


def _get_page_end(group: PageGroup, index: int) -> int:
    if group.data_offset is not None:
        return int(group.data_offset + (index + 1) * group.key_page.nbytes)
    page = group.pages[index]
    return int(max(map(operator.add, page.dataoffsets, page.databytecounts, strict=True)))


def _decode_page(file: File, tiff: Any, group: PageGroup, index: int) -> Pixels:
    page = group.key_page
    if group.data_offset is not None:
        data = file.slice(group.data_offset + index * page.nbytes, page.nbytes)
        pixels = np.frombuffer(data, page.dtype.newbyteorder(tiff.byteorder)).reshape(page.shape)
    elif page.photometric in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB) or page.bitspersample > 8:
        pixels = group.pages[index].asarray(maxworkers=1, buffersize=SEGMENT_BYTES)
    else:
        with open_image(file) as image:
            image.seek(group.pages[index].index)
            return convert_pillow_image(image)
    if page.axes.startswith("S"):
        pixels = np.moveaxis(pixels, 0, -1)
    return apply_orientation(_convert_colors(pixels, page), _get_orientation(page))


def _convert_colors(pixels: Pixels, page: Any) -> Pixels:
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        pixels = ~pixels if pixels.dtype.kind == "u" else pixels.max() - pixels
    if page.photometric == PHOTOMETRIC.SEPARATED and pixels.ndim == 3 and pixels.shape[2] > 3:
        full_scale = 2**page.bitspersample - 1 if pixels.dtype.kind == "u" else 1
        remaining = 1 - pixels[..., :4] / np.float32(full_scale)
        return rescale_pixels(65535 * remaining[..., :3] * remaining[..., 3:], 65535)
    if pixels.ndim == 2 or (pixels.shape[2] in (2, 4) and any(page.extrasamples)):
        return composite_alpha(pixels)
    return merge_channels(pixels[..., :3] if page.photometric == PHOTOMETRIC.RGB else pixels)


def _get_orientation(page: Any) -> int:
    return int(page.tags.valueof(ORIENTATION_TAG, 1))
