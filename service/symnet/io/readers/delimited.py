"""Delimited text: commas, semicolons, tabs, bars or spaces, with decimal points or commas.

Rows are split into cells and parsed as a workbook's are, but regular runs of numbers go through
simdjson. Polars would cost a small table 0.4 ms where that takes 0.01 ms, and its process 0.16 s
and 35 MB.
"""

import io
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice, repeat
from typing import Any

import numpy as np
import simdjson

from symnet.errors import UnusableInputError
from symnet.io.raw.names import find_column
from symnet.io.raw.numbers import is_word
from symnet.io.raw.table import RawTable, Values, concatenate_tables
from symnet.io.readers.cells import (
    check_blocks,
    mentions_statistic,
    parse_last_rows,
    parse_rows,
    strip_cells,
)
from symnet.io.readers.dialects import DELIMITERS, Dialect, detect_dialect
from symnet.io.readers.headers import SAMPLE_ROWS, Header, find_header
from symnet.io.readers.settings import find_stated_rate
from symnet.io.sources import File
from symnet.limits import MIB, ReadContext
from symnet.messages import format_list, format_name, translate_decode_errors

CHUNK_SIZE = MIB // 4
ENOUGH_LINES = re.compile(r"(.*+\n){20}")
MAX_ROWS_ABOVE_DATA = 1000
PLAIN_HEADER = re.compile(r'(?!(na|nan|inf|null|none|n/a)\b)([a-z][^,"\n]*[,\n]){2,}', re.I)
OCTAVE_VARIABLE = re.compile(r"^# name: (.*)", re.M)
COMMENT_LINE = re.compile(r"\n *(#\D|%|//)")
LAST_NUMBER = re.compile(r"[,;\t| ]+-?\d*((?:\.\d*)?)$")
PLAIN = Dialect()
ROW_END = 7e307
"""Put after each row of a flat list, to show that the rows were equally long."""
ROW_SEPARATOR = b",%r," % ROW_END
EMPTY_CELL = 6e307
"""Stands for an empty cell between two others, since JSON has no NaN."""


def read_delimited(file: File, read_context: ReadContext) -> RawTable:
    return concatenate_tables(list(iter_tables(file, read_context)))


def iter_tables(
    file: File, read_context: ReadContext, text_column: str | None = None
) -> Iterator[RawTable]:
    """Consecutive blocks of a text table. `text_column` is kept as written, even if numeric."""
    file, name = file.materialize(), file.name
    _check_line_count(file, read_context)
    encoding = json.detect_encoding(file.slice(0, 4))
    with (
        translate_decode_errors(name, "a table"),
        io.TextIOWrapper(file.open(), encoding, "replace") as stream,
    ):
        chunks = _iter_chunks(name, stream, read_context)
        head, is_last = next(chunks)
        if text_column is None and (block := _parse_plain_head(name, head)):
            width = block.values.shape[1]
            header = Header(block.get_line(-1) + 1, width, width, block.names)
            blocks: Iterator[RawTable] = chain([block], _iter_blocks(name, chunks, PLAIN, header))
        else:
            dialect, header = _inspect_head(name, head, text_column, read_context)
            lines = head.split("\n", count := header.first_line - 1)
            above, body = lines[:count], "".join(lines[count:])
            blocks = _iter_blocks(name, chain([(body, is_last)], chunks), dialect, header)
            if rate := find_stated_rate(above):
                blocks = (replace(block, nominal_rate=rate) for block in blocks)
        yield from check_blocks(name, blocks, header, read_context)


def _check_line_count(file: File, read_context: ReadContext) -> None:
    """Refuse a table that is plainly too long before parsing any of it."""
    count, head = 0, file.read_head()
    if 2 * head.count(b"\n") * file.size <= len(head) * read_context.limits.rows:
        return
    for start in range(0, file.size, 4 * MIB):
        ends = np.flatnonzero(np.frombuffer(file.slice(start, 4 * MIB), np.uint8) == ord("\n"))
        count += int(np.count_nonzero(np.diff(ends) > 3))
        read_context.limits.check_rows(file.name, count - MAX_ROWS_ABOVE_DATA)


def _iter_chunks(
    name: str, stream: io.TextIOWrapper, read_context: ReadContext
) -> Iterator[tuple[str, bool]]:
    """Runs of whole lines, and whether each is the last, which is long enough for any footer."""
    chunk = ""
    while len(text := stream.read(CHUNK_SIZE)) == CHUNK_SIZE:
        if len(line := stream.readline()) > MIB:
            read_context.limits.check_rows(name, max(map(line.count, DELIMITERS)))
        has_rows = ENOUGH_LINES.match(chunk)
        # An odd quote is open, unless it is an ordinary character that nothing closes.
        if has_rows and not ('"' in chunk and chunk.count('"') % 2 and len(chunk) < 4 * MIB):
            yield chunk, False
            chunk = ""
        chunk += text + line
    yield _cut_truncated_number(chunk + text), True


def _cut_truncated_number(text: str) -> str:
    """Remove a last number that has no line end, and fewer decimals than all of those above it."""
    if text.endswith("\n") or len(lines := text.rsplit("\n", 7)[1:]) < 7:
        return text
    *above, last = (LAST_NUMBER.search(line[-40:]) for line in lines)
    lengths = {len(match[1]) if match else 0 for match in above}
    if last and len(lengths) == 1 and len(last[1]) < min(lengths) > 2:
        return text.removesuffix(last[0])
    return text


def _iter_blocks(
    name: str, chunks: Iterator[tuple[str, bool]], dialect: Dialect, header: Header
) -> Iterator[RawTable]:
    line = header.first_line
    for text, is_last in chunks:
        may_have_footer = is_last and header.text_columns and mentions_statistic(text[-8192:])
        if not may_have_footer and (block := _parse_regular_rows(name, text, dialect, header)):
            yield replace(block, lines=line + np.arange(len(block.values)))
            line += len(block.values)
        else:
            rows = list(dialect.iter_rows(text.split("\n"), line))
            yield (parse_last_rows if is_last else parse_rows)(name, rows, header)
            line += text.count("\n")


def _parse_plain_head(name: str, text: str) -> RawTable | None:
    """The commonest table, commas and numbers under at most a line of names, needs no search."""
    names, first_line = None, 1
    if PLAIN_HEADER.fullmatch(text, 0, end := text.find("\n") + 1):
        names, text, first_line = tuple(map(str.strip, text[:end].split(","))), text[end:], 2
    values = _parse_numbers(text, PLAIN)
    if values is None or (names and len(names) != values.shape[1]):
        return None
    if values.shape[1] == 2 and "." not in text:
        return None  # It may be one column with decimal commas.
    return RawTable(name, values, names, lines=first_line + np.arange(len(values)))


def _inspect_head(
    name: str, text: str, text_column: str | None, read_context: ReadContext
) -> tuple[Dialect, Header]:
    if "Octave" in text[:80] and len(variables := OCTAVE_VARIABLE.findall(text)) > 1:
        # Only comments separate them, so they would be read as one table.
        raise UnusableInputError(
            f"{format_name(name)} is Octave's text with several variables "
            f"({format_list(variables)}). Save one alone, or save them with -v7."
        )
    lines = text.split("\n", MAX_ROWS_ABOVE_DATA)[:MAX_ROWS_ABOVE_DATA]
    dialect = detect_dialect(name, lines)
    sample = list(islice(dialect.iter_rows(lines), SAMPLE_ROWS))
    header = find_header(name, sample, read_context.limits)
    names = header.names or _find_commented_names(lines[: header.first_line - 1], dialect, header)
    header = replace(header, names=names)
    if text_column and (column := find_column(names, header.width, text_column)) is not None:
        dialect = replace(
            dialect, affixes={c: a for c, a in dialect.affixes.items() if c != column}
        )
        header = replace(header, text_columns=header.text_columns | {column})
    if dialect.affixes:
        columns = format_list(f"column {column + 1}" for column in dialect.affixes)
        warning = f"Dropped the prefix, unit or terminator around the numbers in {columns}."
        header = replace(header, warnings=(*header.warnings, warning))
    return dialect, header


def _find_commented_names(
    lines: Sequence[str], dialect: Dialect, header: Header
) -> tuple[str, ...] | None:
    """The header that `numpy.savetxt` writes as a comment. With spaces, it may be a sentence."""
    if not lines or dialect.delimiter == " ":
        return None
    cells = tuple(map(str.strip, dialect.split_line(lines[-1].lstrip("#% "))))
    return cells if len(cells) == header.width and all(map(is_word, cells)) else None


def _parse_numbers(text: str, dialect: Dialect, has_gaps: bool = False) -> Values | None:
    """Equal rows of nothing but numbers, which are JSON once commas separate them all."""
    if "[" in text or ("," in text and dialect.delimiter != "," and not dialect.decimal_comma):
        return None
    if dialect.decimal_comma and ("." in text or dialect.delimiter == ","):
        return None
    if dialect.delimiter != ",":
        text = text.replace(",", ".").replace(dialect.delimiter, ",")
    if has_gaps:  # Twice, because adjacent empty cells share a comma.
        text = text.replace(",,", f",{EMPTY_CELL},").replace(",,", f",{EMPTY_CELL},")
    rows = (text if text.endswith("\n") else text + "\n").encode().replace(b"\n", ROW_SEPARATOR)
    with suppress(ValueError, TypeError, RuntimeError):
        cells: Any = simdjson.Parser().parse(b"".join([b"[", memoryview(rows)[:-1], b"]"]))
        flat = np.frombuffer(cells.as_buffer(of_type="d"))
        is_end = flat == ROW_END
        values = flat.reshape(np.count_nonzero(is_end), -1)
        if is_end.reshape(values.shape)[:, -1].all():
            return (np.where(values == EMPTY_CELL, np.nan, values) if has_gaps else values)[:, :-1]
    return None


def _parse_regular_rows(name: str, text: str, dialect: Dialect, header: Header) -> RawTable | None:
    """Complete rows whose numeric columns are adjacent, without quotes, comments or affixes."""
    numeric = sorted(set(range(header.width)) - header.text_columns)
    if not numeric or dialect.affixes or numeric[-1] - numeric[0] >= len(numeric):
        return None
    columns: list[Sequence[str]] = []
    if header.text_columns:
        if '"' in text or dialect.delimiter == " " or COMMENT_LINE.search("\n" + text):
            return None
        rest: Sequence[str] = text.removesuffix("\n").split("\n")
        for _ in range(numeric[0]):
            cells, _marks, rest = zip(
                *map(str.partition, rest, repeat(dialect.delimiter)), strict=True
            )
            columns.append(cells)
        for _ in range(numeric[-1] + 1, header.width):
            rest, _marks, cells = zip(
                *map(str.rpartition, rest, repeat(dialect.delimiter)), strict=True
            )
            columns.insert(numeric[0], cells)
        text = "\n".join(rest) + "\n"
    values = _parse_numbers(text, dialect)
    if values is None and dialect.delimiter != " ":
        values = _parse_numbers(text, dialect, has_gaps=True)
    if values is None or values.shape[1] != len(numeric):
        return None
    if columns:
        values, numbers = np.full((len(values), header.width), np.nan), values
        values[:, numeric[0] : numeric[-1] + 1] = numbers
    texts = dict(zip(sorted(header.text_columns), map(strip_cells, columns), strict=True))
    return RawTable(name, values, header.names, texts)
