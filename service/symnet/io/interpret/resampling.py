"""Frames to their specs. Zooming and resampling are one product: rows @ frame @ columnsᵀ."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from symnet.data.contents import FrameSpec
from symnet.io.raw.images import DecodeRequest
from symnet.io.raw.pixels import Pixels

type Floats = NDArray[np.float32]

LUMA = np.array([[0.299], [0.587], [0.114]], np.float32)
STRIP_PIXELS = 2**20
"""A large frame is turned into floats this much at a time."""


def reduce_frames(
    frames: Pixels, specs: Sequence[FrameSpec], request: DecodeRequest
) -> list[Floats]:
    """A stack of frames (n, h, w) or (n, h, w, 3), reduced to each spec."""
    frames = _crop_frames(frames if frames.ndim == 4 else frames[..., None], request)
    count, height, width, _ = frames.shape
    step = max(1, STRIP_PIXELS // (count * width))
    totals: dict[FrameSpec, Floats] = {}
    for top in range(0, height, step):
        strip = frames[:, top : top + step].astype(np.float32, order="C")
        for spec in specs:
            part = _resample_rows(strip, spec, top, height)
            totals[spec] = totals[spec] + part if top else part
    return [
        _arrange_patches(_resample_columns(_split_planes(totals[spec], spec), spec), spec)
        for spec in specs
    ]


def _crop_frames(frames: Pixels, request: DecodeRequest) -> Pixels:
    height, width = frames.shape[1:3]
    rows, columns = request.compute_crop(height, width)
    top, left = (height - rows) // 2, (width - columns) // 2
    return frames[:, top : top + rows, left : left + columns]


def _resample_rows(strip: Floats, spec: FrameSpec, top: int, height: int) -> Floats:
    """What a strip (n, h, w, c) of frames that are `height` high adds to the output rows."""
    count, rows, width, channels = strip.shape
    if rows < height:
        weights = _make_weights(height, spec.side, spec.zoom)[:, top : top + rows]
    elif (height, 1) == (spec.side, spec.zoom):
        return strip
    else:
        weights = _make_block_weights(height, spec)
    blocks = strip.reshape(-1, weights.shape[1], width * channels)
    return np.asarray((weights @ blocks).reshape(count, -1, width, channels))


def _split_planes(frames: Floats, spec: FrameSpec) -> Floats:
    """Frames (n, h, w, c) as planes (n, c, h, w), of which a grey spec has one."""
    if frames.shape[3] == 3 and not spec.color:
        luma = _make_luma_weights(math.gcd(frames.shape[1] * frames.shape[2], 8))
        frames = (frames.reshape(-1, len(luma)) @ luma).reshape(*frames.shape[:3], 1)
    return frames.transpose(0, 3, 1, 2)


def _resample_columns(planes: Floats, spec: FrameSpec) -> Floats:
    if (planes.shape[3], 1) == (spec.side, spec.zoom):
        return planes
    weights = _make_block_weights(planes.shape[3], spec)
    return np.asarray(
        (planes.reshape(-1, weights.shape[1]) @ weights.T).reshape(*planes.shape[:3], -1)
    )


@lru_cache
def _make_luma_weights(pixel_count: int) -> Floats:
    """Makes several pixels grey in one product, because BLAS is slow with one at a time."""
    return np.kron(np.eye(pixel_count), LUMA).astype(np.float32)


def _make_block_weights(length: int, spec: FrameSpec) -> Floats:
    """The weights of one block, when they repeat along the axis: a far smaller product."""
    repeats = spec.zoom == 1 and length > spec.side and spec.side % 4 == 0
    blocks = math.gcd(length, spec.side // 4) if repeats else 1
    return _make_weights(length // blocks, spec.side // blocks, spec.zoom)


@lru_cache(maxsize=32)
def _make_weights(length: int, side: int, zoom: int) -> Floats:
    """How much of each pixel along an axis goes into each output pixel, of one or two patches.

    An output pixel is the mean over its footprint. Widening a footprint to at least one pixel
    makes the same formula interpolate linearly when the frame is smaller than the output.
    """
    step = length / zoom / side
    middles = np.array([0.5] if zoom == 1 else [0.25, 0.75]) * length
    centers = (middles[:, None] + (np.arange(side) - (side - 1) / 2) * step).reshape(-1, 1)
    radius, edges = max(step, 1) / 2, np.arange(length)
    overlap = np.minimum(centers + radius, edges + 1) - np.maximum(centers - radius, edges)
    overlap = overlap.clip(min=0)
    weights: Floats = (overlap / overlap.sum(axis=1, keepdims=True)).astype(np.float32)
    return weights


def _arrange_patches(planes: Floats, spec: FrameSpec) -> Floats:
    """Planes (n, c, h, w) in the shape that `Frames` promises."""
    count, channels = planes.shape[:2]
    across = 1 if spec.zoom == 1 else 2
    patches = planes.reshape(count, channels, across, spec.side, across, spec.side)
    patches = patches.transpose(0, 2, 4, 3, 5, 1).reshape(-1, spec.side, spec.side, channels)
    if not spec.color:
        return patches[..., 0]
    return patches if channels == 3 else patches.repeat(3, axis=3)
