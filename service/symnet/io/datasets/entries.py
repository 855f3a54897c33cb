"""A labelled set of the training data, and the entries for sets that are given in Python."""

import os
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

import numpy as np

from symnet.data.contents import Layout
from symnet.errors import UnusableInputError
from symnet.io.sources import Listing, Source, make_array_source, make_path_source
from symnet.messages import format_count


@dataclass(frozen=True)
class Entry:
    """One set of the training data. Its name is unique within its class."""

    name: str
    label: str
    group: str | None
    source: Source


def make_entries(
    sets: Any,
    labels: Sequence[Any] | Any,
    groups: Sequence[Any] | Any | None = None,
    layout: Layout | None = None,
) -> list[Entry]:
    """Entries for sets in memory or at paths, named by their numbers from 1."""
    check_layout(layout)
    require_list(sets)
    if hasattr(groups, "columns"):
        groups = np.asarray(groups).ravel()
    sources = [make_source(item, f"set {number}") for number, item in enumerate(sets, 1)]
    for parameter, values in (("labels", labels), ("groups", groups)):
        if values is not None and len(values) != len(sources):
            raise UnusableInputError(
                f"There are {format_count(len(sources), 'set')} but {len(values):,} {parameter}. "
                "Give one for each set."
            )
    names = (
        [None] * len(sources)
        if groups is None
        else [normalize_text(str(group)) for group in groups]
    )
    if missing := [n for n, name in enumerate(names, 1) if name in ("nan", "None", "<NA>")]:
        raise UnusableInputError(f"The group of set {missing[0]} is missing. Fill it in.")
    return [
        Entry(str(number), normalize_text(str(label)), group, source)
        for number, (source, label, group) in enumerate(zip(sources, labels, names, strict=True), 1)
    ]


def require_list(sets: Any) -> None:
    """Refuse what can be iterated over, but not set by set."""
    is_frame = hasattr(sets, "columns") or hasattr(sets, "ngroups")
    if is_frame or isinstance(sets, Mapping | str | os.PathLike):
        raise UnusableInputError(
            f"The sets are a {type(sets).__name__}. Give a list with one item for each set, such "
            "as [path], or [rows for _, rows in frame.groupby('trial')]."
        )


def check_layout(layout: Layout | None) -> None:
    if layout not in (None, *get_args(Layout)):
        raise UnusableInputError(f"layout must be {' or '.join(get_args(Layout))}.")


def make_source(item: Any, name: str = "") -> Source:
    if isinstance(item, Source):
        return item
    if isinstance(item, str | os.PathLike):
        return make_path_source(item)
    if isinstance(item, list | tuple) and item and all(isinstance(p, str | Path) for p in item):
        return Listing(name, tuple(map(make_path_source, item)))
    return make_array_source(item, name)


def normalize_text(text: str) -> str:
    """One spelling for accented letters, and none of the bytes that are not text."""
    return unicodedata.normalize("NFC", text.encode(errors="replace").decode())
