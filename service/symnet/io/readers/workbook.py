"""Spreadsheets: `.xlsx`, `.xlsb`, `.xls` and `.ods`."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice

from symnet.data.contents import SkippedEntry
from symnet.errors import UnreadableInputError, UnusableInputError
from symnet.io.raw.numbers import is_number
from symnet.io.raw.table import RawTable, concatenate_tables
from symnet.io.readers.cells import check_blocks, parse_last_rows, parse_rows
from symnet.io.readers.dialects import has_decimal_comma, swap_marks
from symnet.io.readers.headers import SAMPLE_ROWS, Header, Row, find_header
from symnet.io.readers.settings import find_stated_rate
from symnet.io.readers.sheets import read_sheets
from symnet.io.sources import File
from symnet.limits import ReadContext
from symnet.messages import format_list, format_name

MAX_SETTINGS = 20
MAX_SIMILAR_SHEETS = 2
"""A second sheet with the same columns is often a summary. More are each a set."""


@dataclass(frozen=True)
class Sheet:
    """A sheet with numbers, of which only the first rows have been parsed."""

    title: str
    header: Header
    head: list[Row]
    rest: Iterator[Row]
    nominal_rate: float | None

    def get_schema(self) -> tuple[Header, bool]:
        return replace(self.header, first_line=0, warnings=()), self.is_full()

    def is_full(self) -> bool:
        """A sheet of settings has its numbers in one row, or in one short column."""
        column_count = self.header.width - len(self.header.text_columns)
        return min(len(self.head), column_count) > 1 or len(self.head) > MAX_SETTINGS

    def iter_blocks(self, name: str) -> Iterator[RawTable]:
        rows = self.head
        while len(following := list(islice(self.rest, SAMPLE_ROWS))) == SAMPLE_ROWS:
            yield parse_rows(name, rows, self.header)
            rows = following
        yield parse_last_rows(name, rows + following, self.header)


def read_workbook(file: File, read_context: ReadContext) -> RawTable:
    """The first visible sheet with a full table, or else the longest one with numbers."""
    name, sheets = file.name, []
    all_rows = read_sheets(file, read_context)
    for title, rows in all_rows.items():
        sample = list(islice(rows, SAMPLE_ROWS))
        if has_decimal_comma(name, "\t", ["\t".join(cells)[:4096] for _, cells in sample]):
            sample, rows = list(map(_use_decimal_points, sample)), map(_use_decimal_points, rows)
        if any(map(is_number, chain.from_iterable(cells for _, cells in sample))):
            header = find_header(name, sample, read_context.limits)
            head = [row for row in sample if row[0] >= header.first_line]
            above = ("\t".join(cells) for line, cells in sample if line < header.first_line)
            sheets.append(Sheet(title, header, head, rows, find_stated_rate(above)))
    if not sheets:
        raise UnreadableInputError(
            f"{format_name(name)} has no sheet with numbers. Save any formulas with their values."
        )
    sheet = next(filter(Sheet.is_full, sheets), max(sheets, key=lambda sheet: len(sheet.head)))
    similar = [other.title for other in sheets if other.get_schema() == sheet.get_schema()]
    if len(similar) > MAX_SIMILAR_SHEETS:
        raise UnusableInputError(
            f"{format_name(name)} has several sheets with the same columns "
            f"({format_list(similar)}). Give each set its own file, or hide all sheets but one."
        )
    name += f" (sheet {sheet.title})" if len(sheets) > 1 else ""
    blocks = check_blocks(name, sheet.iter_blocks(name), sheet.header, read_context)
    table = concatenate_tables(list(blocks))
    others = (title for title in all_rows if title != sheet.title)
    skipped = (SkippedEntry(format_name(title), "another sheet") for title in others)
    return replace(table, skipped=(*table.skipped, *skipped), nominal_rate=sheet.nominal_rate)


def _use_decimal_points(row: Row) -> Row:
    """Only numbers that are stored as text have commas."""
    return row[0], [swap_marks(cell) if "," in cell else cell for cell in row[1]]
