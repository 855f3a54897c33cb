"""JSON: nested arrays, bare or under a key, and the forms that pandas writes."""

import codecs
import json
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import simdjson

from symnet.errors import LimitError, SymNetError, UnreadableInputError
from symnet.io.raw.numbers import parse_number
from symnet.io.raw.table import RawTable
from symnet.io.raw.text import decode_text
from symnet.io.readers.documents import NAMES_KEY, ROLES, TIME_KEY, find_table
from symnet.io.readers.settings import find_stated_rate
from symnet.io.sources import Array, File, Source
from symnet.limits import MIB, ReadContext
from symnet.messages import format_name, translate_decode_errors

JSON_LINES = re.compile(r"\s*(\{.*\}|\[.*\]) *[\r\n]\s*[{\[]")
LINE_BREAK = re.compile(r"[\r\n]\s*")
MAX_SETTINGS = 100
MAX_DEPTH = 5
"""Sets, frames, rows, columns and colours."""
MAX_DOCUMENT_BYTES = 16 * MIB
"""The most JSON that is turned into Python objects, which take twenty times the memory."""


def read_json(file: File, read_context: ReadContext) -> Source:
    """The array or the table in a JSON document."""
    data = file.read().removeprefix(codecs.BOM_UTF8)
    array = _read_numeric_array(file.name, data, read_context)
    return array or _read_document(file.name, data, read_context)


def _read_numeric_array(name: str, data: bytes, read_context: ReadContext) -> Array | None:
    """Read well-formed arrays of numbers straight into NumPy."""
    try:
        document: Any = simdjson.Parser().parse(data)
        key = None
        if isinstance(document, simdjson.Object):
            key = next((key for key in ROLES if key in document), None)
            # An array of names or times beside the rows belongs to the table.
            others = (k for k in document.keys() if NAMES_KEY.search(k) or TIME_KEY.search(k))  # noqa: SIM118
            if key != "matrices" and any(isinstance(document[k], simdjson.Array) for k in others):
                return None
            is_small = len(data) <= MAX_DOCUMENT_BYTES
            if key in ("data", "table") and is_small and find_stated_rate(_iter_settings(document)):
                return None
        values = _convert_array(name, document[key] if key else document, read_context, MAX_DEPTH)
    except SymNetError:
        raise
    except ValueError, TypeError, IndexError, RuntimeError:
        return None
    return Array(name, values, ROLES[key] if key else None)


def _convert_array(name: str, array: Any, read_context: ReadContext, depth: int) -> Any:
    is_nested = isinstance(array, simdjson.Array) and isinstance(array[0], simdjson.Array)
    if depth < 2 or not is_nested:
        raise TypeError("Not an array of arrays.")
    if isinstance(array[0][0], simdjson.Array):
        read_context.limits.check_sets(name, len(array))
        return [_convert_array(name, item, read_context, depth - 1) for item in array]
    shape = len(array), len(array[0])
    read_context.check()
    read_context.limits.check_table(name, *shape)
    if any(len(row) != shape[1] for row in array):
        raise ValueError("The rows differ in length.")
    return np.frombuffer(array.as_buffer(of_type="d"), np.float64).reshape(shape)


def _read_document(name: str, data: bytes, read_context: ReadContext) -> Source:
    """Read the rest with the standard library, which accepts NaN and tells where an error is."""
    if len(data) > MAX_DOCUMENT_BYTES:
        raise LimitError(
            f"{format_name(name)} is past the limit of {MAX_DOCUMENT_BYTES:,} bytes for JSON "
            "that is not plain, equal rows of finite numbers. Send it in that form, or as CSV."
        )
    try:
        document = _parse_text(decode_text(data))
    except json.JSONDecodeError as error:
        raise UnreadableInputError(
            f"{format_name(name)} is not valid JSON, or is incomplete: see line {error.lineno}, "
            f"column {error.colno}."
        ) from error
    except RecursionError as error:
        raise UnreadableInputError(
            f"{format_name(name)} is nested too deeply. A matrix is an array of rows of numbers."
        ) from error
    with translate_decode_errors(name, "JSON"):
        source = find_table(name, document, read_context)
        if isinstance(source, RawTable):
            return replace(source, nominal_rate=find_stated_rate(_iter_settings(document)))
        return source


def _iter_settings(node: Any) -> Iterator[str]:
    """The first scalars outside arrays, as "key: value"."""
    keys = node.keys() if isinstance(node, dict | simdjson.Object) else ()
    for key in islice(keys, MAX_SETTINGS):
        if isinstance(value := node[key], str | int | float):
            yield f"{key}: {value}"
        else:
            yield from _iter_settings(value)


def _parse_text(text: str) -> Any:
    """One document, or the records of JSON Lines."""
    if JSON_LINES.match(text):
        text = "[" + LINE_BREAK.sub(r",\g<0>", text.strip()) + "]"
    # The parser keeps the GIL, except while it runs a hook that is written in Python.
    hook = parse_number if len(text) > MIB else float
    return json.loads(text, parse_int=hook, parse_float=hook)
