"""Which of a table's columns are a model's channels, and in which order."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from symnet.data.contents import InputSpec
from symnet.errors import UnusableInputError
from symnet.io.interpret.housekeeping import INDEX, find_housekeeping_columns, select_samples
from symnet.io.interpret.indexes import (
    MIN_EVEN_STEPS,
    get_series,
    has_index_name,
    is_index,
    is_rising,
)
from symnet.io.raw.names import match_names
from symnet.io.raw.table import RawTable
from symnet.messages import format_list, format_name

NUMBERED_NAME = re.compile(r"(\D*)(\d{1,9})")
MAX_INDEX_COLUMNS = 8


def find_channels(table: RawTable, input_spec: InputSpec) -> list[int]:
    """The columns that hold a model's channels. The caller checks how many they are."""
    if (columns := find_chosen_columns(table, input_spec)) is not None:
        return columns
    if table.is_joined:
        raise UnusableInputError(
            f"{format_name(table.name)} has one file for each sensor, but the model's channels "
            "have no names to match. Join them in one table, or send several sets as a batch."
        )
    columns = table.numeric_columns
    if len(columns) == input_spec.width:
        # One short recording is little evidence: only an evident index counts against it.
        indexes = [
            c for c in (columns if table.names else columns[:1]) if _is_evident_index(table, c)
        ]
        return [column for column in columns if column not in indexes]
    if len(columns) > 2 * input_spec.width + MAX_INDEX_COLUMNS:
        return columns
    samples = select_samples(table)
    reasons = find_housekeeping_columns([samples])
    if len(columns) - len(reasons) < input_spec.width:
        reasons = {column: reason for column, reason in reasons.items() if reason == INDEX}
    columns = [column for column in columns if column not in reasons]
    if (extra_count := len(columns) - input_spec.width) <= 0 or len(samples.values) < 3:
        return columns
    # One recording cannot show a drift across sets, but the model's width can.
    series = {column: get_series(samples, column) for column in columns}
    candidates = [
        c for c, v in series.items() if (v[1:] >= v[:-1]).all() or (v[1:] <= v[:-1]).all()
    ]
    if len(candidates) > extra_count:
        candidates = [
            c for c in candidates if c in (columns[0], columns[-1]) and is_rising(series[c])
        ]
        candidates = candidates[:1]
    return (
        [c for c in columns if c not in candidates] if len(candidates) == extra_count else columns
    )


def _is_evident_index(table: RawTable, column: int) -> bool:
    if table.names:
        return has_index_name(table.names[column]) and is_index([table], column)
    values = table.values[:, column]
    is_candidate = column == 0 and len(values) > MIN_EVEN_STEPS and values[1] == values[0] + 1
    return bool(is_candidate) and np.array_equal(values[1:], values[:-1] + 1)


def find_chosen_columns(table: RawTable, input_spec: InputSpec) -> list[int] | None:
    """The columns with the model's names, or else at the indices that it stores."""
    names = [table.names[column] for column in table.numeric_columns] if table.names else []
    if input_spec.columns and any(names[1:] or names):
        matches = match_names(table.names or (), input_spec.columns)
        pairs = zip(input_spec.columns, matches, strict=True)
        counts = Counter(column for columns in matches for column in columns)
        if not (unmatched := [name for name, found in pairs if [counts[c] for c in found] != [1]]):
            return [columns[0] for columns in matches]
        names = [name for name in names if not has_index_name(name)]
        if any(matches) or not (_are_numbered(names) or _are_numbered(input_spec.columns)):
            raise UnusableInputError(
                f"{format_name(table.name)} lacks or repeats the columns {format_list(unmatched)}. "
                f"The model's {input_spec.width} channels are {format_list(input_spec.columns, 12)}"
                ". Name the columns so, or remove the header to match them by position."
                + "".join(f" {warning}" for warning in table.warnings)
            )
    is_same_shape = table.values.shape[1] == input_spec.span
    return list(input_spec.picks) if input_spec.picks and is_same_shape else None


def _are_numbered(names: Sequence[str]) -> bool:
    """Whether names only count the columns, as R's V1, V2… do."""
    parts = [match.groups() for name in names if (match := NUMBERED_NAME.fullmatch(name))]
    offsets = {(prefix, int(number) - index) for index, (prefix, number) in enumerate(parts)}
    return len(parts) == len(names) and len(offsets) == 1
