"""Rows of numbers above the data that are not samples: labels, settings and fragments."""

import math
from dataclasses import replace
from itertools import pairwise, starmap
from operator import gt, lt

import numpy as np

from symnet.data.contents import SkippedEntry
from symnet.io.raw.table import MAX_VALUE, Mask, RawTable, Values

SAMPLE_ROWS = 200
MIN_EVIDENCE_ROWS = 6
"""It takes so many rows to show that one above them is not of their kind."""
MIN_ORDERED_LABELS = 5
MAX_SETTING_ROWS = 12
FAR_RANGES = 10
"""A value is no sample if it lies this many times the samples' range outside it."""
MIN_START_TIME, MAX_RATE = 1e9, 1e6


def remove_preamble(table: RawTable) -> RawTable:
    return _remove_numeric_header(_remove_fragment(_remove_settings(table)))


def _remove_settings(table: RawTable) -> RawTable:
    """Remove leading rows such as a start time, a rate or gains, given for each column."""
    columns, first = table.numeric_columns, table.values[0].tolist()
    numbers = [first[column] for column in columns]
    if len(columns) == len(table.values) or not any(numbers):
        return table  # A matrix's first row may well be far larger than the others.
    if len(set(numbers)) > 1 and not all(map(float.is_integer, numbers)):
        return table
    values = table.values[:SAMPLE_ROWS, columns]
    if len(set(numbers)) > 1 and not _are_fractions(values):
        return table
    count = min(MAX_SETTING_ROWS, len(values) // 2)
    head, body = values[:count], values[count:]
    if len(body) < 3:
        return table
    is_far = _find_far_cells(head, body).mean(axis=1) > 1 / 2
    is_start_time = is_far & (head[:, 0] > MIN_START_TIME)
    is_uniform = (head == head[:, :1]).all(axis=1) & (len(columns) > 1)
    # Whole numbers stand out from fractions, and below a start time they are a rate.
    may_be_setting = np.roll(is_start_time, 1) & (len(columns) == 1) | _are_fractions(body)
    is_whole = (head == head.round()).all(axis=1) & may_be_setting
    count = np.minimum.accumulate((is_start_time | is_uniform | is_whole) & head.any(axis=1)).sum()
    if not (is_far & (is_start_time | is_uniform | (count > 1)))[:count].any():
        return table
    # A first sample may be whole numbers too, but directly below a start time they are rates.
    is_rate = np.roll(is_start_time, 1) & (head > 0).all(axis=1)
    is_setting = is_far | is_uniform | is_rate | (len(columns) == 1)
    count = int(np.flatnonzero(is_setting[:count])[-1]) + 1
    if count == 2 and is_start_time[0] and is_uniform[1] and 0 < head[1, 0] < MAX_RATE:
        table = replace(table, nominal_rate=float(head[1, 0]))
    return table.drop_rows(np.arange(len(table.values)) < count, "of settings above the data")


def _remove_fragment(table: RawTable) -> RawTable:
    """Remove a first line that starts within its first number, as "1178" from "-0.181178"."""
    first, others = table.values[:1, :1], table.values[1:SAMPLE_ROWS, :1]
    is_suspect = table.get_line(0) == 1 and first.item() > 0 and first.item().is_integer()
    if not is_suspect or len(others) < MIN_EVIDENCE_ROWS or len(set(table.values.shape)) == 1:
        return table
    if not (_are_fractions(others) and _find_far_cells(first, others).all()):
        return table
    if not _are_fractions(table.values[0, 1:]):
        return table  # It may be a header of numbers.
    return table.drop_rows(np.arange(len(table.values)) == 0, "from a truncated line")


def _are_fractions(values: Values) -> bool:
    return bool(2 * np.count_nonzero(values != values.round()) > values.size)


def _find_far_cells(head: Values, body: Values) -> Mask:
    head, body = head.clip(-MAX_VALUE, MAX_VALUE), body.clip(-MAX_VALUE, MAX_VALUE)
    low, high = np.fmin.reduce(body), np.fmax.reduce(body)
    return np.asarray(
        (np.maximum(low - head, head - high) > FAR_RANGES * (high - low)) & (high > low)
    )


def _remove_numeric_header(table: RawTable) -> RawTable:
    """Remove a first row of numbers that labels the columns, as wavelengths do."""
    if table.names or len(table.values) < 2:
        return table
    corner, *first = table.values[0].tolist()
    if math.isfinite(corner) and not (_is_ordered(first) or all(map(float.is_integer, first))):
        return table
    has_corner = not np.isfinite(table.values[0, 0])
    labels, rows = table.values[0, has_corner:], table.values[1:SAMPLE_ROWS]
    is_count = _is_column_numbering(labels, rows, has_corner)
    if not (is_count or _is_label_row(labels, rows, has_corner)):
        return table
    names = ("#", *[""] * len(labels)) if has_corner else None
    skipped = SkippedEntry(f"row {table.get_line(0)}", "a header of numbers")
    table = replace(table.select_rows(slice(1, None)), names=names)
    if is_count or has_corner:
        return table
    warning = f"Dropped {skipped.name}, as {skipped.reason}."
    return replace(table, skipped=(skipped,)).add_warning(warning)


def _is_column_numbering(labels: Values, rows: Values, has_corner: bool) -> bool:
    """Whether a row is a header such as pandas writes for unnamed columns: 0, 1, 2…"""
    if len(labels) < 2 or labels[0] not in (0, 1) or (labels[1:] != labels[:-1] + 1).any():
        return False
    # In a narrow table of whole numbers, such a row may well be data.
    return has_corner or len(labels) > 4 or bool((rows != np.floor(rows)).any())


def _is_label_row(labels: Values, rows: Values, has_corner: bool) -> bool:
    if len(labels) < 3 or not (abs(labels) < MAX_VALUE).all():
        return False
    is_ordered, is_whole = _is_ordered(labels.tolist()), not (labels % 1).any()
    if not (is_ordered or is_whole or (has_corner and np.array_equal(labels, labels.round(2)))):
        return False
    if len(set(labels.tolist())) < len(labels):
        return False
    # A matrix's first column repeats its header if it has labels, and else its first row.
    others = labels[not has_corner :][: len(rows)]
    if len(others) > 1 and np.allclose(others, rows[: len(others), 0], rtol=1e-3, atol=0):
        return has_corner
    rows = rows[:, has_corner:]
    if len(rows) < MIN_EVIDENCE_ROWS or not (abs(rows) < MAX_VALUE).all():
        return False
    differs_in_type = is_whole and _are_fractions(rows)
    if (
        differs_in_type
        and is_ordered
        and len(labels) >= MIN_ORDERED_LABELS
        and not _is_ordered(rows[0].tolist())
    ):
        return True
    low, high = rows.min(axis=0), rows.max(axis=0)
    is_outside = np.mean((labels < 2 * low - high) | (labels > 2 * high - low)) > 1 / 2
    return bool(is_outside and (differs_in_type or is_ordered))


def _is_ordered(values: list[float]) -> bool:
    return all(starmap(lt, pairwise(values))) or all(starmap(gt, pairwise(values)))
