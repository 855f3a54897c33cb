"""Numeric columns that are not channels, judged by their content and never by the labels."""

import re
from collections.abc import Sequence

import numpy as np

from symnet.io.interpret.clocks import find_clock
from symnet.io.interpret.indexes import get_series, is_index
from symnet.io.raw.names import split_words
from symnet.io.raw.table import Mask, RawTable, Values, find_runs

CONFIDENCE_NAME = re.compile(
    r"\b(likelihood|confidence|conf|score|visibility|presence|prob(ability)?|quality)( \d+)?$"
)
EVENT_NAME = re.compile(r"^(marker|event|trigger|sti|stim(ulus)?)s? ?(\d+|code|id|value|channel)?$")
BATTERY_NAME = re.compile(r"^batt(ery)?( ?level| ?percent| ?pct)?\W*$")
HEAD_ROWS = 50
MAX_EVENT_ROWS, MAX_EVENT_FRACTION = 3, 0.05
MAX_MARKERS_PER_SET, MIN_MARKER_ROWS = 2, 200
MIN_DRIFT_SETS, MIN_TREND_SETS = 4, 12
MAX_DRIFT_FRACTION = 0.1
"""Within a typical set, a drift covers at most this share of its range in the collection."""
TREND_FRACTION = 0.9
INDEX = "an index or a time"


def select_samples(table: RawTable) -> RawTable:
    """The rows that may be evidence on the columns: not those with one value in all of them."""
    if len(table.numeric_columns) < 3:
        return table
    values = table.values[:, table.numeric_columns]
    is_sample = np.fmin.reduce(values, axis=1) < np.fmax.reduce(values, axis=1)
    return table if is_sample.all() or is_sample.sum() < 2 else table.select_rows(is_sample)


def find_housekeeping_columns(tables: Sequence[RawTable]) -> dict[int, str]:
    """What each such column is, in these tables of one schema."""
    first = tables[0]
    reasons = {c: INDEX for c in first.numeric_columns if is_index(tables, c)}
    columns = [column for column in first.numeric_columns if column not in reasons]
    tables = _sort_by_time(tables, columns)
    for reason, has_kind in (
        ("a tracker's confidence", _is_confidence),
        ("event codes", is_event_column),
        ("a drift across the sets", _is_drift),
    ):
        matches = [c for c in columns if c not in reasons and has_kind(tables, c)]
        # Where most columns are of one kind, as in spike trains, they are the measurements.
        if 2 * len(matches) <= len(columns) or (
            has_kind is is_event_column
            and not set(columns) <= {*matches, *reasons}
            and _are_markers(tables, matches)
        ):
            reasons |= dict.fromkeys(matches, reason)
    return reasons


def _is_confidence(tables: Sequence[RawTable], column: int) -> bool:
    if not CONFIDENCE_NAME.search(split_words(tables[0].get_name(column))):
        return False
    return not any((abs(table.values[:, column] - 0.5) > 0.6).any() for table in tables)


def is_event_column(tables: Sequence[RawTable], column: int) -> bool:
    """Whether a column has one value, or none, but for isolated rows or held codes."""
    head = np.nan_to_num(tables[0].values[:HEAD_ROWS, column]).tolist()
    if not head or len(set(head)) > max(len(head) / 2, 2):
        return False  # This settles most channels, at a small cost.
    is_event = _mask_events(values := _join_column(tables, column))
    count, onset_count = is_event.sum(), len(find_runs(is_event)[0])
    if _has_event_name(tables[0], column):
        return bool(2 * count <= len(values))
    if not 0 < count <= len(values) / 4:
        return False
    is_rare = count <= max(2 * len(tables), MAX_EVENT_FRACTION * len(values))
    is_isolated = is_rare and count <= MAX_EVENT_ROWS * onset_count
    return bool(is_isolated) or _are_held_codes(values, is_event)


def _are_markers(tables: Sequence[RawTable], columns: list[int]) -> bool:
    """Whether event columns, apart from those so named, have too few events to be measurements."""
    unnamed = [column for column in columns if not _has_event_name(tables[0], column)]
    onset_counts = [len(find_runs(_mask_events(_join_column(tables, c)))[0]) for c in unnamed]
    row_count = sum(len(table.values) for table in tables)
    return sum(onset_counts) <= max(MAX_MARKERS_PER_SET * len(tables), row_count / MIN_MARKER_ROWS)


def _has_event_name(table: RawTable, column: int) -> bool:
    return bool(EVENT_NAME.search(split_words(table.get_name(column))))


def _join_column(tables: Sequence[RawTable], column: int) -> Values:
    return np.concatenate([table.values[:, column] for table in tables])


def _mask_events(values: Values) -> Mask:
    """The cells that differ from the commonest value."""
    _, indices, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray(indices != counts.argmax())


def _are_held_codes(values: Values, is_event: Mask) -> bool:
    """Whether flat pulses of several whole values rise from 0 or empty cells."""
    is_flat = (values[1:] == values[:-1])[is_event[1:] & is_event[:-1]].all()
    codes = np.unique(values[is_event])
    has_codes = len(codes) > 1 and codes[0] > 0 and (codes == codes.round()).all()
    is_held = is_flat and is_event.sum() > 2 * len(find_runs(is_event)[0])
    return bool(is_held and has_codes and not np.nan_to_num(values[is_event.argmin()]))


def _sort_by_time(tables: Sequence[RawTable], channels: list[int]) -> Sequence[RawTable]:
    """The tables in the order of recording, if a clock runs through them all."""
    if len(tables) < MIN_DRIFT_SETS or not (clock := find_clock(tables[0], channels)):
        return tables
    starts = [np.nan_to_num(clock.read_times(table, [0])[0]) for table in tables]
    return [tables[index] for index in np.argsort(starts, kind="stable")]


def _is_drift(tables: Sequence[RawTable], column: int) -> bool:
    """Whether a column changes little within a set, and one way, as a battery's level does."""
    if BATTERY_NAME.search(split_words(tables[0].get_name(column))):
        return True
    series = [values for table in tables if len(values := get_series(table, column)) > 1]
    if len(series) < MIN_DRIFT_SETS:
        return False
    starts, ends = np.array([(values[0], values[-1]) for values in series]).T
    ranges = [values.max() - values.min() for values in series]
    if not any(ranges) or np.median(ranges) > max(MAX_DRIFT_FRACTION, 1.5 / len(series)) * np.ptp(
        starts
    ):
        return False
    steps = np.concatenate([np.diff(values) for values in series])
    is_monotone = steps.min() >= 0 or steps.max() <= 0
    return bool(is_monotone) or _has_trend(ends - starts) or _has_trend(np.diff(starts))


def _has_trend(changes: Values) -> bool:
    rises, falls = np.sum(changes > 0), np.sum(changes < 0)
    return bool(max(rises, falls) >= max(MIN_TREND_SETS, TREND_FRACTION * (rises + falls)))
