"""Tables in long format, with a row for each time step and sensor, as one row a time step."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from symnet.errors import UnusableInputError
from symnet.io.interpret.indexes import has_index_name, is_named_index
from symnet.io.raw.names import split_words
from symnet.io.raw.table import RawTable, Texts
from symnet.limits import Limits
from symnet.messages import format_list, format_name

type Indices = NDArray[np.intp]

SENSOR_NAME = re.compile(
    r"\b(joint|sensor|channel|electrode|marker|landmark|key ?point|node|body ?part|device|imu"
    r"|axis|variable|point)\b|^id$"
)
SECTION_NAME = re.compile(
    r"\b(label|class|activity|action|gesture|target|condition|phase|state|trial|epoch|session|run"
    r"|rep(etition)?|take|subject|participant|user|person|recording|file)\b"
)
"""Such a column divides a table into consecutive parts, even if the time restarts in each."""
TIME_TEXT = re.compile(r"\d[-:/]\d\d|^#\d")
MAX_KEYS = 4
MIN_DENSITY = 0.6


def pivot_long_table(table: RawTable, limits: Limits) -> RawTable:
    """A column for each sensor and quantity, if `table` is in long format."""
    if len(table.values) < 4 or not (keys := list(_iter_key_columns(table))):
        return table
    candidates = [[key] for key in keys[:MAX_KEYS]] + [keys] * (1 < len(keys) <= MAX_KEYS)
    for iter_steps, columns in product((_iter_clock_steps, _iter_turn_steps), candidates):
        for steps in iter_steps(table, columns):
            labels = reduce(lambda a, b: a + "_" + b, map(table.get_texts, columns))
            sensors, first_rows = _factorize_cells(labels)
            cell_count = len(first_rows) * (steps.max() + 1)
            is_unique = len(np.unique(steps * len(first_rows) + sensors)) == len(steps)
            if is_unique and len(steps) >= MIN_DENSITY * cell_count and steps.max():
                return _pivot_table(
                    table, columns, steps, sensors, labels[first_rows].tolist(), limits
                )
    return table


def _iter_key_columns(table: RawTable) -> Iterator[int]:
    """The columns that may say which sensor a row is of."""
    for column in range(table.values.shape[1]) if table.names else table.texts:
        name = table.get_name(column)
        if column in table.texts:
            is_key = not TIME_TEXT.search(table.texts[column][0]) and "" not in table.texts[column]
        else:
            is_whole = table.values[0, column].is_integer()
            is_key = is_whole and bool(SENSOR_NAME.search(split_words(name)))
        cells = table.get_cells(column)
        if is_key and not SECTION_NAME.search(split_words(name)) and (cells != cells[0]).any():
            yield column


def _iter_clock_steps(table: RawTable, keys: list[int]) -> Iterator[Indices]:
    """Each row's time step, by each clock that repeats its values."""
    for column in range(table.values.shape[1]):
        cells, name = table.get_cells(column), table.get_name(column)
        is_clock = has_index_name(name) if name else column < 2
        if is_clock and column not in keys and np.sum(cells == cells[len(cells) // 2]) > 1:
            yield _factorize_cells(cells)[0]


def _iter_turn_steps(table: RawTable, keys: list[int]) -> Iterator[Indices]:
    """Each row's time step, if the sensors take turns."""
    labels = table.texts.get(keys[0])
    if labels is None or len(keys) > 1 or np.mean(labels[1:] != labels[:-1]) < 1 / 2:
        return
    sensors, first_rows = _factorize_cells(labels)
    if 4 * (count := len(first_rows)) > len(labels):
        return
    if np.array_equal(sensors[count:], sensors[:-count]):
        yield np.arange(len(labels)) // count
    elif SENSOR_NAME.search(split_words(table.get_name(keys[0]))):
        raise UnusableInputError(
            f"{format_name(table.name)} is in long format: {table.format_column(keys[0])} "
            f"interleaves the rows of {format_list(labels[first_rows])}, at different times. "
            "Pivot it to one row for each time step."
        )


def _factorize_cells(cells: Texts | NDArray[Any]) -> tuple[Indices, Indices]:
    """Each cell's number among the distinct cells in order of appearance, and their first rows."""
    _, first_rows, inverse = np.unique(cells, return_index=True, return_inverse=True)
    return first_rows.argsort().argsort()[inverse], np.sort(first_rows)


def _pivot_table(
    table: RawTable,
    keys: list[int],
    steps: Indices,
    sensors: Indices,
    labels: list[str],
    limits: Limits,
) -> RawTable:
    first_rows = _factorize_cells(steps)[1]
    quantities = [
        column
        for column in table.numeric_columns
        if column not in keys
        and not (table.get_name(column) and has_index_name(table.get_name(column)))
        and not is_named_index(table, column)
        and not np.array_equal(table.values[first_rows[steps], column], table.values[:, column])
    ]
    if not quantities:
        return table
    limits.check_table(table.name, len(first_rows), len(labels) * len(quantities))
    values = np.full((len(first_rows), len(labels), len(quantities)), np.nan)
    values[steps, sensors] = table.values[:, quantities]
    shared = table.select_rows(first_rows).drop_columns([*keys, *quantities])
    suffixes = [f"_{table.get_name(column)}" * (len(quantities) > 1) for column in quantities]
    names = [label + suffix for label in labels for suffix in suffixes]
    return replace(
        shared,
        values=np.hstack([shared.values, values.reshape(len(values), -1)]),
        names=(*shared.names, *names) if shared.names else None,
    ).add_warning(
        f"Pivoted from long format, by {format_list(map(table.format_column, keys))}: "
        f"{format_list(labels)}."
    )
