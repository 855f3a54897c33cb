"""Columns of labels, subjects and events, which annotate a recording and are not part of it."""

import re
import shlex
from collections.abc import Sequence

import numpy as np

from symnet.errors import Message, Parameter, UnusableInputError
from symnet.io.interpret.housekeeping import is_event_column
from symnet.io.interpret.indexes import is_index
from symnet.io.raw.table import RawTable
from symnet.messages import format_list, format_name

SUBJECT_NAME = re.compile(r"(subject|participant)([ _]?id)?", re.I)
LABEL_NAME = re.compile(r"(label|class)([ _]?id)?", re.I)
CODE_NAME = re.compile(r"(activity|action|gesture|target|condition)([ _]?(id|code|label))?", re.I)
"""These name a label where they hold whole numbers, and otherwise a measurement."""
MIN_RUN_ROWS = 8


def refuse_annotation_columns(schema: Sequence[RawTable]) -> None:
    """Refuse a column of labels or subjects: a model would learn it, and nothing else."""
    if len(tables := [table for table in schema if len(table.values) > 1]) < 2:
        return
    first, constant, differing = tables[0], [], []
    for column in range(first.values.shape[1]):
        series = [table.get_cells(column) for table in tables]
        if all((cells == cells[0]).all() for cells in series):
            constant.append(column)
            if any(cells[0] != series[0][0] for cells in series) and not is_index(tables, column):
                differing.append(column)
    named = [
        column
        for column in first.numeric_columns
        if column not in constant
        and (SUBJECT_NAME.fullmatch(first.get_name(column)) or _has_label_name(first, column))
    ]
    if len(constant) == first.values.shape[1] or not (differing or named):
        return
    cause = "constant within each set but differs between sets" if differing else "named"
    advice = "" if differing else t" {advise_windows('DATA', first) or ''}"
    raise UnusableInputError(
        t"In tables such as {format_name(first.name)}, "
        t"{format_list(map(first.format_column, differing or named))} is {cause}, as a label or a "
        t"subject is. Remove it, or choose the channels with {Parameter('columns')}.{advice}"
    )


def advise_windows(data_name: str, table: RawTable) -> Message | None:
    """How to train on a long recording, if `table` has a column of labels or of events."""
    columns = range(table.values.shape[1])
    labels = [column for column in columns if _has_label_runs(table, column)]
    events = [column for column in columns if _has_events(table, column)]
    if not (labels or events):
        return None
    column = max(labels or events, key=lambda column: (_has_label_name(table, column), column))
    name = format_name(table.get_name(column) or str(column + 1))
    parameter = Parameter("label_column" if labels else "event_column", name)
    options = [Parameter(parameter.name, shlex.quote(name)), Parameter("epoch", "0s:1s")]
    arguments = " ".join(option.format_option() for option in options[: 1 if labels else 2])
    return (
        t"To train on the {'labelled runs' if labels else 'events'} of a long recording, pass "
        t"{parameter}: symnet train {shlex.quote(format_name(data_name))} {arguments}"
    )


def _has_label_name(table: RawTable, column: int) -> bool:
    name, values = table.get_name(column), table.values[:, column]
    is_code = CODE_NAME.fullmatch(name) and np.array_equal(values, values.round(), equal_nan=True)
    return bool(is_code or LABEL_NAME.fullmatch(name))


def _has_label_runs(table: RawTable, column: int) -> bool:
    """Whether a column holds text or whole numbers that last for many rows."""
    values = table.values[:, column]
    if not np.array_equal(values, values.round(), equal_nan=True) or _has_events(table, column):
        return False
    cells = table.get_texts(column)
    change_count = int(np.count_nonzero(cells[1:] != cells[:-1]))
    is_lasting = (change_count + 1) * MIN_RUN_ROWS <= len(cells)
    if _has_label_name(table, column):
        return is_lasting
    return is_lasting and change_count > 0 and not is_index([table], column)


def _has_events(table: RawTable, column: int) -> bool:
    if column not in table.texts:
        return is_event_column([table], column)
    is_filled = table.texts[column] != ""
    return bool(is_filled.any() and not (is_filled[1:] & is_filled[:-1]).any())
