"""A set reduced to a few short vectors that survive rounding, rescaling and re-encoding."""

from typing import NamedTuple

import numpy as np

from symnet.data.contents import PLAIN_SIDE, Content, Frames, FrameSpec, Matrix
from symnet.spd import Array

FRAME_SPEC = FrameSpec(PLAIN_SIDE)
SKETCH_WIDTH = 64
MATRIX_GAIN = 3
"""Distances between matrices count this many times: a covariance averages out its set's noise."""
SIGNS = np.random.default_rng(0).choice(np.array([-1, 1], np.int8), 2**16 + 1)
MIN_SHINGLE_ROWS, MIN_SHINGLE_VALUES = 6, 24
SHINGLES_PER_RECORDING = 16
MAX_SHINGLES_PER_SET = 48


class Fingerprint(NamedTuple):
    """Sketches (count, SKETCH_WIDTH) of vectors of unit length. Each field may have none."""

    whole: Array
    """The whole set, with one gain for all channels."""
    standardized: Array
    """The whole set, with a gain for each channel."""
    oriented: Array
    """The whole set of frames, turned so that it equals its mirror image's."""
    shingles: Array
    """Frames or short runs of rows, chosen by content so that overlapping sets choose alike."""
    min_shared_count: int = 1
    """How many shingles make an overlap. Independent clips can share a frame or two."""


def compute_fingerprint(content: Content, typical_length: int | None) -> Fingerprint:
    """`typical_length`, in rows, sets the size of shingles. Recordings have none without it."""
    empty = np.empty((0, SKETCH_WIDTH), np.float32)
    if isinstance(content, Matrix):
        whole = MATRIX_GAIN * _sketch_rows(content.values.reshape(1, -1))
        return Fingerprint(whole, empty, empty, empty)
    if isinstance(content, Frames):
        frames = content.views[FRAME_SPEC].reshape(-1, PLAIN_SIDE**2).astype(float)
        changes = _center_values(frames, axis=0)
        whole = _sketch_rows(changes.reshape(1, -1))
        centered = changes if len(frames) > 1 else _center_values(frames, axis=1)
        oriented = _sketch_rows(_orient_frames(centered).reshape(1, -1))
        shingles = _sketch_rows(_select_frames(frames))
        min_shared_count = min(len(shingles), 2 + len(shingles) // 16)
        return Fingerprint(whole, empty, oriented, shingles, min_shared_count)
    values = content.values
    # Two centred rows would keep only the signs of their differences.
    centered = _center_values(values, axis=0) if len(values) > 2 else values
    return Fingerprint(
        _sketch_rows(centered.reshape(1, -1)),
        _sketch_rows(_scale_channels(centered).reshape(1, -1)),
        empty,
        _sketch_rows(_select_shingles(values, typical_length)) if typical_length else empty,
    )


def _orient_frames(centered: Array) -> Array:
    """The frames, mirrored if the largest horizontal moment of any row is negative."""
    rows = centered.reshape(-1, PLAIN_SIDE)
    moments = rows @ np.linspace(-1, 1, PLAIN_SIDE)
    return rows[:, ::-1] if moments[abs(moments).argmax()] < 0 else rows


def _select_frames(frames: Array) -> Array:
    """Centred frames, without immediate repeats. Of many, those after the largest changes."""
    changes = np.concatenate([[np.inf], np.square(np.diff(frames, axis=0)).sum(axis=1)])
    indices = _find_block_peaks(changes, -(-len(frames) // MAX_SHINGLES_PER_SET))
    return _center_values(frames[indices[changes[indices] > 0]], axis=1)


def _select_shingles(values: Array, typical_length: int) -> Array:
    """Standardised runs of rows that start at the largest steps, flattened."""
    spacing = typical_length // SHINGLES_PER_RECORDING
    length = max(spacing, MIN_SHINGLE_ROWS, -(-MIN_SHINGLE_VALUES // values.shape[1]))
    if len(values) <= length:
        return np.empty((0, MIN_SHINGLE_VALUES))
    steps = np.diff(values[: len(values) - length + 2], axis=0)
    block_size = max(spacing, -(-len(steps) // MAX_SHINGLES_PER_SET))
    # Under the logarithm, a channel's gain hardly moves the peaks.
    starts = _find_block_peaks(
        np.log1p(np.square(10 * _scale_channels(steps))).sum(axis=1), block_size
    )
    shingles = _center_values(values[starts[:, None] + np.arange(length)], axis=1)
    # Unrelated recordings share steps, spikes and ramps, so a shingle must curve in most rows.
    curvatures = abs(np.diff(shingles, 2, axis=1)).max(axis=2)
    curved_counts = (curvatures > 1e-4 * abs(shingles).max(axis=(1, 2))[:, None]).sum(axis=1)
    is_curved = 2 * curved_counts > length
    return _scale_channels(shingles[is_curved]).reshape(-1, length * values.shape[1])


def _find_block_peaks(scores: Array, block_size: int) -> Array:
    """The index of the highest of the non-negative `scores` in each block."""
    blocks = np.pad(scores, (0, -len(scores) % block_size)).reshape(-1, block_size)
    return np.asarray(blocks.argmax(axis=1) + block_size * np.arange(len(blocks)))


def _center_values(values: Array, axis: int) -> Array:
    """Measured from the first value, equal values cancel exactly and leave no rounding noise."""
    shifted = values - values.take([0], axis=axis)
    return np.asarray(shifted - shifted.mean(axis=axis, keepdims=True))


def _scale_channels(values: Array) -> Array:
    """Each channel of (..., rows, channels) over its root mean square, unless that is zero."""
    scales = np.sqrt(np.square(values).mean(axis=-2, keepdims=True))
    return np.asarray(values / np.where(scales > 0, scales, 1))


def _sketch_rows(rows: Array) -> Array:
    """The count sketch of each non-zero row at unit length, which nearly preserves distances."""
    norms = np.linalg.norm(rows, axis=1)
    kept = (norms > 0) & (rows.shape[1] > 2)
    signed = np.zeros((kept.sum(), -(-rows.shape[1] // SKETCH_WIDTH), SKETCH_WIDTH), np.float32)
    flat = signed.reshape(len(signed), signed.shape[1] * SKETCH_WIDTH)
    flat[:, : rows.shape[1]] = rows[kept] / norms[kept, None] * np.resize(SIGNS, rows.shape[1])
    return np.asarray(signed.sum(axis=1))
