"""Rows of text cells to a table, without the notes and totals below the data."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from itertools import islice, zip_longest

import numpy as np

from symnet.errors import UnreadableInputError, UnusableInputError
from symnet.io.raw.numbers import is_number, parse_cells
from symnet.io.raw.table import RawTable, Texts, make_ragged_error
from symnet.io.readers.headers import Header, Row, is_note
from symnet.io.readers.preambles import remove_preamble
from symnet.limits import ReadContext
from symnet.messages import format_count, format_name

MAX_TOTALS = 12
MAX_INCOMPLETE_FRACTION = 0.1
STATISTIC = re.compile(
    r"\W*((grand )?totals?|sum(me|a)?|somme|count|mean|average|avg|mittelwert|moyenne|media|median"
    r"|sd|st(an)?d(ard)?\W*(dev\w*)?|var(iance)?|min(imum)?|max(imum)?)\W*",
    re.I,
)


def parse_rows(name: str, rows: Sequence[Row], header: Header) -> RawTable:
    """A block of the table below `header`, without its incomplete lines and messages."""
    columns = zip_longest([""] * header.width, *(cells for _, cells in rows), fillvalue="")
    values, texts = np.full((len(rows), header.width), np.nan), {}
    for index, (_, *column) in enumerate(islice(columns, header.width)):
        if index in header.text_columns:
            texts[index] = strip_cells(column)
        else:
            values[:, index] = parse_cells(column)
    table = RawTable(name, values, header.names, texts, np.array([line for line, _ in rows], int))
    return _drop_irregular_rows(table, rows, header)


def _drop_irregular_rows(table: RawTable, rows: Sequence[Row], header: Header) -> RawTable:
    name, values, width = table.name, table.values, header.width
    lengths = np.array([len(cells) for _, cells in rows], int)
    is_short, has_trailing_text = lengths < header.min_width, np.zeros(len(rows), bool)
    for index in np.flatnonzero(lengths > width).tolist():
        line, cells = rows[index]
        if any(map(is_number, cells[width:])):
            raise make_ragged_error(name, line, len(cells), width)
        has_trailing_text[index] = bool("".join(cells[width:]).strip())
    has_words = has_trailing_text | np.isinf(values).any(axis=1)
    # A message may have its time in a numeric column.
    max_numbers = int(len(table.numeric_columns) > 2)
    is_message = has_words & (np.isfinite(values).sum(axis=1) <= max_numbers)
    for index in np.flatnonzero(is_message).tolist():
        line, cells = rows[index]
        if header.names and tuple(map(str.strip, cells[:width])) == header.names:
            raise UnusableInputError(
                f"In {format_name(name)}, row {line} repeats the header, so the file may hold "
                "several recordings. Give each its own file, or remove the row."
            )
    if (is_short := is_short & ~is_message).sum() > max(2, MAX_INCOMPLETE_FRACTION * len(rows)):
        line, cells = rows[int(is_short.argmax())]
        raise make_ragged_error(name, line, len(cells), width)
    if (has_trailing_text & ~is_message).any():
        table = table.add_warning(
            f"Ignored the text that ends {table.format_rows(has_trailing_text)}."
        )
    table = table.drop_rows(is_message, "with a message and no sample")
    return table.drop_rows(is_short[~is_message], "from truncated lines")


def parse_last_rows(name: str, rows: list[Row], header: Header) -> RawTable:
    """The last block of a table, without the notes and statistics that end it."""
    table = parse_rows(name, rows[: (end := _find_footer(rows, header))], header)
    if end == len(rows):
        return table
    count = format_count(len(rows) - end, "row")
    return table.add_warning(f"Dropped {count} of notes or totals, from row {rows[end][0]} on.")


def strip_cells(cells: Sequence[str]) -> Texts:
    return np.array(list(map(str.strip, cells)), "T")


def mentions_statistic(text: str) -> bool:
    """Whether one of the last lines may be a total."""
    return any(map(STATISTIC.match, text.rsplit("\n", MAX_TOTALS + 1)))


def _find_footer(rows: list[Row], header: Header) -> int:
    end = len(rows)
    while end and is_note(rows[end - 1][1]):
        end -= 1
    start = max(end - MAX_TOTALS, 0)
    if not any(STATISTIC.fullmatch(_get_title(row)) for row in rows[start:end]):
        return end
    titles = list(map(_get_title, rows[:end]))
    is_worded = 0 in header.text_columns and titles[0][0].isalpha()
    if is_worded and end == header.width - 1:
        return end  # A matrix's rows are named after its channels, one of which may be "mean".
    for index in range(start, end):
        # A name that recurs is a value, as in a column of phases that ends with "max".
        footer, others = titles[index:], (*titles[:index], *(header.names or ()))
        if STATISTIC.fullmatch(footer[0]) and all(
            (STATISTIC.fullmatch(title) or title[-1] == "%" or title[0].isalpha() > is_worded)
            and title not in others
            and footer.count(title) == 1
            for title in footer
        ):
            return _find_footer(rows[:index], header)
    return end


def _get_title(row: Row) -> str:
    return next(filter(None, map(str.strip, row[1])))


def check_blocks(
    name: str, blocks: Iterable[RawTable], header: Header, read_context: ReadContext
) -> Iterator[RawTable]:
    """The blocks that have rows, within the limits, and without a preamble of numbers."""
    row_count = 0
    for block in blocks:
        read_context.check()
        if len(block.values):
            if not row_count:
                block = remove_preamble(reduce(RawTable.add_warning, header.warnings, block))
            row_count += len(block.values)
            read_context.limits.check_table(name, row_count, block.values.shape[1])
            yield block
    if not row_count:
        raise UnreadableInputError(f"{format_name(name)} has no rows of numbers. Check the export.")
