"""A table as its file has it, before it is known which columns are channels."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from symnet.data.contents import Role, SkippedEntry
from symnet.errors import UnusableInputError
from symnet.io.sources import Source
from symnet.messages import format_count, format_list, format_name

type Values = NDArray[np.float64]
type Mask = NDArray[np.bool_]
type Texts = NDArray[Any]
"""Strings, of NumPy's `StringDType`."""

MAX_WARNINGS = 20
MAX_VALUE = 1e100
"""Beyond this, sums of products overflow."""


@dataclass(frozen=True, eq=False)
class RawTable(Source):
    """Rows and columns of numbers: NaN for a missing cell, and infinity for an invalid one."""

    values: Values = field(repr=False)
    names: tuple[str, ...] | None = None
    """The header. An index column's name is often empty."""
    texts: Mapping[int, Texts] = field(default_factory=dict, repr=False)
    """The columns that do not hold numbers, as written. Their `values` are NaN."""
    lines: NDArray[np.int64] | None = field(default=None, repr=False)
    """Each row's number in the file."""
    role: Role | None = None
    skipped: tuple[SkippedEntry, ...] = ()
    row_names: tuple[str, ...] = field(default=(), repr=False)
    """A data frame's index, if it is text."""
    warnings: tuple[str, ...] = ()
    rate: float | None = None
    """The sampling rate in Hz, if the format stores one."""
    nominal_rate: float | None = None
    """The rate that the file's settings state. A time column overrides it."""
    is_joined: bool = False
    """Whether the columns come from several files, so that their order means nothing."""

    @cached_property
    def numeric_columns(self) -> list[int]:
        return [column for column in range(self.values.shape[1]) if column not in self.texts]

    def get_name(self, column: int) -> str:
        return self.names[column] if self.names else ""

    def get_cells(self, column: int) -> Texts | Values:
        return self.texts.get(column, self.values[:, column])

    def get_texts(self, column: int) -> Texts:
        """A column as text, which is empty for a missing cell."""
        if column in self.texts:
            return self.texts[column]
        numbers, indices = np.unique(self.values[:, column], return_inverse=True)
        texts: Texts = np.array([f"{number:.15g}".replace("nan", "") for number in numbers], "T")
        return texts[indices]

    def get_line(self, row: int) -> int:
        return row + 1 if self.lines is None else int(self.lines[row])

    def get_row_names(self) -> tuple[str, ...] | None:
        """The first column of text, if it identifies each row."""
        names = self.row_names or tuple(next(iter(self.texts.values()), ()))
        return names if len(set(names)) == len(self.values) else None

    def format_column(self, column: int) -> str:
        name = self.get_name(column)
        return f"column {column + 1}" + (f" ({format_name(name)})" if name else "")

    def format_rows(self, mask: Mask) -> str:
        """The numbers in the file of the rows in `mask`, as in "rows 3, 7 to 9"."""
        runs = np.transpose(find_runs(mask)).tolist()
        bounds = (dict.fromkeys(map(self.get_line, (start, end - 1))) for start, end in runs)
        return f"row{'s' * int(mask.sum() > 1)} " + format_list(
            " to ".join(map(str, lines)) for lines in bounds
        )

    def select_rows(self, rows: slice | NDArray[Any]) -> Self:
        lines = np.arange(1, len(self.values) + 1) if self.lines is None else self.lines
        texts = {column: cells[rows] for column, cells in self.texts.items()}
        return replace(self, values=self.values[rows], texts=texts, lines=lines[rows], row_names=())

    def drop_rows(self, mask: Mask, description: str) -> Self:
        if not mask.any():
            return self
        count, rows = format_count(int(mask.sum()), "row"), self.format_rows(mask)
        return self.select_rows(~mask).add_warning(f"Dropped {count} {description}: {rows}.")

    def drop_columns(self, columns: Collection[int]) -> Self:
        kept = [column for column in range(self.values.shape[1]) if column not in columns]
        texts = {new: self.texts[old] for new, old in enumerate(kept) if old in self.texts}
        names = self.names and tuple(self.names[column] for column in kept)
        return replace(self, values=self.values[:, kept], names=names, texts=texts)

    def add_warning(self, warning: str) -> Self:
        return replace(self, warnings=(*self.warnings, warning))

    def transpose(self, columns: Sequence[int]) -> Self:
        values, names = self.get_values(columns).T, self.get_row_names()
        return replace(self, values=values, names=names, texts={}, lines=None, row_names=())

    def select_values(self, columns: Sequence[int]) -> Values:
        is_whole = list(columns) == list(range(self.values.shape[1]))
        return np.ascontiguousarray(self.values if is_whole else self.values.take(columns, axis=1))

    def get_values(self, columns: Sequence[int], allow_missing: bool = False) -> Values:
        """These columns, refused at the first cell that is not a finite number."""
        if text_columns := self.texts.keys() & columns:
            raise UnusableInputError(
                f"In {format_name(self.name)}, {self.format_column(min(text_columns))} is empty "
                "or holds text, not numbers. Fill it in, or choose other columns."
            )
        values = self.select_values(columns)
        if values.size and not -MAX_VALUE < values.min() <= values.max() < MAX_VALUE:
            is_invalid = abs(values) >= MAX_VALUE if allow_missing else ~(abs(values) < MAX_VALUE)
            for row, index in np.argwhere(is_invalid)[:1].tolist():
                is_missing = np.isnan(values[row, index])
                cause = "missing (empty, null, NaN)" if is_missing else "text, or beyond ±1e100"
                raise UnusableInputError(
                    f"In {format_name(self.name)}, row {self.get_line(row)}, "
                    f"{self.format_column(columns[index])} is {cause}. Put a finite number there."
                )
        return values


def concatenate_tables(blocks: Sequence[RawTable]) -> RawTable:
    """One table from consecutive blocks of a file."""
    first = blocks[0]
    if len(blocks) == 1:
        return first
    return replace(
        first,
        values=np.concatenate([block.values for block in blocks]),
        texts={key: np.concatenate([block.texts[key] for block in blocks]) for key in first.texts},
        lines=np.concatenate([np.asarray(block.lines) for block in blocks]),
        warnings=tuple(warning for block in blocks for warning in block.warnings)[:MAX_WARNINGS],
    )


def find_runs(mask: Mask) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The starts and the exclusive ends of the runs of True."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return edges[::2], edges[1::2]


def make_ragged_error(name: str, row: int, length: int, expected: int) -> UnusableInputError:
    return UnusableInputError(
        f"In {format_name(name)}, row {row} has {length} values where the others have {expected}. "
        "Give every row the same length."
    )
