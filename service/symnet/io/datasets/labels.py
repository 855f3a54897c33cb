"""The files and patterns that give sets their labels and groups."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable

from symnet.errors import Parameter, UnusableInputError
from symnet.io.datasets.label_files import read_cells
from symnet.io.paths import split_path
from symnet.io.sources import Source
from symnet.messages import format_name

GROUPS = Parameter("groups")
LABEL_NAME = re.compile(r"labels?|class(es)?|y|targets?|category", re.I)
GROUP_NAME = re.compile(r"(groups?|subjects?|patients?|persons?|participants?)([ _]?id)?", re.I)
SET_NAME = re.compile(r"(set|file|recording|video)([ _]?(name|path))?|path", re.I)
WHOLE_FLOAT = re.compile(r"-?\d+\.(0|\d+e\+\d\d)")
MAX_TITLE_ROWS = 12

type GroupFinder = Callable[[int, str, str], str]
"""A set's group, from its index in the data, its label and its name."""


def read_labels(file: Source, count: int) -> list[str]:
    """The labels of `count` sets, in order: the column or array that is named so, or the last."""
    return [row[-1] for row in _read_rows(file, LABEL_NAME, count)]


def make_group_finder(groups: Source | str, count: int) -> GroupFinder:
    """Find groups in this table, or by this regular expression."""
    if isinstance(groups, Source):
        return _read_group_table(groups, count)
    try:
        pattern = re.compile(groups)
    except re.error as error:
        message = t"{GROUPS} is neither a file nor a regular expression: {error}."
        raise UnusableInputError(message) from error

    def find_group(index: int, label: str, name: str) -> str:
        match = pattern.search(name)
        if not match or not (group := match[min(1, pattern.groups)]):
            raise UnusableInputError(
                t"The pattern of {GROUPS} finds no group in the name of {format_name(label)}/"
                t"{format_name(name)}. It must match the name of every set."
            )
        return group

    return find_group


def _read_group_table(file: Source, count: int) -> GroupFinder:
    rows = _read_rows(file, GROUP_NAME, count)
    if all(len(row) == 1 for row in rows):
        if len(rows) != count:
            raise UnusableInputError(
                f"{file.name} has {len(rows):,} groups for {count:,} sets. Give one for each, or "
                "two columns: a set's name and its group."
            )
        return lambda index, label, name: rows[index][0]
    known: dict[str, set[str]] = {}
    for row in rows:
        parts = split_path(unicodedata.normalize("NFC", row[0]))[-2:] or [""]
        for key in {"/".join(parts), "/".join([*parts[:-1], parts[-1].rsplit(".", 1)[0]])}:
            known.setdefault(key, set()).add(row[-1])

    def find_group(index: int, label: str, name: str) -> str:
        groups = known.get(f"{label}/{name}") or known.get(name, set())
        if len(groups) != 1:
            raise UnusableInputError(
                f"{file.name} gives {'several groups' if groups else 'no group'} for "
                f"{format_name(label)}/{format_name(name)}. Give each set one row: SET or "
                "CLASS/SET, and then its group."
            )
        return min(groups)

    return find_group


def _read_rows(file: Source, value_name: re.Pattern[str], count: int) -> list[list[str]]:
    """The rows of a small table, without its header. The column `value_name` ends each."""
    rows = read_cells(file, value_name)
    width = max(map(len, rows[-2:]))
    if (top := _find_header_row(rows, value_name, count)) is not None:
        header = [*[""] * (width - len(rows[top])), *rows[top]]  # R names no column of row names.
        rows = _select_columns(
            header, [row + [""] * len(header) for row in rows[top + 1 :]], value_name
        )
    rows = _trim_rows(rows, count)
    for number, row in enumerate(rows, 1):
        if not row[-1] or len(row) != len(rows[0]):
            raise UnusableInputError(f"In {file.name}, entry {number} is incomplete. Fill it in.")
        if "\ufffd" in row[-1]:
            raise UnusableInputError(
                f"In {file.name}, entry {number} is not UTF-8. Save it as that."
            )
    one_hot = [*"0" * (width - 1), "1"]
    if width > 2 and all(sorted(map(_normalize_number, row)) == one_hot for row in rows):
        raise UnusableInputError(f"{file.name} is one-hot. Give one column, with each set's class.")
    return [[*row[:-1], _normalize_number(row[-1])] for row in rows]


def _find_header_row(rows: list[list[str]], value_name: re.Pattern[str], count: int) -> int | None:
    """The last of the first rows that names the column. A class may be called "target", too."""
    fallback = None
    for top in reversed(range(min(MAX_TITLE_ROWS + 1, len(rows)))):
        if (column := _find_column(value_name, rows[top])) is None:
            continue
        name, above, below = rows[top][column], rows[:top], rows[top + 1 :]
        is_first = all(_count_filled(row) < _count_filled(rows[top]) for row in above)
        if (is_first or len(below) >= count) and not any(name in row for row in above + below):
            if fallback is None or _count_filled(rows[top]) == _count_filled(rows[fallback]) > 1:
                return top
        elif len(below) == count:
            fallback = top
    return fallback


def _trim_rows(rows: list[list[str]], count: int) -> list[list[str]]:
    """The rows without the titles, header, units and totals that exceed the sets' `count`."""
    if not 0 < len(rows) - count <= MAX_TITLE_ROWS:
        return rows
    width, counts = _count_filled(rows[len(rows) // 2]), Counter(row[-1] for row in rows)
    end = len(rows) - (_count_filled(rows[-1]) < width)
    above, kept = rows[: end - count], rows[end - count : end]
    # A header's value occurs once, which tells only where no other does.
    are_repeated = all(counts[row[-1]] > 1 for row in kept)
    if all(_count_filled(row) < width or (are_repeated and counts[row[-1]] == 1) for row in above):
        return kept
    return rows


def _count_filled(row: list[str]) -> int:
    return len(row) - row.count("")


def _find_column(name: re.Pattern[str], header: list[str]) -> int | None:
    return next((column for column, cell in enumerate(header) if name.fullmatch(cell)), None)


def _select_columns(
    header: list[str], rows: list[list[str]], value_name: re.Pattern[str]
) -> list[list[str]]:
    """One column, after the sets' names if the table has them."""
    column = _find_column(value_name, header) or 0
    key, label = _find_column(SET_NAME, header), _find_column(LABEL_NAME, header)
    if key is None:
        has_index = [row[0] for row in rows] == list(map(str, range(len(rows))))
        key = next((c for c in range(has_index, column) if c != label), None)
    if key is None:
        return [[row[column]] for row in rows]
    if label is not None and len({row[key] for row in rows}) < len(rows):
        return [[f"{row[label]}/{row[key]}", row[column]] for row in rows]
    return [[row[key], row[column]] for row in rows]


def _normalize_number(text: str) -> str:
    """A whole number that was saved as a float loses its decimals."""
    is_whole = WHOLE_FLOAT.fullmatch(text) and float(text).is_integer()
    return str(int(float(text))) if is_whole else text
