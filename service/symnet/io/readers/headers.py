"""The top of a table: which rows are titles, settings and header, and where the data starts."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import dropwhile, filterfalse, islice, takewhile

from symnet.errors import UnreadableInputError
from symnet.io.raw.numbers import is_finite_number, is_number, is_word
from symnet.io.readers.header_levels import compose_names
from symnet.limits import Limits
from symnet.messages import format_count, format_name

type Cells = list[str]
type Row = tuple[int, Cells]
"""A row's number in its file, and its cells, of which at least one is not blank."""

SAMPLE_ROWS = 500
BODY_ROWS = 12
MAX_HEADER_ROWS = 6
MAX_ROWS_BEFORE_HEADER = 12
"""So many rows that look like data may precede the header."""
MALFORMED_NUMBER = re.compile(r"(?!.*:)\W*\d[\W\d]*")


@dataclass(frozen=True)
class Header:
    """What the first rows tell about the table."""

    first_line: int
    width: int
    min_width: int
    """A row with fewer cells is incomplete. It may omit a last column of remarks."""
    names: tuple[str, ...] | None = None
    text_columns: frozenset[int] = frozenset()
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Body:
    """The columns of the rows that are certainly data, by which the rows above are judged."""

    length: int
    width: int
    """`length` counts a row's cells, and `width` those up to the last that is ever filled."""
    numeric_columns: list[int]

    def count_words(self, cells: Cells) -> int:
        return sum(_is_name(cells[c]) for c in self.numeric_columns if c < len(cells))

    def is_complete(self, cells: Cells) -> bool:
        return len(cells) > max(self.numeric_columns, default=0)

    def is_header(self, cells: Cells) -> bool:
        is_wide = _count_cells(cells) >= max(self.width - 1, min(self.width, 2))
        return is_wide and 2 * self.count_words(cells) >= max(len(self.numeric_columns), 1)

    def is_data(self, cells: Cells) -> bool:
        """Whether a row is data, even with invalid cells, and no setting like "Rate, 250"."""
        if not (_has_numbers(cells) and self.is_complete(cells)) or self.is_header(cells):
            return False
        key, *values = filter(None, map(str.strip, cells))
        is_sparse = 2 * (len(values) + 1) <= self.width
        if not self.count_words(cells):
            return not (is_sparse and key[0].isalpha() and is_word(key))
        is_repeated = len(values) > 1 and len(set(values)) == 1
        return not (is_word(key) and (is_sparse or is_repeated or len(values) + 1 != self.width))


def is_note(cells: Cells) -> bool:
    filled = [cell for cell in cells if cell.strip()]
    return all(map(is_word, filled)) and not MALFORMED_NUMBER.fullmatch(filled[0])


def find_header(name: str, sample: Sequence[Row], limits: Limits) -> Header:
    """Find the names, the first row of data and the text columns among a file's first rows."""
    rows = [cells for _, cells in sample]
    body = _inspect_body(name, rows, limits)
    start = _find_data_start(rows, body)
    header_rows = _find_header_rows(rows[:start], body)
    if start and not header_rows and _repeats_row_labels(rows[start - 1], rows[start:]):
        header_rows = [["#", *[""] * (body.width - 1)]]
    regular_rows = (cells for cells in rows[start:] if len(cells) == body.length > body.width)
    names = _choose_names(header_rows, body) if header_rows else ()
    width = max(len(names), body.width, *map(_count_cells, regular_rows))
    names += ("",) * (width - len(names)) if names else ()
    others = set(range(width)).difference(body.numeric_columns)
    samples = _exclude_padding(rows[start:])
    text_columns = frozenset(column for column in others if not _holds_numbers(samples, column))
    first_line = sample[start][0] if start < len(sample) else sample[-1][0] + 1
    warnings: tuple[str, ...] = ()
    if count := start - len(header_rows):
        description = "titles, settings or truncated lines"
        warnings = (
            f"Dropped {format_count(count, 'row')} of {description} above row {first_line}.",
        )
    min_width = max(body.numeric_columns, default=0) + 1
    return Header(first_line, width, min_width, names or None, text_columns, warnings)


def _inspect_body(name: str, rows: Sequence[Cells], limits: Limits) -> Body:
    candidates = filter(_has_values, reversed(_exclude_padding(rows)))
    if not (numeric_rows := list(islice(candidates, 2 * BODY_ROWS))):
        raise UnreadableInputError(
            f"{format_name(name)} is not a table of numbers, nor an image, a video or an archive. "
            "Send one of those."
        )
    last_rows = numeric_rows[: (len(numeric_rows) + 1) // 2]
    counts = Counter(map(len, last_rows))
    length = max(counts, key=lambda length: counts[length] * length)
    limits.check_table(name, len(last_rows), length)
    last_rows = [cells for cells in last_rows if len(cells) == length]
    width = max(map(_count_cells, last_rows))
    return Body(length, width, [c for c in range(width) if _holds_numbers(last_rows, c)])


def _exclude_padding(rows: Sequence[Cells]) -> Sequence[Cells]:
    """The rows without those that repeat one cell, if enough of that length remain."""
    if not rows or len({*rows[-1], ""}) > 2:
        return rows
    varied = [row for row in rows if len({*row, ""}) > 2 and len(row) == len(rows[-1])]
    return varied if sum(map(_has_values, varied)) > BODY_ROWS else rows


def _find_data_start(rows: Sequence[Cells], body: Body) -> int:
    """The first row of data. Rows that only look like data may be followed by the header."""
    start = next((index for index, cells in enumerate(rows) if body.is_data(cells)), len(rows))
    has_header = any(map(body.is_header, rows[:start]))
    end = min(start + MAX_ROWS_BEFORE_HEADER, (start + len(rows)) // 2 + 1)
    for index in range(start + 1, end):
        cells, between = rows[index], rows[start:index]
        if _has_numbers(cells) or not body.is_header(cells) or cells in rows[:start]:
            continue
        are_settings = any(body.count_words(row) or len(set(row[1:])) == 1 for row in between)
        if len(set(cells)) > 1 and (are_settings or not has_header):
            return index + _find_data_start(rows[index:], body)
    return start


def _find_header_rows(above: Sequence[Cells], body: Body) -> list[Cells]:
    """The rows of words nearest to the data. Settings for each column may lie between."""

    def is_skippable(cells: Cells) -> bool:
        is_aligned = is_number(cells[0]) or _count_cells(cells) >= max(body.width - 1, 3)
        return _has_numbers(cells) and is_aligned and not body.is_header(cells)

    def is_level_of_numbers(cells: Cells) -> bool:
        is_wide = _count_cells(cells) >= body.width > 3
        return is_wide and not is_number(cells[0]) and not any(map(is_word, cells[2:]))

    nearest = dropwhile(is_skippable, reversed(above))
    rows = list(islice(nearest, 1))
    rows += takewhile(lambda row: not _has_numbers(row), filterfalse(is_level_of_numbers, nearest))
    if rows and _has_numbers(rows[0]) and not body.is_header(rows[0]):
        return []
    # A row with one cell is a title, where a level of the header has several.
    rows = [row for row in rows if body.is_header(row) or sum(map(bool, row)) > 1]
    return rows[:MAX_HEADER_ROWS][::-1] if any(map(body.is_header, rows)) else []


def _choose_names(rows: list[Cells], body: Body) -> tuple[str, ...]:
    """The names about the row with the most of them: not a title above, nor units below."""
    scores = [
        (body.is_header(row), _count_cells(row) == body.width, len(set(filter(is_word, row))))
        for row in rows
    ]
    main = scores.index(max(scores))
    names = compose_names(rows, main, max(_count_cells(rows[main]), body.width))
    return names if len(set(names)) > 1 or (len(names) == 1 and names[0]) else ()


def _repeats_row_labels(cells: Cells, below: Sequence[Cells]) -> bool:
    """Whether a row is a matrix's header of numbers, with no cell above the row labels."""
    return len(below) > 1 and all(a == row[0] for a, row in zip(cells, below, strict=False))


def _holds_numbers(rows: Sequence[Cells], column: int) -> bool:
    cells = [row[column] for row in rows if column < len(row) and row[column]][:BODY_ROWS]
    if cells and all(map(is_finite_number, cells[::5])):  # Three cells settle most columns.
        return True
    others = [cell for cell in cells if not is_finite_number(cell)]
    return len(cells) - len(others) >= max(sum(map(is_word, others)), 1)


def _has_values(cells: Cells) -> bool:
    return any(map(is_finite_number, reversed(cells)))


def _has_numbers(cells: Cells) -> bool:
    return any(is_number(cell) or MALFORMED_NUMBER.fullmatch(cell) for cell in cells)


def _is_name(cell: str) -> bool:
    return is_word(cell) and not MALFORMED_NUMBER.fullmatch(cell)


def _count_cells(cells: Cells) -> int:
    """The cells up to the last that is not blank."""
    return next(count for count in range(len(cells), 0, -1) if cells[count - 1].strip())
