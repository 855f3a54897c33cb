"""What the image descriptors share: a frame budget, and access to a set's reduced frames."""

from typing import ClassVar

import numpy as np

from symnet.config import Count
from symnet.data.contents import Content, Frames, FrameSpec
from symnet.descriptors.base import SIGNATURE_FRAMES, DescriptorConfig
from symnet.spd import Array

_MIN_FLOAT = np.finfo(np.float32).tiny


class ImageConfig(DescriptorConfig):
    """`frames` is the frame budget: only that many evenly spaced frames are decoded."""

    frames: Count | None = None
    input_kinds = ("images",)
    tunes_frames: ClassVar[bool] = True
    """Whether the search may lower `frames` after it has chosen this config."""


def get_frames(content: Content, spec: FrameSpec, max_count: int | None = None) -> Array:
    """The frames that were reduced by `spec`: all, or `max_count` evenly spaced ones."""
    assert isinstance(content, Frames)
    frames = content.views[spec]
    if max_count is None or len(frames) <= max_count:
        return frames
    return frames[np.linspace(0, len(frames) - 1, max_count).astype(int)]


def select_signature_frames(frames: Array) -> Array:
    """`SIGNATURE_FRAMES` evenly spaced items. Those of a short set are repeated."""
    return frames[(2 * np.arange(SIGNATURE_FRAMES) + 1) * len(frames) // (2 * SIGNATURE_FRAMES)]


def scale_to_unit_range(frames: Array, per_frame: bool = False) -> Array:
    """Frames as float32 over their largest magnitude, whatever their unit of brightness."""
    axes = tuple(range(per_frame, frames.ndim))
    peaks = np.maximum(frames.max(axes, keepdims=True), -frames.min(axes, keepdims=True))
    return np.asarray(np.divide(frames, np.maximum(peaks, _MIN_FLOAT), dtype=np.float32))
