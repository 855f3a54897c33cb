"""What happened when in a long recording or video: its windows, and their smoothed segments."""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import batched, chain
from typing import NotRequired, TypedDict

import numpy as np
from threadpoolctl import threadpool_limits

from symnet.data.windowing import Length, WindowOptions
from symnet.errors import LimitError, Parameter, SymNetError, UnusableInputError
from symnet.inference.envelope import SignalTrace
from symnet.inference.scoring import Interval, ScoredWindows, batch_windows, score_windows
from symnet.inference.segments import make_segments
from symnet.inference.shots import THUMBNAIL_SPEC, ShotDetector
from symnet.inference.sliding import SlidingWindow, Window, get_window_and_step
from symnet.inference.summary import RecordingSummary
from symnet.inference.tracks import select_every_frame
from symnet.io import Source
from symnet.io.interpret.recordings import iter_blocks
from symnet.io.threads import map_threaded
from symnet.limits import DEFAULT_CONTEXT, ReadContext
from symnet.messages import format_count, format_name
from symnet.model import Model
from symnet.model.result import ModelIdentity
from symnet.parallel import map_parallel


class Timeline(TypedDict):
    """`frames` counts the input's rows or frames, and `rate` is how many of them make a second."""

    windows: list[Interval]
    segments: list[Interval]
    warnings: list[str]
    model: ModelIdentity
    frames: int
    rate: float | None
    trace: NotRequired[SignalTrace | None]


def compute_timelines(
    model: Model, sources: Sequence[Source], window: Length | None, step: Length | None
) -> Iterator[Timeline | SymNetError]:
    """A timeline or an error for each source, in order, on all cores or on a cluster."""
    context = ReadContext(threads=max((os.process_cpu_count() or 1) // len(sources), 1))
    work = partial(compute_timeline, model, read_context=context, window=window, step=step)
    with threadpool_limits(1):  # Each thread has a batch of windows to itself.
        yield from map_parallel(work, sources)


def compute_timeline(
    model: Model,
    source: Source,
    read_context: ReadContext = DEFAULT_CONTEXT,
    window: Length | None = None,
    step: Length | None = None,
    trace: bool = False,
) -> Timeline:
    """Read a recording block by block. `window` and `step` override those of the model."""
    input_spec = WindowOptions(window=window, step=step).apply(model.input_spec)
    frame_specs = model.pipeline.encoder.frame_specs
    get_window_and_step(input_spec)  # Fails before anything is read.
    read_specs = [*select_every_frame(frame_specs), THUMBNAIL_SPEC]
    with closing(iter_blocks(source, input_spec, read_specs, read_context)) as reader:
        first = next(reader)
        sliding = SlidingWindow(input_spec, first.content.rate, frame_specs)
        summary = RecordingSummary(input_spec, source.name, trace)
        blocks = map(summary.add_block, chain([first], reader))
        shots = ShotDetector(sliding) if input_spec.kind == "images" else None
        if first.events is None:
            sliding.cover_recording()
        windows = sliding.cut_recording(shots.scan_blocks(blocks) if shots else blocks)
        all_scored, regular_indices = _score_all(model, windows, source.name, read_context)
    scored, track = all_scored.select(regular_indices), sliding.track
    if first.events is not None:
        segments = list(scored.intervals)  # Epochs are independent trials.
    elif not scored.intervals:
        length = format_count(summary.row_count, "frame" if shots else "row")
        raise UnusableInputError(
            f"{format_name(source.name)} has {length}, fewer than the "
            f"{round(sliding.length * track.ratio):,} of one window. Classify it as a set."
        )
    elif shots:
        segments = shots.make_segments(all_scored, model.classes)
    else:
        segments = make_segments(scored, model.classes, sliding, track.first, track.end)
    timeline: Timeline = {
        "windows": scored.intervals,
        "segments": segments,
        "warnings": summary.list_warnings(sliding.track, scored),
        "model": {"name": model.name, "version": model.version},
        "frames": summary.row_count,
        "rate": sliding.track.input_rate,
    }
    if trace:
        timeline["trace"] = summary.make_trace()
    return timeline


def _score_all(
    model: Model, windows: Iterator[Window], name: str, read_context: ReadContext
) -> tuple[ScoredWindows, list[int]]:
    """All windows, and the indices of those that are not there only to stand for a shot."""
    intervals, scores, messages = list[Interval](), [np.empty((0, len(model.classes)))], []
    regular_indices, thread_count = list[int](), read_context.thread_count
    for batches in batched(batch_windows(windows), thread_count, strict=False):
        read_context.check()
        if len(intervals) + sum(map(len, batches)) > (limit := read_context.limits.files):
            raise LimitError(
                t"{format_name(name)} has more windows than the limit of {limit:,} (five times "
                t"SYMNET_MAX_FRAMES). Pass a larger {Parameter('step')}, or raise the limit."
            )
        numbered = enumerate(chain.from_iterable(batches), len(intervals))
        regular_indices += (index for index, window in numbered if not window.is_extra)
        for scored in map_threaded(partial(score_windows, model), batches, thread_count):
            intervals += scored.intervals
            scores.append(scored.scores)
            messages += scored.messages
    return ScoredWindows(intervals, np.concatenate(scores), messages), regular_indices
