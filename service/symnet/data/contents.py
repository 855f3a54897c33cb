"""What reading asks for (frame and input specs) and what it returns (frames, tables, matrices)."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Kind = Literal["images", "tables", "audio", "matrices"]
Role = Literal["set", "matrix"]
Layout = Literal["time-first", "channels-first"]

PLAIN_SIDE = 20
"""The covariance of images is that of grey frames reduced to this many pixels a side."""


@dataclass(frozen=True)
class FrameSpec:
    """One reduction of a frame: `side` × `side` pixels, grey or RGB.

    With `zoom` 1 it shows the whole frame. Otherwise it is four patches, each 1/`zoom` of the
    frame wide and high, about the centres of the frame's quarters. `describe` turns such frames
    into a row each, which is then all that is kept. It must not depend on their unit.
    """

    side: int
    color: bool = False
    zoom: int = 1
    describe: Callable[[NDArray[np.float32]], NDArray[np.float32]] | None = None
    frame_count: int | None = None
    """Only this many evenly spaced frames, in order. Frames that no spec needs are not decoded."""
    batch_size: int | None = None
    """For a slow `describe`: the frames in one call. The calls share the read's threads."""


@dataclass(frozen=True)
class InputSpec:
    """What a model accepts, as learned from its training data."""

    kind: Kind
    width: int
    """The size of the plain covariance: a table's channels, or 400 for images."""
    columns: tuple[str, ...] | None = None
    """The channels' names, when the training files named them."""
    aspect: float = 1.0
    """Width over height, of a typical training frame."""
    resolution: int = 0
    """The shorter side of a typical training frame, in pixels."""
    layout: Layout = "time-first"
    """Whether the training recordings had a row for each time step, or for each channel."""
    picks: tuple[int, ...] | None = None
    """Where the channels stood among the training files' columns, if their content cannot tell."""
    span: int = 0
    """How many columns those files had."""
    rate: float | None = None
    """The sampling rate in Hz, to which recordings that state another are resampled."""
    length: int = 0
    """The rows or frames of a typical training set, or 0 if that is unknown."""
    min_length: int = 0
    """Those of a short one."""
    step: int = 0
    """The distance between windows of `length`, or 0 if the training sets were already cut."""
    annotation_column: str | None = None
    """The label or event column of the training recordings."""
    epoch_start: int | None = None
    """Where a window starts relative to its event. None unless that column holds events."""
    band: tuple[float, float | None] | None = None
    """Recordings are filtered to these frequencies in Hz. A high of None is open."""
    fit: Literal["crop", "stretch"] = "crop"
    """Whether a frame is cropped to `aspect` about its centre or reduced whole."""


@dataclass(frozen=True)
class SkippedEntry:
    """A part of an input that was left out."""

    name: str
    reason: str


@dataclass(frozen=True)
class Frames:
    """A set of images, reduced to each frame spec that was requested.

    A view is (n, side, side) or (n, side, side, 3), with 4n patches when zoomed. It is float32,
    with white at 255 whatever the bit depth was. A described view is (n, features). n is the
    lesser of `count` and the spec's `frame_count`.
    """

    views: Mapping[FrameSpec, NDArray[np.float32]]
    count: int
    skipped: tuple[SkippedEntry, ...] = ()
    warnings: tuple[str, ...] = ()
    rate: float | None = None
    """Frames a second, where the file states it."""


@dataclass(frozen=True)
class TimeSeries:
    """A recording (steps, channels): finite, with the model's channels in the model's order."""

    values: NDArray[np.float64]
    skipped: tuple[SkippedEntry, ...] = ()
    warnings: tuple[str, ...] = ()
    rate: float | None = None
    """In Hz. It is exactly the model's if the two agree within the uncertainty of its estimate."""
    row_indices: NDArray[np.intp] | None = None
    """Each row's index among the input's data rows, if any were dropped or reordered."""
    times: NDArray[np.float64] | None = None
    """Each row's time in seconds from any origin, for a block of a table with a time column."""


@dataclass(frozen=True)
class Matrix:
    """A covariance (width, width): finite, symmetric, and positive semidefinite up to rounding."""

    values: NDArray[np.float64]
    skipped: tuple[SkippedEntry, ...] = ()
    warnings: tuple[str, ...] = ()


Content = Frames | TimeSeries | Matrix
