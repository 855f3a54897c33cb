"""The table in a parsed JSON document: rows, records or columns, at any depth."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile
from typing import Any

from symnet.data.contents import Role
from symnet.errors import UnreadableInputError
from symnet.io.raw.numbers import (
    check_row_lengths,
    format_cell,
    get_shape,
    is_number,
    is_word,
    make_table,
)
from symnet.io.raw.stack import Stack
from symnet.io.sources import Array, Source
from symnet.limits import ReadContext
from symnet.messages import format_list, format_name

type Path = tuple[str, ...]
type Arrays = dict[Path, list[Any]]
type Column = tuple[str, Any]

ROLES: dict[str, Role | None] = {
    "matrix": "matrix",
    "matrices": "matrix",
    "covariance": "matrix",
    "frames": "set",
    "table": "set",
    "data": None,
}
NAME_KEYS = ("name", "label", "channel", "sensor", "key", "id")
NAMES_KEY = re.compile(r"col|name|label|channel|sensor|head|field|electrode|variable|ax[ei]s", re.I)
MAX_VECTOR_SIZE = 4
TIME_KEY = re.compile(r"time|^ts?$", re.I)


def find_table(name: str, document: Any, read_context: ReadContext) -> Source:
    """The array with a known key or the most numbers, and those that have as many rows."""
    arrays = dict(_iter_arrays(document, ()))
    if not arrays and isinstance(document, dict):  # Columns whose rows have names.
        arrays = {(k,): list(v.values()) for k, v in document.items() if isinstance(v, dict)}
    row_names = tuple(map(format_cell, arrays.pop(("index",), ()) if ("data",) in arrays else ()))
    sizes = {path: len(array) * _count_numbers(array[-1:]) for path, array in arrays.items()}
    declared = [path for path in [(), *zip(ROLES)] if path in arrays]
    if not declared and not any(sizes.values()):
        raise _make_no_rows_error(name)
    main = declared[0] if declared else max(sizes, key=sizes.__getitem__)
    rows, role = arrays.pop(main), ROLES.get(main[0]) if main else None
    shape = get_shape(rows)
    if 0 in shape or len(shape) > 2 or (declared and len(shape) == 1 and type(rows[0]) is not dict):
        # Whatever is wrong with one matrix of a batch must fail that one alone.
        return (Stack if main == ("matrices",) and rows else Array)(name, rows, role)

    columns = _extract_columns(name, rows, read_context)
    if len(shape) == 2 and (names := _pop_names(arrays, len(columns))):
        columns = [(key, cells) for key, (_, cells) in zip(names, columns, strict=True)]
    elif shape[1:] == (len(columns),) and (names := _pop_names(arrays, shape[0])):
        columns = list(zip(names, rows, strict=True))
    row_count = len(columns[0][1]) if columns else 0
    if not declared and any(sizes[path] and len(arrays[path]) > row_count for path in arrays):
        raise _make_no_rows_error(name)
    parts = {
        path: columns if path == main else _extract_columns(name, arrays[path], read_context)
        for path in sizes
        if path == main
        or (len(arrays.get(path, ())) == row_count and (not declared or TIME_KEY.search(path[-1])))
    }
    table = make_table(name, _join_parts(parts), role, read_context) if columns else None
    if not table or not table.numeric_columns:
        raise _make_no_rows_error(name)
    if ignored := [".".join(path) for path in arrays if sizes[path] and path not in parts]:
        table = table.add_warning(f"Ignored the arrays {format_list(ignored)}.")
    return replace(table, row_names=row_names if len(row_names) == row_count else ())


def _make_no_rows_error(name: str) -> UnreadableInputError:
    return UnreadableInputError(
        f'{format_name(name)} holds no array of rows. Send {{"matrix": [[…], …]}} or a bare array.'
    )


def _iter_arrays(node: Any, path: Path) -> Iterator[tuple[Path, list[Any]]]:
    """The arrays that keys lead to. An object that is keyed by row is one too."""
    if isinstance(node, list):
        if channels := _get_channel_records(node):
            yield from _iter_arrays(channels, path)
        elif len(node) == 1 and isinstance(node[0], dict):
            yield from _iter_arrays(node[0], (*path, ""))
        else:
            yield path, node
    elif isinstance(node, dict) and node:
        first = next(iter(node.values()))
        is_column = isinstance(first, list) or (isinstance(first, dict) and _has_row_keys(first))
        if _has_row_keys(node) and not is_column:
            # A writer that sorts its keys puts row 10 before row 2.
            is_sorted = all(map(str.isdecimal, node)) and list(node) == sorted(node)
            yield path, [node[key] for key in (sorted(node, key=float) if is_sorted else node)]
            return
        for key, value in node.items():
            if isinstance(value, dict) and value.keys() == node.keys() and _is_flat(value):
                value = [value[row] for row in node]  # A labelled matrix.
            yield from _iter_arrays(value, (*path, key))


def _has_row_keys(node: dict[str, Any]) -> bool:
    return all(key[:1].isdecimal() for key in node)


def _is_flat(node: dict[str, Any]) -> bool:
    return not any(isinstance(value, dict | list) for value in node.values())


def _get_record_name(record: Any) -> str | None:
    fields = map(record.get, NAME_KEYS) if isinstance(record, dict) else [record]
    return next((field for field in fields if isinstance(field, str)), None)


def _get_channel_records(records: list[Any]) -> dict[str, list[Any]] | None:
    """The arrays of records such as {"name": "x", "values": […]}, which are channels, not rows."""
    channels = {}
    for record in records:
        arrays = [v for v in record.values() if isinstance(v, list)] if type(record) is dict else []
        name, values = _get_record_name(record), max(arrays, key=len, default=[])
        if not name or not name[0].isalpha() or name in channels or len(values) <= MAX_VECTOR_SIZE:
            return None
        channels[name] = values
    return channels


def _count_numbers(node: Any) -> int:
    if isinstance(node, dict | list):
        return sum(map(_count_numbers, node.values() if isinstance(node, dict) else node))
    return is_number(str(node))


def _pop_names(arrays: Arrays, count: int) -> list[str] | None:
    """Remove and return a list of `count` distinct names, or of records with them."""
    for path, array in arrays.items():
        if len(array) == count and NAMES_KEY.search(path[-1]):
            names = [_get_record_name(item) or "" for item in array]
            if all(names) and len(set(names)) == count:
                del arrays[path]
                return names
    return None


def _extract_columns(name: str, rows: list[Any], read_context: ReadContext) -> list[Column]:
    if isinstance(rows[0], list) and not any(isinstance(cell, dict) for cell in rows[0]):
        check_row_lengths(name, rows)
        read_context.limits.check_table(name, len(rows), len(rows[0]))
        if len(rows) > 1 and all(isinstance(cell, str) and is_word(cell) for cell in rows[0]):
            return [(key, cells) for key, *cells in zip(*rows, strict=True)]
        return [(str(index), cells) for index, cells in enumerate(zip(*rows, strict=True))]
    if not isinstance(rows[0], dict | list):
        return [("", rows)]
    records = []
    for row in rows:
        read_context.check()
        records.append(dict(_iter_cells(row, "")))
    keys = dict.fromkeys(key for record in records for key in record)
    read_context.limits.check_table(name, len(records), len(keys))
    return [(key, [record.get(key) for record in records]) for key in keys]


def _iter_cells(node: Any, name: str) -> Iterator[tuple[str, Any]]:
    """A record's cells, with those of an object or an array in it named as in "acc.x"."""
    if not isinstance(node, dict | list):
        yield name, node
        return
    for key, value in node.items() if isinstance(node, dict) else enumerate(node):
        if isinstance(node, list) and isinstance(value, dict):
            key = _get_record_name(value) or key
        yield from _iter_cells(value, f"{name}.{key}" if name else str(key))


def _join_parts(parts: dict[Path, list[Column]]) -> list[Column]:
    """The arrays' columns, named by the keys that tell the arrays apart."""
    wide = [path for path, columns in parts.items() if len(columns) > 1]
    if len(wide) == 1 and all(TIME_KEY.search(path[-1]) for path in parts if path not in wide):
        times = [(path[-1], columns[0][1]) for path, columns in parts.items() if path not in wide]
        return times + [("" if times and key.isdecimal() else key, c) for key, c in parts[wide[0]]]
    parents = [path[:-1] for path in parts]
    depth = len(list(takewhile(lambda keys: len(set(keys)) == 1, zip(*parents, strict=False))))
    return [
        (".".join(filter(None, (*path[depth:], key))), cells)
        for path, columns in parts.items()
        for key, cells in columns
    ]
