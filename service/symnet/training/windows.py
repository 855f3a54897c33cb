"""Cutting continuous recordings into labelled windows, and grouping them for cross-validation."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice, zip_longest
from statistics import median_low
from typing import NamedTuple

import numpy as np

from symnet.data.contents import Frames, InputSpec, TimeSeries
from symnet.data.duplicates.detection import find_links
from symnet.data.duplicates.fingerprints import SHINGLES_PER_RECORDING, compute_fingerprint
from symnet.data.duplicates.grouping import assign_blocks
from symnet.data.windowing import Annotation
from symnet.errors import Parameter, UnusableInputError
from symnet.inference.sliding import SlidingWindow, Window
from symnet.io import Entry
from symnet.io.datasets.entries import normalize_text
from symnet.io.interpret.recordings import Block
from symnet.io.sources import DecodedSet
from symnet.limits import Limits
from symnet.messages import format_list
from symnet.spd import Array

MIN_CONSTANT_ROWS = 8


class LabeledSeries(NamedTuple):
    """A recording at its own rate. Its `annotations` count its time steps."""

    entry: Entry
    series: TimeSeries
    annotations: list[Annotation]


def cut_windows(
    recordings: Sequence[LabeledSeries],
    input_spec: InputSpec,
    limits: Limits,
    may_use_blocks: bool = True,
) -> list[Entry]:
    """The recordings' epochs, or their windows that lie inside a run of one label.

    Each recording is a group. Where that would leave most classes untested, groups are blocks
    of time, and the windows that would share samples with two blocks are omitted.
    """
    window_lists = [_cut_recording(recording, input_spec, limits) for recording in recordings]
    limits.check_sets("The data", sum(map(len, window_lists)))
    groups = [recording.entry.group or recording.entry.name for recording in recordings]
    pairs = {(w.label, group) for ws, group in zip(window_lists, groups, strict=True) for w in ws}
    group_counts = Counter(label for label, _ in pairs).values()
    tested_count = sum(count > 1 for count in group_counts)
    uses_blocks = may_use_blocks and tested_count < max(2, len(group_counts) / 2)
    entries = []
    for recording, windows, group in zip(recordings, window_lists, groups, strict=True):
        window_groups = _assign_blocks(windows) if uses_blocks else [group] * len(windows)
        entries += _make_entries(recording, windows, window_groups)
    return entries


def link_windows(
    recordings: Sequence[LabeledSeries], windows: Sequence[Entry], input_spec: InputSpec
) -> Array:
    """Pairs of indices (pairs, 2) that connect all the windows of recordings that overlap."""
    typical_length = median_low(len(each.series.values) for each in recordings)
    length = min(typical_length, SHINGLES_PER_RECORDING * input_spec.length)
    fingerprints = [compute_fingerprint(each.series, length) for each in recordings]
    targets = np.unique([each.entry.label for each in recordings], return_inverse=True)[1]
    indices = defaultdict(list)
    for index, window in enumerate(windows):
        indices[window.source.name].append(index)
    pairs = list[tuple[int, int]]()
    for link in find_links(fingerprints, targets).overlaps:
        first, second = (indices[recordings[index].entry.source.name] for index in link)
        if first and second:
            pairs += zip_longest(first, second, fillvalue=min(first, second, key=len)[-1])
    return np.sort(np.array(pairs, int).reshape(-1, 2), axis=1)


def refuse_label_channels(recordings: Sequence[LabeledSeries], input_spec: InputSpec) -> None:
    """Refuse a channel that is constant within each run or epoch, but not across them.

    It is another form of the label, or a trial's or a subject's number. A model would learn it.
    """
    parts = []
    for _, series, annotations in recordings:
        for start, end, _ in annotations:
            if input_spec.epoch_start is not None:
                end = start + input_spec.epoch_start + input_spec.length
                start += max(input_spec.epoch_start, 1)
            if len(part := series.values[start:end]) >= MIN_CONSTANT_ROWS:
                parts.append((part.min(axis=0), part.max(axis=0)))
    lows, highs = np.reshape(parts, (-1, 2, input_spec.width)).swapaxes(0, 1)
    is_constant = (lows == highs).all(axis=0)
    indices = np.flatnonzero(is_constant & (lows != lows[:1]).any(axis=0))
    if indices.size and not is_constant.all():
        names = (
            input_spec.columns[i] if input_spec.columns else f"channel {i + 1}" for i in indices
        )
        raise UnusableInputError(
            t"{format_list(names)} is constant within each run or epoch but differs between them, "
            t"as a label or a subject is. Remove it, or choose the channels with "
            t"{Parameter('columns')}."
        )


def _make_entries(
    recording: LabeledSeries, windows: Sequence[Window], groups: Sequence[str | None]
) -> list[Entry]:
    """An entry for each window that has a group. Repeated annotations give a window only once."""
    entries: dict[tuple[str, str], Entry] = {}
    for window, group in zip(windows, groups, strict=True):
        name = f"{recording.entry.name}@{window.position.start}-{window.position.end}"
        content, label, series = window.content, normalize_text(window.label), recording.series
        if not entries:  # Training then reports them once for each recording.
            content = replace(content, skipped=series.skipped, warnings=series.warnings)
        if group is not None:
            source = DecodedSet(recording.entry.source.name, content)
            entries.setdefault((label, name), Entry(name, label, group, source))
    return list(entries.values())


def _cut_recording(recording: LabeledSeries, input_spec: InputSpec, limits: Limits) -> list[Window]:
    """Without the windows in which nothing varies, such as those of a sensor that was off."""
    entry, series, annotations = recording
    sliding = SlidingWindow(input_spec, series.rate)
    limits.check_unpacked(entry.source.name, int(series.values.nbytes / sliding.track.ratio))
    cover = sliding.cover_run if input_spec.epoch_start is None else sliding.cover_epoch
    for annotation in annotations:
        cover(annotation)
    windows = list(islice(sliding.cut_recording([Block(series)]), limits.files + 1))
    return [window for window in windows if _has_variation(window.content)]


def _has_variation(content: TimeSeries | Frames) -> bool:
    return isinstance(content, TimeSeries) and bool((content.values != content.values[0]).any())


def _assign_blocks(windows: Sequence[Window]) -> list[str | None]:
    if not windows:
        return []
    starts, ends = np.array([window.position[:2] for window in windows]).T
    blocks = assign_blocks(starts, ends, np.array([window.label for window in windows]))
    return [f"block {block + 1}" if block >= 0 else None for block in blocks]
