"""Rows and cells that are not samples: events, filler and gaps."""

import re

import numpy as np

from symnet.errors import UnusableInputError
from symnet.io.raw.table import MAX_VALUE, Mask, RawTable, Values, find_runs
from symnet.messages import format_count, format_list, format_name

MIN_GAP_LIMIT = 6
GAP_FRACTION = 0.1
"""A gap is short up to `MIN_GAP_LIMIT` rows, or this share of a set, but under half of it."""
JUMP_FACTOR = 4
"""A jump this many times the largest step between samples is not movement."""
MAX_COINCIDENCE = 1e-4
APPROACH_FRACTION = 0.3
COMMON_FRACTION = 0.15
MAX_SENTINELS = 4
NINES = re.compile(r"-?9{3,}(\.9*)?|-32768")


def repair_samples(table: RawTable, columns: list[int], length: int) -> tuple[RawTable, Values]:
    """The table without event and filler rows, and its channels with short gaps interpolated.

    `length` is the row count of a typical set, or 0.
    """
    values = table.select_values(columns)
    _require_samples(table, len(values))
    if _is_intact(values):
        return table, values
    table.get_values(columns, allow_missing=True)
    is_event = _find_event_rows(table, np.isnan(values).all(axis=1))
    table, values = table.drop_rows(is_event, "with an event and no sample"), values[~is_event]
    row_count = min(len(values), length or len(values))
    gap_limit = max(MIN_GAP_LIMIT, int(GAP_FRACTION * row_count))
    values[_find_filler_rows(values, gap_limit)] = np.nan
    values[_find_sentinel_cells(values, gap_limit)] = np.nan
    is_sample = ~np.isnan(values).all(axis=1)
    _require_samples(table, int(is_sample.sum()))
    is_inside = np.maximum.accumulate(is_sample) & np.maximum.accumulate(is_sample[::-1])[::-1]
    table, values = table.drop_rows(~is_inside, "of padding"), values[is_inside]
    return _interpolate_gaps(table, columns, values, min(gap_limit, (len(values) - 1) // 2))


def _require_samples(table: RawTable, sample_count: int) -> None:
    if not sample_count:
        raise UnusableInputError(f"{format_name(table.name)} has no row with values in it.")


def _is_intact(values: Values) -> bool:
    """Whether no rule below can apply, at a cost that suits every request."""
    low, high = float(values.min()), float(values.max())
    if not -MAX_VALUE < low <= high < MAX_VALUE or _is_nines(low) or _is_nines(high):
        return False
    if values.shape[1] == 1:
        return True
    candidates = values[values[:, 0] == values[:, -1]]
    if len(candidates) and (candidates == candidates[:, :1]).all(axis=1).any():
        return False
    return bool(values.all() or (values.min(axis=0).all() and values.max(axis=0).all()))


def _is_nines(value: float) -> bool:
    return abs(value) >= 999 and bool(NINES.fullmatch(f"{value:g}"))


def _find_event_rows(table: RawTable, is_empty: Mask) -> Mask:
    """Rows without values that have text in a column where most samples have none."""
    is_event = np.zeros_like(is_empty)
    for cells in table.texts.values() if is_empty.any() else ():
        if 2 * np.count_nonzero(cells[~is_empty] != "") <= np.count_nonzero(~is_empty):
            is_event |= is_empty & (cells != "")
    return is_event


def _find_filler_rows(values: Values, gap_limit: int) -> Mask:
    """Rows with one value in every channel, where the recording makes that value implausible."""
    is_uniform = (values == values[:, :1]).all(axis=1)
    is_sample = ~is_uniform & ~np.isnan(values).any(axis=1)
    is_filler = np.zeros_like(is_uniform)
    if not is_uniform.any() or np.count_nonzero(is_sample) < 3:
        return is_filler
    samples, sample_rows = values[is_sample], np.flatnonzero(is_sample)
    max_step = (np.linalg.norm(np.diff(samples, axis=0), axis=1) / np.diff(sample_rows)).max()
    sentinels, counts = np.unique(values[is_uniform, 0], return_counts=True)
    for sentinel in sentinels[np.argsort(-counts)[:MAX_SENTINELS]]:
        starts, ends = find_runs(is_uniform & (values[:, 0] == sentinel))
        distances = np.linalg.norm(samples - sentinel, axis=1)
        after = np.searchsorted(sample_rows, starts)
        jump = np.median(distances[np.r_[after - 1, after].clip(0, len(samples) - 1)])
        # The channels of buttons and of coarse sensors often take the value separately.
        is_common = np.median((samples == sentinel).mean(axis=0)) > COMMON_FRACTION
        if is_common or not min(jump, 2 * distances.min()) > JUMP_FACTOR * max_step > 0:
            # A trajectory may start at the origin, and a long silence within a recording is data.
            is_edge = (starts == 0) | (ends == len(values))
            is_suspect = (ends > 1) & (is_edge | ((ends - starts <= gap_limit) & ~is_common))
            starts, ends = starts[is_suspect], ends[is_suspect]
            run_length = int((ends - starts).max(initial=0))
            if not _is_improbable(samples == sentinel, run_length, jump / np.median(distances)):
                continue
        for start, end in zip(starts, ends, strict=True):
            is_filler[start:end] = True
    return is_filler


def _is_improbable(is_equal: Mask, run_length: int, relative_jump: float) -> bool:
    """Whether channels that seldom have a value, and do not approach it, all take it at once.

    One or two channels may: a pen rests at the origin, and stereo sound falls silent.
    """
    fractions = (is_equal.sum(axis=0) + 0.5) / len(is_equal)
    is_abrupt = relative_jump > APPROACH_FRACTION / (1 if len(fractions) < 5 else 10)
    is_unlikely = (
        fractions.max() < 1 / 2 and fractions.prod() ** min(run_length, 2) < MAX_COINCIDENCE
    )
    return bool(len(fractions) > 2 and is_abrupt and is_unlikely)


def _find_sentinel_cells(values: Values, gap_limit: int) -> Mask:
    """Cells such as -9999, or the zeros of a lost joint, far outside their channel's range."""
    is_sentinel = np.zeros(values.shape, bool)
    extremes = np.fmin.reduce(values, None, initial=0), np.fmax.reduce(values, None, initial=0)
    for sentinel in {0, *(value for value in extremes if _is_nines(value))}:
        is_equal = values == sentinel
        others = np.where(is_equal, np.nan, values)
        low = np.fmin.reduce(others, initial=MAX_VALUE)
        high = np.fmax.reduce(others, initial=-MAX_VALUE)
        distances = np.maximum(low - sentinel, sentinel - high)
        is_far = (distances > JUMP_FACTOR * (high - low)) & (high > low)
        is_lost = is_equal[:, is_far].any(axis=1)
        # A single zero, or a long run of them, is a channel that is switched off.
        if sentinel == 0:
            is_lost &= is_equal.sum(axis=1) > 1
            starts, ends = find_runs(is_lost)
            is_short = (ends - starts).max(initial=0) <= gap_limit
            is_lost &= is_short and 4 * is_lost.sum() < len(values)
        is_sentinel |= is_equal & is_lost[:, None]
    return is_sentinel


def _interpolate_gaps(
    table: RawTable, columns: list[int], values: Values, gap_limit: int
) -> tuple[RawTable, Values]:
    is_missing = np.isnan(values)
    gapped = np.flatnonzero(is_missing.any(axis=0)).tolist()
    for index in gapped:
        starts, ends = find_runs(is_gap := is_missing[:, index])
        longest = np.argmax(ends - starts)
        if ends[longest] - starts[longest] > gap_limit:
            raise UnusableInputError(
                f"In {format_name(table.name)}, from row {table.get_line(starts[longest])}, "
                f"{table.format_column(columns[index])} is missing (empty, NaN or filler) for "
                f"{format_count(ends[longest] - starts[longest], 'row')}; gaps of up to "
                f"{gap_limit:,} are interpolated. Fill it in, or split the recording there."
            )
        known = np.flatnonzero(~is_gap)
        values[is_gap, index] = np.interp(np.flatnonzero(is_gap), known, values[known, index])
    if gapped:
        titles = format_list(table.format_column(columns[index]) for index in gapped)
        table = table.add_warning(
            f"Interpolated {format_count(int(is_missing.sum()), 'missing or filler cell')}: "
            f"{table.format_rows(is_missing.any(axis=1))}, in {titles}."
        )
    return table, values
