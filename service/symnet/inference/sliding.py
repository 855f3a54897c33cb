"""The sliding window of training, timelines and streams: blocks of any size in, windows out."""

import heapq
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from symnet.data.contents import Frames, FrameSpec, InputSpec, TimeSeries
from symnet.data.windowing import Annotation, get_step
from symnet.errors import Parameter, UnusableInputError
from symnet.inference.tracks import FrameTrack, Position, SignalTrack, Track
from symnet.io.interpret.recordings import Block


class Window(NamedTuple):
    """A part of a recording as a set. `label` is the text of the annotation that it came from."""

    position: Position
    content: TimeSeries | Frames
    label: str
    is_extra: bool
    """Whether it came from `cover_range`, and is neither an epoch nor a step of the window."""


@dataclass
class _Span:
    """Rows of the track inside which windows are cut. `start` is that of the next window."""

    start: int
    end: float
    length: int
    label: str = ""
    is_extra: bool = False

    def __lt__(self, other: _Span) -> bool:
        return self.start + self.length < other.start + other.length


class SlidingWindow:
    """Cuts windows inside spans: the whole recording, runs of one label, or events' epochs.

    It retains only the rows that a future window can contain.
    """

    def __init__(
        self, input_spec: InputSpec, input_rate: float | None, frame_specs: Sequence[FrameSpec] = ()
    ) -> None:
        self.length, self.step = get_window_and_step(input_spec)
        self.track: Track
        if input_spec.kind != "images":
            self.track = SignalTrack(input_spec, input_rate, self.length)
        else:
            self.track = FrameTrack(frame_specs, input_rate)
            if input_rate and input_spec.rate:  # A window keeps its duration.
                self.length = max(round(self.length * input_rate / input_spec.rate), 1)
                self.step = max(round(self.step * input_rate / input_spec.rate), 1)
        self._epoch_start = input_spec.epoch_start or 0
        self.history = 1 - min(self._epoch_start, 0)
        """The rows that are kept for windows not yet covered, such as an epoch before its event."""
        self._spans: list[_Span] = []

    def cover_recording(self) -> None:
        self._add_span(_Span(0, math.inf, self.length))

    def cover_run(self, run: Annotation) -> None:
        """Cut windows inside a run of input rows. Call it before those rows are pushed."""
        start, end = run.start / self.track.ratio, run.end / self.track.ratio
        self._add_span(_Span(math.ceil(start), math.floor(end), self.length, run.text))

    def cover_epoch(self, event: Annotation) -> None:
        """Cut the epoch of an event. Call it before the event's row is pushed."""
        start = round(event.start / self.track.ratio) + self._epoch_start
        self._add_span(_Span(start, start + self.length, self.length, event.text))

    def cover_range(self, start: int, end: int) -> None:
        """Cut one window of the track, from no more than `history` rows before the track's end."""
        self._add_span(_Span(start, end, end - start, is_extra=True))

    def push(self, block: TimeSeries | Frames) -> Iterator[Window]:
        """The windows that `block` completes, in order. Exhaust them before the next call."""
        self.track.append(block)
        return self._cut_windows()

    def cut_recording(self, blocks: Iterable[Block]) -> Iterator[Window]:
        """The windows of a recording that ends after `blocks`, with the epochs of their events."""
        for block in blocks:
            for event in block.events or ():
                self.cover_epoch(event)
            yield from self.push(block.content)
        self.track.flush()
        yield from self._cut_windows()

    def _add_span(self, span: _Span) -> None:
        if 0 <= span.start <= span.end - span.length:
            heapq.heappush(self._spans, span)

    def _cut_windows(self) -> Iterator[Window]:
        while self._spans and self._spans[0].start + self._spans[0].length <= self.track.end:
            span = heapq.heappop(self._spans)
            start, end = span.start, span.start + span.length
            # Views of sparse windows would keep all the rows between them in memory.
            content = self.track.cut(start, end, copy=span.end == end or self.step > span.length)
            yield Window(self.track.locate(start, end), content, span.label, span.is_extra)
            span.start += self.step
            self._add_span(span)
        starts = [self.track.end - self.history, *(span.start for span in self._spans[:1])]
        self.track.discard_before(min(starts))


def get_window_and_step(input_spec: InputSpec) -> tuple[int, int]:
    """In rows or frames at the model's rate."""
    if not input_spec.length:
        raise UnusableInputError(
            t"The model stores no typical set length, because it was trained on matrices or by an "
            t"earlier release. Pass {Parameter('window')}."
        )
    return input_spec.length, get_step(input_spec)
