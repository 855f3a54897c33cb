"""A table as a recording."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from symnet.data.contents import InputSpec, SkippedEntry, TimeSeries
from symnet.errors import UnusableInputError
from symnet.io.interpret.audio import mix_channels
from symnet.io.interpret.clocks import find_clock, match_rate
from symnet.io.interpret.columns import find_channels
from symnet.io.interpret.gaps import repair_samples
from symnet.io.interpret.indexes import get_unindexed_columns, is_index
from symnet.io.interpret.pivoting import pivot_long_table
from symnet.io.raw.audio import AudioTable
from symnet.io.raw.table import RawTable
from symnet.limits import Limits
from symnet.messages import MAX_SKIPPED, format_count, format_list, format_name

MAX_LISTED_COLUMNS = 24


def make_time_series(
    table: RawTable, input_spec: InputSpec, limits: Limits, is_block: bool = False
) -> TimeSeries:
    """The model's channels, with a row for each time step, at the table's own rate.

    A block of a longer table may be constant, and gets its `times`.
    """
    if isinstance(table, AudioTable):
        return mix_channels(table, input_spec)
    if input_spec.layout == "channels-first" and not _is_time_first(table, input_spec):
        table = table.transpose(get_unindexed_columns(table))
    original, table = table, pivot_long_table(table, limits)
    columns = find_channels(table, input_spec)
    if len(columns) != input_spec.width:
        raise _make_width_error(table, len(columns), input_spec)
    limits.check_rows(table.name, len(table.values))
    table, values = repair_samples(table, columns, input_spec.length)
    if not is_block and (values[-1] == values[0]).all() and (values == values[0]).all():
        raise UnusableInputError(
            f"{format_name(table.name)} has no variation: it has one row, or every channel is "
            "constant. Send a recording of at least two different time steps."
        )
    rate, times, used = table.rate, None, set(columns)
    if clock := find_clock(table, columns):
        used.add(clock.column)
        if clock.period < 0:
            table, values = table.select_rows(slice(None, None, -1)), values[::-1].copy()
            warning = f"Reversed the rows, as {table.format_column(clock.column)} descends."
            table = table.add_warning(warning)
        rate = rate or clock.estimate_rate(input_spec.rate)
        times = clock.compute_seconds(table, rate) if is_block and rate and clock.unit else None
    if rate is None and table.nominal_rate:
        rate = match_rate(table.nominal_rate, input_spec.rate)
    table = _report_unused_columns(table, used)
    row_indices = _find_row_indices(original, table)
    return TimeSeries(values, table.skipped, table.warnings, rate, row_indices, times)


def _report_unused_columns(table: RawTable, used: set[int]) -> RawTable:
    unused = [
        column
        for column in range(table.values.shape[1])
        if column not in used and (column not in table.texts or (table.texts[column] != "").any())
    ]
    if not unused:
        return table
    skipped = [
        SkippedEntry(table.format_column(column), "not one of the model's channels")
        for column in unused[:MAX_SKIPPED]
        if column not in table.texts and not is_index([table], column)
    ]
    titles = format_list(map(table.format_column, unused), MAX_LISTED_COLUMNS)
    table = table.add_warning(f"Dropped {titles}: not among the model's channels.")
    return replace(table, skipped=(*table.skipped, *skipped))


def _find_row_indices(original: RawTable, table: RawTable) -> NDArray[np.intp] | None:
    if table.lines is original.lines or table.lines is None:
        return None
    return table.lines - 1 if original.lines is None else original.lines.searchsorted(table.lines)


def _is_time_first(table: RawTable, input_spec: InputSpec) -> bool:
    """Whether a probe fits a model of channels-first recordings only without transposition."""
    width, span = input_spec.width, input_spec.span
    fits = len(table.numeric_columns) in (width, width + 1, span)
    return fits and len(table.values) != (span or width)


def _make_width_error(table: RawTable, count: int, input_spec: InputSpec) -> UnusableInputError:
    advice = f"Give one {'row' if input_spec.layout == 'channels-first' else 'column'} for each."
    if len(table.values) == input_spec.width and input_spec.layout == "time-first":
        advice = f"It has {input_spec.width} rows: transpose it, so that each row is one time step."
    if table.texts and count < input_spec.width:
        advice += f" Not numbers, or empty: {format_list(map(table.format_column, table.texts))}."
    advice = " ".join([advice, *table.warnings])
    return UnusableInputError(
        f"{format_name(table.name)} has {format_count(count, 'channel')}, apart from any index, "
        f"time or text, but the model takes {input_spec.width}. {advice}"
    )
