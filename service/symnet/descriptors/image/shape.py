"""One row a frame: histograms of edge orientations and, for `color`, of hues."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Literal

import numpy as np

from symnet.data.contents import Content, FrameSpec, InputSpec
from symnet.descriptors.base import Descriptor
from symnet.descriptors.features import Scatter, split_chunks
from symnet.descriptors.image.frames import (
    ImageConfig,
    get_frames,
    scale_to_unit_range,
    select_signature_frames,
)
from symnet.spd import Array, normalize_length

SIDE = 64
EDGE_CELLS = 8
HUE_CELLS = 4
BINS = 8
EDGE_FEATURES = BINS * EDGE_CELLS**2
FRAMES_IN_CACHE = 21

_ANGLES = np.arange(BINS // 2) * 2 * np.pi / BINS
_DIRECTIONS = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], axis=1).astype(np.float32)
# Luma, then two orthogonal axes of the plane in which grey is zero.
_OPPONENTS = np.array(
    [[0.299, 0.587, 0.114], [0.707, -0.707, 0], [0.408, 0.408, -0.816]], dtype=np.float32
)
_MIN_FLOAT = np.finfo(np.float32).tiny


def compute_shape_rows(frames: Array) -> Array:
    return np.concatenate([compute_edges(chunk) for chunk in _normalize_chunks(frames)])


def compute_color_rows(frames: Array) -> Array:
    return np.concatenate([compute_edges_and_hues(chunk) for chunk in _normalize_chunks(frames)])


class ShapeConfig(ImageConfig):
    """`mirror` also counts each frame's mirror image."""

    name: Literal["shape"] = "shape"
    mirror: bool = False

    @property
    def ignores_mirroring(self) -> bool:
        return self.mirror


class EdgeDescriptor[Config: ImageConfig](Descriptor[Config]):
    """A descriptor whose rows start with those of `compute_edges`."""

    def compute_signature(self, content: Content) -> Array:
        """The edges in 4×4 cells, less their mean: otherwise noise is near to every frame."""
        rows = select_signature_frames(get_frames(content, self.frame_specs[0]))
        pairs = rows[:, 0:EDGE_FEATURES:2] + rows[:, 1:EDGE_FEATURES:2]
        cells = pairs.reshape(len(rows), -1, 2, EDGE_CELLS // 2)
        coarse = (cells[:, :, 0] + cells[:, :, 1]).reshape(len(rows), -1)
        return normalize_length(coarse - coarse.mean(axis=1, keepdims=True))


class ShapeDescriptor(EdgeDescriptor[ShapeConfig]):
    width = EDGE_FEATURES

    @classmethod
    def propose_configs(cls, _: InputSpec, __: Sequence[Content]) -> list[ShapeConfig]:
        return [ShapeConfig(), ShapeConfig(mirror=True)]

    @property
    def frame_specs(self) -> tuple[FrameSpec, ...]:
        return (FrameSpec(SIDE, describe=compute_shape_rows, frame_count=self.config.frames),)

    def describe(self, content: Content) -> Scatter:
        chunks = split_chunks(get_frames(content, self.frame_specs[0]), 512)
        return Scatter.from_chunks(map(_append_mirrored, chunks) if self.config.mirror else chunks)


class ColorConfig(ImageConfig):
    name: Literal["colour"] = "colour"
    selection_penalty = 0.1  # It fails on grey probes, and under other light.


class ColorDescriptor(EdgeDescriptor[ColorConfig]):
    width = EDGE_FEATURES + BINS * HUE_CELLS**2

    @classmethod
    def propose_configs(cls, _: InputSpec, __: Sequence[Content]) -> list[ColorConfig]:
        return [ColorConfig()]

    @property
    def frame_specs(self) -> tuple[FrameSpec, ...]:
        frames = self.config.frames
        return (FrameSpec(SIDE, color=True, describe=compute_color_rows, frame_count=frames),)

    def describe(self, content: Content) -> Scatter:
        return Scatter.from_chunks(split_chunks(get_frames(content, self.frame_specs[0]), 512))


def compute_edges(frames: Array) -> Array:
    """Rows (n, 512) of grey frames (n, 64, 64): 8 unsigned orientations in 8×8 cells.

    A pixel adds its gradient's length × max(cos 2Δθ, 0)³. Doubling the angle makes opposite
    gradients one edge, and cos 2θ and sin 2θ need only the gradient's products.
    """
    dx, dy = _differentiate_frames(frames, 2), _differentiate_frames(frames, 1)
    doubled = np.empty((2, *frames.shape), np.float32)
    np.multiply(dx, dy, out=doubled[1])
    doubled[1] *= 2
    dx *= dx
    dy *= dy
    np.subtract(dx, dy, out=doubled[0])
    squared = dx + dy
    doubled /= squared + _MIN_FLOAT
    return normalize_length(np.sqrt(_compute_histograms(doubled, np.sqrt(squared), EDGE_CELLS)))


def compute_edges_and_hues(frames: Array) -> Array:
    """Rows (n, 640) of RGB frames: edges, then 8 hues in 4×4 cells, weighed by saturation."""
    planes = (_OPPONENTS @ frames.reshape(-1, 3).T).reshape(3, -1, SIDE, SIDE)
    gray, chroma = planes[0], planes[1:]
    strength = np.sqrt(chroma[0] ** 2 + chroma[1] ** 2)
    hues = _compute_histograms(chroma / (strength + _MIN_FLOAT), strength, HUE_CELLS)
    brightness = np.abs(gray).sum(axis=(1, 2))[:, None] + _MIN_FLOAT
    return np.hstack([compute_edges(gray), np.sqrt(hues / brightness)])


def _normalize_chunks(frames: Array) -> Iterator[Array]:
    """A few frames at a time, each over its own peak, whatever their unit of brightness."""
    for chunk in np.array_split(frames, -(-len(frames) // FRAMES_IN_CACHE)):
        yield scale_to_unit_range(chunk, per_frame=True)


def _append_mirrored(rows: Array) -> Array:
    """Add the edges of the mirror images: the cells reversed, and each angle negated."""
    cells = rows.reshape(-1, BINS, EDGE_CELLS, EDGE_CELLS)
    return np.concatenate([rows, cells[:, -np.arange(BINS), :, ::-1].reshape(rows.shape)])


def _differentiate_frames(frames: Array, axis: int) -> Array:
    """Twice `numpy.gradient`, taken along the flat array because one long pass is faster."""
    step, flat = SIDE ** (2 - axis), frames.ravel()
    slopes = np.empty(frames.shape, np.float32)
    np.subtract(flat[2 * step :], flat[: -2 * step], out=slopes.ravel()[step:-step])
    lines, ends = frames.swapaxes(0, axis), slopes.swapaxes(0, axis)
    ends[0], ends[-1] = 2 * (lines[1] - lines[0]), 2 * (lines[-1] - lines[-2])
    return slopes


def _compute_histograms(directions: Array, strength: Array, cells: int) -> Array:
    """Sum strength × max(cos Δ, 0)³ by bin and cell, for unit vectors (2, n, side, side)."""
    cosines = (_DIRECTIONS @ directions.reshape(2, -1)).reshape(-1, *strength.shape)
    votes = np.square(cosines)
    votes *= cosines
    votes *= strength
    # Opposite bins share a cube: one takes its positive part, the other its negative.
    signed = _pool_cells(votes, cells)
    unsigned = _pool_cells(np.abs(votes, out=votes), cells)
    bins = np.maximum(np.concatenate([unsigned + signed, unsigned - signed]), 0) / 2
    rows: Array = bins.swapaxes(0, 1).reshape(len(strength), -1)
    return rows


def _pool_cells(planes: Array, cells: int) -> Array:
    weights = _make_cell_weights(cells)
    rows = planes.reshape(-1, SIDE) @ weights.T.copy()  # One long product beats many short ones.
    pooled: Array = weights @ rows.reshape(*planes.shape[:-1], cells)
    return pooled


@cache
def _make_cell_weights(cells: int) -> Array:
    """Each pixel's weight in its two nearest cells, so that a small shift is a small change."""
    positions = (np.arange(SIDE) + 0.5) * cells / SIDE - 0.5
    return np.maximum(1 - abs(positions - np.arange(cells)[:, None]), 0).astype(np.float32)
