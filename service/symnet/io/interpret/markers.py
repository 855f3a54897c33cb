"""The label or event column of a continuous recording, taken out of its table as annotations."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from symnet.data.windowing import Annotation
from symnet.io.raw.annotations import ANNOTATIONS_COLUMN, AnnotatedTable
from symnet.io.raw.names import find_column
from symnet.io.raw.numbers import parse_number
from symnet.io.raw.table import RawTable

EMPTY_CELL = re.compile(r"|(?i:nan)|NA|<NA>|#?N/A")
"""How pandas, R and spreadsheets write an empty cell. `none` and `null` may be classes."""


def take_annotations(
    table: RawTable, column: str, are_events: bool, first_row: int = 0
) -> tuple[RawTable, list[Annotation] | None]:
    """The table without `column`, and the annotations that start in it, or None without one.

    `first_row` is the index of the table's first row in the recording, by which they count.
    """
    if (index := find_column(table.names, table.values.shape[1], column)) is None:
        if column.casefold() != ANNOTATIONS_COLUMN or not isinstance(table, AnnotatedTable):
            return table, None
        bounds = first_row, first_row + len(table.values)
        start, end = (bisect_left(table.annotations, (row,)) for row in bounds)
        return table, [each for each in table.annotations[start:end] if each.text]
    cells, annotations = table.get_texts(index), list[Annotation]()
    edges = [0, *(np.flatnonzero(cells[1:] != cells[:-1]) + 1).tolist(), len(cells)]
    for start, end in pairwise(edges):
        if EMPTY_CELL.fullmatch(text := str(cells[start])):
            continue
        if not are_events:
            annotations.append(Annotation(first_row + start, first_row + end, text))
        elif parse_number(text) != 0:
            rows = range(first_row + start, first_row + end)
            annotations += (Annotation(row, row + 1, text) for row in rows)
    return table.drop_columns([index]), annotations


def align_annotations(
    annotations: Sequence[Annotation], row_indices: NDArray[np.intp], first_step: int = 0
) -> list[Annotation]:
    """Annotations of the input's rows, as those of the time steps that `row_indices` describes."""
    bounds = np.array([each[:2] for each in annotations], int).reshape(-1, 2)
    if row_indices[0] > row_indices[-1]:
        steps = len(row_indices) - row_indices[::-1].searchsorted(bounds[:, ::-1])
    else:
        steps = row_indices.searchsorted(bounds)
    pairs = zip((steps + first_step).tolist(), annotations, strict=True)
    return sorted(Annotation(start, end, each.text) for (start, end), each in pairs)
