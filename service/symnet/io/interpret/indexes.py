"""Which columns count rows or tell the time."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from symnet.io.raw.names import split_words
from symnet.io.raw.table import MAX_VALUE, RawTable, Values

INDEX_NAME = re.compile(
    r"|unnamed \d+|idx|time|time ?stamps?|date ?(time)?|#|year|month|day|hour|minute"
)
_UNIT = r"( ?[(\[].*| [mun]?s)?$"
TIME_NAME = re.compile(
    r"(?<![a-z])(time|timestamps?|date|epoch|elapsed|millis|micros|seconds?|uptime|clock|zeit|temps"
    r"|(nano|micro|milli|n|u)sec(ond)?s?"
    rf"|tiempo|tempo)(?![a-z])|^(t|ts|s|ms|secs?|times){_UNIT}"
)
COUNTER_NAME = re.compile(
    r"(?<![a-z])(frame|sample|step|tick|row|counter|index|packet|seq(uence)?)(?![a-z])"
    rf"|^(n|i|id|no|nr|samples|frames){_UNIT}"
)
PERIOD_NAME = re.compile(
    r"^(d ?t|(delta|δ) ?t(ime)?|time ?(delta|diff(erence)?)"
    rf"|(sampl(e|ing) |frame )?(interval|period)){_UNIT}"
)
MIN_EVEN_STEPS = 6
"""So many equal steps do not happen to a channel by chance."""
EVEN_TOLERANCE, ROUNDED_TOLERANCE = 1e-6, 0.04
MIN_RISING_STEPS = 40
"""Nor do so many steps without a fall, in every set."""
MONOTONE_FRACTION = 0.9
"""A clock may wrap or be set back, but this share of its steps goes one way."""
NAMED_MONOTONE_FRACTION = 0.7
MIN_COUNTER_FRACTION = 0.6
COUNTER_FRACTION = 0.85
MIN_SPEED_SETS, MAX_SPEED_RATIO, MAX_CLOCK_DEVIATION = 4, 1.5, 0.25
HEAD_ROWS = 1000
MIN_EPOCH_SECONDS = 1e8


@lru_cache(4096)
def has_index_name(name: str) -> bool:
    name = split_words(name)
    return bool(INDEX_NAME.fullmatch(name) or TIME_NAME.search(name) or COUNTER_NAME.search(name))


def get_series(table: RawTable, column: int) -> Values:
    """A column's finite values."""
    values = table.values[:, column]
    return values[abs(values) < MAX_VALUE]


def is_named_index(table: RawTable, column: int) -> bool:
    if not table.names:
        return False
    name, values = split_words(table.names[column]), table.values[:, column]
    if name == "index":  # It may be a finger.
        is_first = column == 0 or (column == 1 and not table.get_name(0))
        return is_first and np.array_equal(values, values.round(), equal_nan=True)
    return bool(INDEX_NAME.fullmatch(name) and (name or column == 0))


def is_period_column(table: RawTable, column: int) -> bool:
    """Whether a column is named as the time since the previous row, and is nearly even."""
    if not PERIOD_NAME.search(split_words(table.get_name(column))):
        return False
    periods = get_series(table, column)[:HEAD_ROWS]
    return len(periods) > 1 and float(periods.min()) >= 0 and _are_nearly_even(periods)


def get_unindexed_columns(table: RawTable) -> list[int]:
    """The numeric columns, without a first one whose name says that it is an index."""
    return [column for column in table.numeric_columns if column or not is_named_index(table, 0)]


def is_index(tables: Sequence[RawTable], column: int) -> bool:
    """Whether a column counts rows or tells the time, in these tables of one schema."""
    first, name = tables[0], tables[0].get_name(column)
    if is_named_index(first, column) or is_period_column(first, column):
        return True
    head = get_series(first, column)[:HEAD_ROWS]
    if len(head) > MIN_EVEN_STEPS and _compute_monotone_fraction(head) < MIN_COUNTER_FRACTION:
        return False  # This settles most channels, at a small cost.
    series = [values for table in tables if len(values := get_series(table, column))]
    if series and _is_wrapping_counter(series):
        return True
    is_time = TIME_NAME.search(split_words(name))
    min_fraction = NAMED_MONOTONE_FRACTION if is_time else MONOTONE_FRACTION
    if not series or not all(_is_nearly_monotone(values, min_fraction) for values in series):
        return False
    step_count = sum(len(values) - 1 for values in series)
    is_long = step_count >= MIN_EVEN_STEPS
    if name and not is_time and _has_varying_speed(series) and not _is_epoch_time(series[0]):
        return False
    if (name and has_index_name(name)) or (is_long and all(map(_is_epoch_time, series))):
        return True
    is_first = column == first.numeric_columns[0]
    if is_first and not name:  # Its newest row may be first.
        series = [values[::-1] if values[0] > values[-1] else values for values in series]
    if not all(map(is_rising, series)):
        return False
    steps = [np.diff(values) for values in series if len(values) > 1]
    tolerance = ROUNDED_TOLERANCE if step_count >= 3 * MIN_EVEN_STEPS else EVEN_TOLERANCE
    if is_long and all(np.ptp(step) <= tolerance * step.max() for step in steps):
        return True
    if step_count < MIN_RISING_STEPS or not (is_first or len(tables) > 1):
        return False
    if _are_nearly_even(np.concatenate(steps)) or (is_first and not name):
        return True
    # Where most columns rise, as growth curves do, rising alone marks no clock.
    rising_fraction = np.mean(
        [is_rising(get_series(first, other)) for other in first.numeric_columns]
    )
    # A distance or a dose restarts in each set, where a clock continues.
    continues = np.std([values[0] for values in series]) > np.median(list(map(np.sum, steps)))
    return bool(len(tables) > 1 and rising_fraction <= 1 / 2 and (is_first or continues))


def is_rising(values: Values) -> bool:
    if len(values) > 1 and not values[0] < values[-1]:
        return False
    return bool((values[1:] >= values[:-1]).all())


def _are_nearly_even(steps: Values) -> bool:
    period = np.median(steps)
    return bool(period > 0 and np.median(abs(steps - period)) <= period / 4)


def _compute_monotone_fraction(values: Values) -> float:
    rises = np.count_nonzero(values[1:] > values[:-1])
    falls = np.count_nonzero(values[1:] < values[:-1])
    return float(max(rises, falls) / (rises + falls)) if rises + falls else 1.0


def _is_nearly_monotone(values: Values, min_fraction: float) -> bool:
    is_long = np.count_nonzero(values[1:] != values[:-1]) >= MIN_EVEN_STEPS
    return (is_long and _compute_monotone_fraction(values) >= min_fraction) or is_rising(values)


def _has_varying_speed(series: list[Values]) -> bool:
    """Whether a column rises unevenly and faster in some sets, as a step count or a position does.

    A clock keeps its mean step from set to set or, where their rates differ, is even within each.
    """
    steps = [np.diff(values) for values in series if len(values) > MIN_EVEN_STEPS]
    if len(steps) < MIN_SPEED_SETS or not all(map(is_rising, series)):
        return False
    low, high = np.quantile([step.mean() for step in steps], [0.1, 0.9])
    deviation = np.median([abs(step / step.mean() - 1).mean() for step in steps])
    return bool(high > MAX_SPEED_RATIO * low and deviation > MAX_CLOCK_DEVIATION)


def _is_wrapping_counter(series: list[Values]) -> bool:
    """Whether whole numbers take one step, apart from their wraps and a few lost packets."""
    if (series[0][:HEAD_ROWS] % 1).any():
        return False
    steps = np.concatenate([np.diff(values) for values in series])
    if len(steps) < 2 * MIN_EVEN_STEPS or not (step := np.median(steps)):
        return False
    is_wrap = (steps * step < 0) & (abs(steps) > abs(step))
    wrap = np.median(steps[is_wrap]) if is_wrap.any() else step
    return bool(np.mean((steps == step) | (steps == wrap)) >= COUNTER_FRACTION)


def _is_epoch_time(values: Values) -> bool:
    """Whether a column is far larger than its range, as seconds since 1970 are."""
    return bool(values[0] > MIN_EPOCH_SECONDS and 0.99 < values[-1] / values[0] < 1.01)
