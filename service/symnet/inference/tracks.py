"""A recording as it arrives: its recent rows or frames, prepared as the model expects them."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from symnet.data.contents import Frames, FrameSpec, InputSpec, TimeSeries
from symnet.data.filtering import BandFilter
from symnet.data.resampling import Resampler
from symnet.inference.buffer import RowBuffer
from symnet.io import select_frames
from symnet.spd import Array

MAX_CLOCK_JITTER_SECONDS = 0.5


class Position(NamedTuple):
    """A range of the input's own rows or frames. `end` is exclusive."""

    start: int
    end: int
    start_seconds: float | None
    end_seconds: float | None


class SignalTrack:
    """Rows at the model's rate and in its band. Track row k lies at input row k × `ratio`."""

    def __init__(self, input_spec: InputSpec, input_rate: float | None, priming_length: int):
        self.input_rate, self.ratio = input_rate or input_spec.rate, 1.0
        self._model_rate, self._width = input_spec.rate, input_spec.width
        self._stages: list[Resampler | BandFilter] = []
        if input_rate and input_spec.rate and input_rate != input_spec.rate:
            self.ratio = input_rate / input_spec.rate
            self._stages.append(Resampler(input_rate, input_spec.rate))
        if input_spec.band and input_spec.rate:
            self._stages.append(BandFilter(input_spec.band, input_spec.rate, priming_length))
        self._values, self._row_indices, self._times = RowBuffer(), RowBuffer(), RowBuffer()
        self._input_count, self._is_reversed = 0, False
        self.first = Position(0, 1, None, None)
        """The position of the first row, which outlasts the buffers."""

    @property
    def end(self) -> int:
        return self._values.end

    def append(self, block: TimeSeries | Frames) -> None:
        assert isinstance(block, TimeSeries)
        self._input_count += len(block.values)
        if block.row_indices is not None:
            self._row_indices.append(block.row_indices)
            self._is_reversed = block.row_indices[0] > block.row_indices[-1]
        if block.times is not None:
            self._times.append(block.times)
        if self._input_count == len(block.values):
            self.first = self.locate(0, 1)
        self._append_values(block.values, is_last=False)

    def flush(self) -> None:
        self._append_values(np.empty((0, self._width)), is_last=True)

    def cut(self, start: int, end: int, copy: bool) -> TimeSeries:
        return TimeSeries(
            np.array(self._values.get_slice(start, end), copy=copy), rate=self._model_rate
        )

    def locate(self, start: int, end: int) -> Position:
        """The input's rows, whose indices have gaps where rows were dropped, or may descend."""
        first = min(math.floor(start * self.ratio + 1e-6), self._input_count - 1)
        last = min(math.ceil(end * self.ratio - 1e-6), self._input_count) - 1
        first_row, last_row = (self._row_indices.get_item(index, index) for index in (first, last))
        rows = min(first_row, last_row), max(first_row, last_row) + 1
        if self.input_rate is None:
            return Position(*rows, None, None)
        start_seconds = self._get_seconds(first, first_row, self.input_rate)
        end_seconds = self._get_seconds(last, last_row, self.input_rate) + 1 / self.input_rate
        return Position(*rows, round(start_seconds, 6), round(end_seconds, 6))

    def discard_before(self, index: int) -> None:
        self._values.discard_before(index)
        for buffer in (self._row_indices, self._times):
            buffer.discard_before(math.floor(index * self.ratio) - 1)

    def _append_values(self, values: Array, is_last: bool) -> None:
        for stage in self._stages:
            values = stage.push(values, is_last)
        self._values.append(values)

    def _get_seconds(self, index: int, row: int, rate: float) -> float:
        """The row's number over the rate, unless a pause or lost rows set the clock apart."""
        seconds = row / rate
        clock = self._times.get_item(index, seconds)
        return (
            clock
            if self._is_reversed or abs(clock - seconds) > MAX_CLOCK_JITTER_SECONDS
            else seconds
        )


class FrameTrack:
    """Every frame, reduced and described once. A window selects from them as a set would."""

    ratio = 1.0

    def __init__(self, frame_specs: Sequence[FrameSpec], input_rate: float | None) -> None:
        self.input_rate, self.end = input_rate, 0
        self.first = self.locate(0, 1)
        self._sources = dict(zip(frame_specs, select_every_frame(frame_specs), strict=True))
        self._buffers = {source: RowBuffer() for source in self._sources.values()}

    def append(self, block: TimeSeries | Frames) -> None:
        assert isinstance(block, Frames)
        for spec, buffer in self._buffers.items():
            view = block.views[spec]  # A zoomed spec has several patches for each frame.
            buffer.append(view.reshape(block.count, -1, *view.shape[1:]))
        self.end += block.count

    def flush(self) -> None:
        """Frames pass through no stage that delays them."""

    def cut(self, start: int, end: int, copy: bool) -> Frames:
        views = {}
        for spec, source in self._sources.items():
            frames = self._buffers[source].get_slice(start, end)
            if spec.frame_count:
                frames = frames[select_frames(end - start, spec.frame_count)]
            views[spec] = frames.reshape(-1, *frames.shape[2:], copy=copy or None)
        return Frames(views, end - start, rate=self.input_rate)

    def locate(self, start: int, end: int) -> Position:
        if (rate := self.input_rate) is None:
            return Position(start, end, None, None)
        return Position(start, end, round(start / rate, 6), round(end / rate, 6))

    def discard_before(self, index: int) -> None:
        for buffer in self._buffers.values():
            buffer.discard_before(index)


type Track = SignalTrack | FrameTrack


def select_every_frame(frame_specs: Sequence[FrameSpec]) -> list[FrameSpec]:
    """The specs without their frame budgets, which apply to each window and not to the whole."""
    return [replace(spec, frame_count=None) for spec in frame_specs]
