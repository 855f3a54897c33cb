"""A table's time column, and the direction and sampling rate that it shows."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from statistics import fmean, median

import numpy as np

from symnet.io.interpret.indexes import (
    COUNTER_NAME,
    MIN_EPOCH_SECONDS,
    TIME_NAME,
    is_index,
    is_period_column,
)
from symnet.io.raw.names import split_words
from symnet.io.raw.table import MAX_VALUE, RawTable, Values

SEGMENT_COUNT = 8
"""The period is measured over so many segments: jitter cancels in each, and a pause spoils one."""
MIN_UNCERTAINTY, MAX_UNCERTAINTY = 0.02, 0.3
DAY = 86400.0
SERIAL_DAYS = 36526, 54789
"""A spreadsheet's dates from 2000 to 2050."""
UNITS = {
    1e-9: re.compile(r"\b(ns|nsecs?|nanos?(ec(ond)?s?)?)\b"),
    1e-6: re.compile(r"\b([uµμ]s|usecs?|micros?(ec(ond)?s?)?)\b"),
    1e-3: re.compile(r"\b(ms|msecs?|millis?(ec(ond)?s?)?)\b"),
    1.0: re.compile(r"\b(s|secs?|seconds?)\b"),
    60.0: re.compile(r"\b(min|minutes?)\b"),
}
ROW_KEY_NAME = re.compile(r"\b((row)?id|idx|key|pk|no|nr|num(ber)?|record)$|^#$")
TIME_OF_DAY = re.compile(r"(?:(\d+):)?(\d+):(\d\d)(?:[.,:](\d+))?")
DATE = re.compile(r"(\d\d?)[./-](\d\d?)[./-](\d{4}|\d\d)\b|(\d{4})[./-](\d\d?)[./-](\d\d?)")

type Rows = slice | list[int]


@dataclass(frozen=True)
class Clock:
    column: int
    is_day_first: bool
    period: float
    """The mean step in the column's own unit. It is negative if the newest row is first."""
    uncertainty: float
    """Of the period, as a share of it."""
    unit: float | None
    """In seconds. None for a counter."""
    is_unit_stated: bool

    def read_times(self, table: RawTable, rows: Rows) -> Values:
        return _read_times(table, self.column, self.is_day_first, rows)

    def estimate_rate(self, expected: float | None) -> float | None:
        """The rate in Hz, which is exactly `expected` if it is that within the uncertainty."""
        if self.unit is None or self.uncertainty > MAX_UNCERTAINTY:
            return None
        rate = 1 / abs(self.period * self.unit)
        if expected:
            # Where either side's unit was inferred, it may be off by a power of 1,000.
            exponent = math.log(expected / rate, 1000)
            if not self.is_unit_stated or abs(exponent) > 0.99:
                rate *= 1000.0 ** round(exponent)
            if match_rate(rate, expected, self.uncertainty) == expected:
                return expected
        return float(round(rate) if rate > 100 else f"{rate:.3g}")

    def compute_seconds(self, table: RawTable, rate: float) -> Values | None:
        """Each row's time for a table in ascending order, unless the clock is ever reset."""
        scale = self.unit or 1.0
        scale *= 1000.0 ** round(-math.log(abs(self.period) * scale * rate, 1000))
        seconds = self.read_times(table, slice(None)) * scale
        ascending = np.fmax.accumulate(seconds)
        return ascending if (ascending - seconds < 1 + 10 / rate).all() else None


def match_rate(rate: float, expected: float | None, uncertainty: float = 0) -> float:
    """`expected` if `rate` is that within the relative uncertainty, and otherwise `rate`."""
    tolerance = max(uncertainty, MIN_UNCERTAINTY)
    return expected if expected and abs(rate / expected - 1) <= tolerance else rate


def find_clock(table: RawTable, channels: Sequence[int]) -> Clock | None:
    """The most precise time column among those that are not channels, or else a counter."""
    columns = sorted(set(range(table.values.shape[1])).difference(channels))
    clocks = (clock for column in columns for clock in _iter_clocks(table, column))
    return min(
        clocks,
        key=lambda clock: (clock.unit is None, not clock.is_unit_stated, clock.uncertainty),
        default=None,
    )


def _iter_clocks(table: RawTable, column: int) -> Iterator[Clock]:
    if column in table.texts:
        is_ambiguous = (date := DATE.match(table.texts[column][0])) and not date[4]
        for is_day_first in (True, False) if is_ambiguous else (True,):
            if estimate := _estimate_period(table, column, is_day_first):
                yield Clock(column, is_day_first, *estimate, unit=1.0, is_unit_stated=True)
        return
    values, name = table.values[:, column], split_words(table.get_name(column))
    if not (estimate := _estimate_period(table, column, False)):
        return
    period, magnitude = estimate[0], abs(values[len(values) // 2])
    is_epoch = (
        MIN_EPOCH_SECONDS < magnitude < 1e19 and 1 <= 1000 ** (math.log(magnitude, 1000) % 1) < 2.5
    )
    is_time = TIME_NAME.search(name) or is_epoch or is_period_column(table, column)
    is_counter = COUNTER_NAME.search(name) or ROW_KEY_NAME.search(name)
    is_first = column == table.numeric_columns[0] and (period > 0 or not name)
    if not (is_time or ((is_counter or is_first) and is_index([table], column))):
        return
    unit = next((unit for unit, pattern in UNITS.items() if pattern.search(name)), None)
    if not unit and SERIAL_DAYS[0] < magnitude < SERIAL_DAYS[1] and abs(period) < 70 / DAY:
        unit = DAY
    if unit or (is_epoch and (unit := _infer_epoch_unit(magnitude, abs(period)))):
        yield Clock(column, False, *estimate, unit, is_unit_stated=True)
        return
    # Small whole steps count frames, unless the name says otherwise.
    is_whole = np.array_equal(values[:50], values[:50].round(), equal_nan=True)
    is_count = is_whole and abs(period) < (1.5 if is_time else 4)
    if not (is_count or (is_counter and not is_time)):
        unit = 1000.0 ** -min(max(math.ceil(math.log(abs(period), 1000)), 0), 3)
    yield Clock(column, False, *estimate, unit, is_unit_stated=False)


def _infer_epoch_unit(magnitude: float, period: float) -> float | None:
    """The unit of a time since 1970. A time since boot may be as large, but steps too far."""
    unit = 1000.0 ** (3 - math.floor(math.log(magnitude, 1000)))
    return unit if period * unit <= 1 else None


def _estimate_period(
    table: RawTable, column: int, is_day_first: bool
) -> tuple[float, float] | None:
    """The mean step and its relative uncertainty, if the times go one way."""
    if (row_count := len(table.values)) < 2:
        return None
    rows = sorted({(row_count - 1) * index // SEGMENT_COUNT for index in range(SEGMENT_COUNT + 1)})
    times = _read_times(table, column, is_day_first, rows).tolist()
    slopes = [(times[i + 1] - times[i]) / (rows[i + 1] - rows[i]) for i in range(len(rows) - 1)]
    slopes = [slope for slope in slopes if abs(slope) < 1e100]
    rises, falls = sum(slope > 0 for slope in slopes), sum(slope < 0 for slope in slopes)
    if max(rises, falls) <= 2 * min(rises, falls):
        return None
    if not (typical := median(slopes)):  # The clock is coarser than a segment.
        return math.copysign(1, rises - falls), math.inf
    inliers = [slope for slope in slopes if 0 <= slope / typical < 2.5]
    period = fmean(inliers or [typical])
    if 2 * len(inliers) <= len(slopes) or abs(period) < 1e-100:
        return period, math.inf
    return period, 2 * math.dist(inliers, [period] * len(inliers)) / abs(period) / len(inliers)


def _read_times(table: RawTable, column: int, is_day_first: bool, rows: Rows) -> Values:
    if column in table.texts:
        return np.array([_parse_time(cell, is_day_first) for cell in table.texts[column][rows]])
    if is_period_column(table, column):
        periods = np.where(abs(table.values[:, column]) < MAX_VALUE, table.values[:, column], 0)
        return np.asarray(periods.cumsum()[rows] - periods[0])
    return table.values[rows, column]


def _parse_time(text: str, is_day_first: bool) -> float:
    """Seconds from any origin, for a date, a time of day or both. NaN for other text."""
    with suppress(ValueError):
        moment = datetime.fromisoformat(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    date, time = DATE.search(text[:80]), [None, *TIME_OF_DAY.finditer(text[:80])][-1]
    seconds = 0.0 if date or time else math.nan
    if date:
        parts = [int(part) for part in date.groups() if part]
        year, month, day = (
            parts if date[4] else (parts[2], *parts[:2][:: -1 if is_day_first else 1])
        )
        try:
            seconds = datetime(year or 2000, month, day, tzinfo=UTC).timestamp()
        except ValueError:
            return math.nan
    if time:
        hours, minutes, whole, fraction = time.groups("0")
        clock = 3600 * int(hours) + 60 * int(minutes) + float(f"{whole}.{fraction}")
        seconds += 60 * clock if date and not (time[1] or time[4]) else clock  # Hours and minutes.
    return seconds
