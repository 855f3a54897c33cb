"""A continuous recording in consecutive blocks, so that memory does not grow with its length."""

import math
from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from symnet.data.contents import Frames, FrameSpec, InputSpec, TimeSeries
from symnet.data.windowing import Annotation
from symnet.io.interpret.arrays import get_load_memory, load_source
from symnet.io.interpret.files import admit_source, find_set
from symnet.io.interpret.markers import align_annotations, take_annotations
from symnet.io.interpret.sets import find_table, iter_frames
from symnet.io.interpret.tables import make_time_series
from symnet.io.raw.table import RawTable, concatenate_tables
from symnet.io.sources import LazySource, Source
from symnet.limits import MIB, Limits, ReadContext
from symnet.spd import Array

BLOCK_VALUES = 2**17
BLOCK_MEMORY = 64 * MIB
OVERLAP_SEARCH_ROWS = 4096
MIN_KEPT_FRACTION = 0.75


class Block(NamedTuple):
    """`events` count time steps from the recording's start. They are None without their column."""

    content: TimeSeries | Frames
    events: list[Annotation] | None = None


def iter_blocks(
    source: Source,
    input_spec: InputSpec,
    frame_specs: Sequence[FrameSpec],
    read_context: ReadContext,
) -> Generator[Block]:
    """At the recording's own rate. Its rows have their indices, and their times from 0."""
    if input_spec.kind == "images":
        yield from map(Block, iter_frames(source, input_spec, frame_specs, read_context))
        return
    raw, _ = find_set(admit_source(source, read_context), read_context)
    memory = get_load_memory(raw)
    is_in_blocks = isinstance(raw, LazySource) and raw.iter_blocks
    with read_context.reserve(min(memory, BLOCK_MEMORY) if is_in_blocks else memory):
        column = input_spec.annotation_column or ""
        # A column that is known by its number may be absent, and another may have that number.
        parts = iter_tables(
            raw, input_spec, None if column.isdecimal() else column or None, read_context
        )
        is_transposed = input_spec.layout == "channels-first"
        tables = _join_with_overlap(parts, math.inf if is_transposed else BLOCK_VALUES)
        reader = _BlockReader(input_spec, read_context.limits)
        block = reader.read_block(first := next(tables))
        if not reader.is_in_order:
            whole = concatenate_tables([first, *(t.select_rows(slice(1, None)) for t in tables)])
            block = _BlockReader(input_spec, read_context.limits).read_block(whole)
        yield block
        for table in tables:
            read_context.check()
            yield reader.read_block(table)


def iter_tables(
    raw: Source, input_spec: InputSpec, text_column: str | None, read_context: ReadContext
) -> Iterator[RawTable]:
    """What `find_set` found, in as many blocks as its reader gives."""
    if isinstance(raw, LazySource) and raw.iter_blocks:
        return raw.iter_blocks(text_column)
    return iter([find_table(load_source(raw, read_context), input_spec, read_context)])


def _join_with_overlap(parts: Iterable[RawTable], min_size: float) -> Iterator[RawTable]:
    """Tables of at least `min_size` values, each starting with the last row of the one before.

    That row has many distinct values, so it is neither a gap nor filler, and no gap is cut in two.
    """
    pending, size = list[RawTable](), 0
    for part in parts:
        if size >= min_size and len((table := concatenate_tables(pending)).values) > 2:
            tail = np.sort(
                table.values[: -min(OVERLAP_SEARCH_ROWS, len(table.values) // 2) - 1 : -1], axis=1
            )
            overlap_row = len(table.values) - 1 - int((np.diff(tail) > 0).sum(axis=1).argmax())
            yield table.select_rows(slice(overlap_row + 1))
            pending, size = [replace(table.select_rows(slice(overlap_row, None)), warnings=())], 0
        pending.append(part.select_rows(slice(None)))  # This numbers its lines, if they are not.
        size += part.values.size
    yield concatenate_tables(pending)


class _BlockReader:
    """Interprets overlapping tables as one recording, at the rate of the first."""

    def __init__(self, input_spec: InputSpec, limits: Limits) -> None:
        self.is_in_order = True
        """False for a table that is reversed or in long format, which must be read whole."""
        self._spec, self._limits = input_spec, limits
        self._first_row = self._step_count = 0
        self._last_block: TimeSeries | None = None

    def read_block(self, table: RawTable) -> Block:
        table, events = self._take_events(table)
        series = make_time_series(table, self._spec, self._limits, is_block=True)
        rows = np.arange(len(series.values)) if series.row_indices is None else series.row_indices
        last, rows = self._last_block, rows + self._first_row
        skip = int(last is not None and rows[0] == self._first_row and len(rows) > 1)
        if last is None:
            is_complete = len(rows) >= MIN_KEPT_FRACTION * len(table.values)
            self.is_in_order = is_complete and rows[0] <= rows[-1]
        elif events:
            events = [event for event in events if event.start > self._first_row]
        times = self._continue_times(series, int(rows[0]) if rows[0] <= rows[-1] else 0)
        self._last_block = block = replace(
            series,
            values=series.values[skip:],
            rate=(last or series).rate,
            row_indices=rows[skip:],
            times=None if times is None else times[skip:],
        )
        events = events and align_annotations(events, rows, self._step_count - skip)
        self._first_row += len(table.values) - 1
        self._step_count += len(block.values)
        return Block(block, events)

    def _take_events(self, table: RawTable) -> tuple[RawTable, list[Annotation] | None]:
        spec, column = self._spec, self._spec.annotation_column
        if not column or (column.isdecimal() and table.values.shape[1] != spec.span + 1):
            return table, None
        are_events = spec.epoch_start is not None
        table, annotations = take_annotations(table, column, are_events, self._first_row)
        return table, annotations if are_events else None

    def _continue_times(self, series: TimeSeries, first_row: int) -> Array | None:
        """Seconds since the recording's start. Where the clock was reset, they follow the rate."""
        times, last = series.times, self._last_block
        if last is None:
            return (
                None if times is None else times - times[0] + first_row / (series.rate or math.inf)
            )
        if last.times is None or last.rate is None:
            return None
        elapsed = np.arange(len(series.values)) / last.rate if times is None else times - times[0]
        return np.asarray(last.times[-1] + elapsed)
