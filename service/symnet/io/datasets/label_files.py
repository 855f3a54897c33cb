"""A file of labels or groups as rows of text, through the readers of tables and arrays."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from symnet.errors import UnusableInputError
from symnet.io.raw.numbers import format_cell
from symnet.io.raw.stack import Variables
from symnet.io.raw.table import RawTable
from symnet.io.raw.text import decode_text
from symnet.io.readers.dialects import Dialect
from symnet.io.readers.npy import parse_npy_header
from symnet.io.readers.zip import read_zip
from symnet.io.registry import detect_format
from symnet.io.sources import File, Source
from symnet.limits import DEFAULT_CONTEXT
from symnet.messages import format_name, translate_decode_errors

COMMENT = re.compile(r"#|sep=|```|[ \t,;]*$")


def read_cells(file: Source, value_name: re.Pattern[str]) -> list[list[str]]:
    """The rows that are not blank. Of several arrays, the one named `value_name` is read."""
    with translate_decode_errors(file.name, "a list of labels or groups"):
        assert isinstance(file, File)
        table = _read_table(file, value_name)
        rows = [[" ".join(format_cell(cell).strip("\0").split()) for cell in row] for row in table]
        rows = [row for row in rows if any(row) or len(row) == 1]
        return [[cell] for cell in rows[0]] if len(rows[0]) > 2 and len(rows) == 1 else rows


def _read_table(file: File, value_name: re.Pattern[str]) -> Iterable[Iterable[object]]:
    match detect_format(file).name:
        case "json":
            return _extract_rows(json.loads(file.read()), value_name)
        case "workbook":
            from symnet.io.readers.sheets import read_sheets

            sheets = map(list, read_sheets(file, DEFAULT_CONTEXT).values())
            return [cells for _, cells in next(filter(None, sheets))]
        case "parquet":
            from symnet.io.readers.parquet import read_parquet

            table = read_parquet(file, DEFAULT_CONTEXT).load()
            assert isinstance(table, RawTable)
            columns = map(table.get_texts, range(table.values.shape[1]))
            return [*filter(None, [table.names]), *zip(*columns, strict=True)]
        case "matlab" | "matlab4" | "matlab7.3":
            from symnet.io.readers.matlab import read_mat

            variables = read_mat(file, DEFAULT_CONTEXT).load()
            assert isinstance(variables, Variables)
            arrays = variables.values
        case "zip":
            members = read_zip(file, DEFAULT_CONTEXT).members
            arrays = {Path(member.name).stem: member for member in members}
        case "npy":
            arrays = {"": file}
        case _:
            return _split_text(decode_text(file.read()))
    if len(names := list(filter(value_name.fullmatch, arrays)) or list(arrays)) != 1:
        raise UnusableInputError(
            f"{format_name(file.name)} has several arrays. Name the right one 'labels' or 'groups'."
        )
    value = arrays[names[0]]
    array = np.squeeze(parse_npy_header(value).load() if isinstance(value, File) else value)
    if array.ndim > 2:
        raise UnusableInputError(f"{format_name(file.name)} holds sets, but no labels or groups.")
    return list(array.reshape(len(array), -1).tolist())


def _split_text(text: str) -> list[list[str]]:
    lines = [line for line in text.splitlines() if not COMMENT.match(line)]
    delimiter = max(",;\t", key=lambda mark: sum(mark in line for line in lines))
    if 2 * sum(delimiter in line for line in lines) <= len(lines):
        delimiter = " " if _is_space_delimited(lines) else "\x1f"  # Or none.
    return [cells for _, cells in Dialect(delimiter, comment=COMMENT).iter_rows(lines)]


def _is_space_delimited(lines: list[str]) -> bool:
    """Whether spaces separate columns, not words: then a set's own name starts each line."""
    rows = [line.split() for line in lines[len(lines) > 1 :]]
    firsts, lasts = ({row[end] for row in rows} for end in (0, -1))
    is_regular = len(set(map(len, rows))) == 1
    return len(lines) == 1 or (is_regular and len(lasts) < len(firsts) == len(rows))


def _extract_rows(document: Any, value_name: re.Pattern[str]) -> list[list[object]]:
    """A JSON list of values, rows or records, or names with their values; bare or under a key."""
    if isinstance(document, dict):
        if nested := [key for key, value in document.items() if isinstance(value, dict | list)]:
            (key,) = list(filter(value_name.fullmatch, nested)) or nested
            return _extract_rows(document[key], value_name)
        return [list(item) for item in document.items()]
    if isinstance(document[0], dict):
        keys = list(document[0])
        return [keys, *([record.get(key) for key in keys] for record in document)]
    return [item if isinstance(item, list) else [item] for item in document]
