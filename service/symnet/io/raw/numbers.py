"""Cells, nested lists and named columns as real numbers."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from decimal import Decimal
from types import NoneType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from symnet.data.contents import Role
from symnet.errors import SymNetError, UnusableInputError
from symnet.io.raw.pixels import is_pillow_image
from symnet.io.raw.table import RawTable, Texts, Values, make_ragged_error
from symnet.limits import DEFAULT_CONTEXT, ReadContext
from symnet.messages import format_name

REAL = int | float | np.integer | np.floating | np.bool_ | Decimal
MISSING = re.compile(r"|<?na>?|n/a|nat|null|none|-+|\?|\.|#[a-z/0]+[!?]?", re.I)
GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([,' \xa0\u202f]\d{3})+(\.\d*)?")


def parse_number(cell: str) -> float | None:
    # Python would read an identifier such as 1_2 as twelve.
    if "_" in cell:
        return None
    try:
        return float(cell)
    except ValueError:
        cell = cell.strip()
    if cell.startswith("−"):
        return parse_number("-" + cell[1:])
    return float(re.sub(r"[^-.\d]", "", cell)) if GROUPED.fullmatch(cell) else None


def is_number(cell: str) -> bool:
    return parse_number(cell) is not None


def is_finite_number(cell: str) -> bool:
    return (number := parse_number(cell)) is not None and math.isfinite(number)


def is_word(cell: str) -> bool:
    return not is_number(cell) and not MISSING.fullmatch(cell.strip())


def parse_cells(cells: Sequence[Any] | NDArray[Any]) -> Values:
    """The numbers in cells of any type: NaN for a missing cell, infinity for an invalid one."""
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "buif":
        return cells.astype(np.float64)
    with suppress(TypeError, ValueError, OverflowError):
        if isinstance(next(iter(cells), None), str):
            if "_" not in "".join(cells):
                return np.fromiter(map(float, cells), np.float64, len(cells))
        elif set(map(type, cells)) <= {float, int, NoneType}:
            return np.array(cells, np.float64)
    return np.array([_parse_cell(cell) for cell in cells], np.float64)


def _parse_cell(cell: Any) -> float:
    if isinstance(cell, REAL):
        with suppress(OverflowError, ValueError):
            return float(cell)
        return math.inf
    if (number := parse_number(text := str(cell))) is not None:
        return number
    return math.nan if MISSING.fullmatch(text.strip()) else math.inf


def make_texts(cells: Iterable[Any]) -> Texts:
    return np.array([format_cell(cell) for cell in cells], np.dtypes.StringDType())


def format_cell(cell: Any) -> str:
    """A cell as text: empty for null and NaN, and without the decimals of a whole float."""
    if isinstance(cell, float):
        return "" if math.isnan(cell) else str(cell).removesuffix(".0")
    # The round trip replaces lone surrogates, which JSON allows and NumPy's strings do not.
    data = cell if isinstance(cell, bytes) else str(cell).encode(errors="replace")
    return "" if cell is None else data.decode(errors="replace").strip()


def make_table(
    name: str,
    columns: Sequence[tuple[Any, Any]],
    role: Role | None,
    read_context: ReadContext = DEFAULT_CONTEXT,
) -> RawTable:
    """A table from named columns, some of which may hold text or dates."""
    if len({len(cells) for _, cells in columns}) != 1 or not len(columns[0][1]):
        raise UnusableInputError(
            f"{format_name(name)} has no rows, or columns of different lengths. Give a full table."
        )
    values = np.empty((len(columns[0][1]), len(columns)))
    for index, (_, cells) in enumerate(columns):
        read_context.check()
        values[:, index] = parse_cells(cells)
    counts, invalid_counts = np.isfinite(values).sum(axis=0), np.isinf(values).sum(axis=0)
    text_columns = np.flatnonzero(counts < invalid_counts.clip(min=1)).tolist()
    values[:, text_columns] = np.nan
    texts = {column: make_texts(columns[column][1]) for column in text_columns}
    names = tuple(format_cell(key) for key, _ in columns)
    is_unnamed = all(key == str(index) for index, key in enumerate(names))
    return RawTable(name, values, None if is_unnamed else names, texts, role=role)


def get_shape(values: Any) -> tuple[int, ...]:
    """The shape of nested lists, going by their first items."""
    shape: list[int] = []
    while isinstance(values, list | tuple) and values:
        shape.append(len(values))
        values = values[0]
    if is_pillow_image(values):
        return (*shape, values.height, values.width)
    return (*shape, *((0,) if isinstance(values, list | tuple) else getattr(values, "shape", ())))


def convert_to_numbers(name: str, values: Any) -> NDArray[Any]:
    """An array of real numbers. Cells in a list of rows are read by `parse_cells`."""
    try:
        if isinstance(values, list | tuple) and len(get_shape(values)) == 2:
            check_row_lengths(name, values)
            return np.array([parse_cells(row) for row in values])
        array = np.asarray(values, np.float64 if isinstance(values, list) else None)
        array = array.astype(np.float64) if array.dtype == object else array
    except SymNetError:
        raise
    except (ValueError, TypeError, OverflowError) as error:
        raise UnusableInputError(
            f"{format_name(name)} is not a regular array. Give equal rows of numbers."
        ) from error
    if array.dtype.kind not in "buif":
        raise UnusableInputError(
            f"{format_name(name)} holds text, dates or complex numbers. Give real numbers."
        )
    return array


def check_row_lengths(name: str, rows: Sequence[Any]) -> None:
    lengths = [len(row) if isinstance(row, list | tuple | np.ndarray) else 0 for row in rows]
    width = Counter(lengths).most_common(1)[0][0]
    for number, length in enumerate(lengths, 1):
        if length != width or not length:
            raise make_ragged_error(name, number, length, width or lengths[0])
