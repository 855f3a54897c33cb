"""Loading numbers, and which of several arrays is the data."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from symnet.data.contents import SkippedEntry
from symnet.errors import UnreadableInputError
from symnet.io.paths import join_path
from symnet.io.raw.audio import AudioTable
from symnet.io.raw.stack import Variables
from symnet.io.raw.table import RawTable
from symnet.io.readers.memory import read_array
from symnet.io.sources import Array, LazySource, Listing, Source
from symnet.limits import ReadContext
from symnet.messages import format_name

MAIN_ARRAY = re.compile(r"x|data|frames|images|matrix|matrices|cov|covs|covariances?", re.I)


def get_load_memory(source: Source) -> int:
    return source.memory if isinstance(source, LazySource) else 0


def load_source(source: Source, read_context: ReadContext) -> Source:
    """Parse what a reader deferred: a table, a stack, or a listing of several of them."""
    read_context.check()
    while isinstance(source, LazySource):
        source = source.load()
    if isinstance(source, Variables):
        source = _select_variable(source)
    if isinstance(source, Array):
        source = read_array(source)
    if isinstance(source, RawTable) and not isinstance(source, AudioTable):
        read_context.limits.check_table(source.name, *source.values.shape)
    return source


def select_main_arrays(arrays: Sequence[Source]) -> Sequence[Source]:
    """The one array whose name says that it is the data, or else all of them."""
    named = [a for a in arrays if MAIN_ARRAY.fullmatch(a.base_name.removesuffix(".npy"))]
    return named if len(named) == 1 else arrays


def _select_variable(variables: Variables) -> Source:
    name = variables.name
    keys: dict[Source, str] = {
        Array(join_path(name, key), value): key
        for key, value in variables.values.items()
        if _is_table(value[0] if isinstance(value, list) and value else value)
    }
    if not keys:
        raise UnreadableInputError(
            f"{format_name(name)} has no full, numeric matrix in it. Join any vectors as the "
            "columns of one, and save that with -v7."
        )
    if len(main := select_main_arrays(list(keys))) > 1:
        return Listing(name, tuple(main))
    key = keys[main[0]]
    others = (format_name(other) for other in variables.values if other != key)
    skipped = tuple(SkippedEntry(other, "another variable") for other in others)
    return replace(read_array(Array(name, variables.values[key])), skipped=skipped)


def _is_table(value: Any) -> bool:
    return isinstance(value, np.ndarray) and sum(size > 1 for size in value.shape) > 1
