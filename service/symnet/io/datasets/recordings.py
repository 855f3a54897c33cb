"""Continuous recordings as training data: finding them, and reading each with its annotations."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from symnet.data.contents import InputSpec
from symnet.data.windowing import Annotation, WindowOptions
from symnet.errors import Parameter, UnusableInputError
from symnet.io.datasets.classes import SUFFIX
from symnet.io.datasets.discovery import discover_entries
from symnet.io.datasets.entries import Entry, make_source, normalize_text
from symnet.io.interpret.directories import unpack_archives
from symnet.io.interpret.files import admit_source, find_set
from symnet.io.interpret.markers import take_annotations
from symnet.io.interpret.recordings import iter_tables
from symnet.io.raw.annotations import ANNOTATIONS_COLUMN, AnnotatedTable
from symnet.io.raw.images import ImageSet
from symnet.io.raw.names import find_column
from symnet.io.raw.table import RawTable, concatenate_tables
from symnet.io.sources import Directory, Source
from symnet.limits import ReadContext
from symnet.messages import format_list, format_name


class Recording(NamedTuple):
    """`table` lacks the label or event column, whose index and name follow, if it has them."""

    entry: Entry
    table: RawTable
    annotations: list[Annotation]
    column_index: int | None = None
    column_name: str = ""

    def renumber_columns(self, columns: str | Sequence[str] | None) -> list[str] | None:
        """Names or numbers of the file's columns, as those of `table`."""
        if columns is None:
            return None
        removed = math.inf if self.column_index is None else self.column_index + 1
        keys = [
            key.strip() for key in (columns.split(",") if isinstance(columns, str) else columns)
        ]
        numbers = {
            key: int(key) for key in keys if key.isdecimal() and key not in (self.table.names or ())
        }
        if removed in numbers.values():
            raise UnusableInputError(t"{Parameter('columns')} includes the label or event column.")
        return [
            str(numbers[key] - (numbers[key] > removed)) if key in numbers else key for key in keys
        ]


def discover_recordings(
    data: Source | Path, groups: str | Source | None, read_context: ReadContext
) -> list[Entry]:
    """One recording, or those in a directory or an archive. They have no label of their own."""
    root = unpack_archives(make_source(data, ""), read_context)
    if not isinstance(root, Directory):
        return [
            Entry(normalize_text(SUFFIX.sub("", root.base_name)) or "recording", "", None, root)
        ]
    entries = discover_entries(root, groups=groups, labeled=False, read_context=read_context)
    return entries if groups else [replace(entry, group=None) for entry in entries]


def read_recording(entry: Entry, options: WindowOptions, read_context: ReadContext) -> Recording:
    """Without a column in `options`, the whole recording has the entry's label."""
    raw, _ = find_set(admit_source(entry.source, read_context), read_context)
    name, column = format_name(entry.source.name), options.column
    if isinstance(raw, ImageSet):
        raise UnusableInputError(
            f"{name} holds images, but only tables and audio are cut into windows. Train on "
            "clips of one class each; such a model gives timelines too."
        )
    table = concatenate_tables(list(iter_tables(raw, InputSpec("tables", 0), column, read_context)))
    table = replace(table, name=entry.source.name)
    if column is None:
        return Recording(entry, table, [Annotation(0, len(table.values), entry.label)])
    are_events, width = options.event_column is not None, table.values.shape[1]
    channels, annotations = take_annotations(table, column, are_events)
    if annotations is None:
        names = [*(table.names or ()), *[ANNOTATIONS_COLUMN] * isinstance(table, AnnotatedTable)]
        parameter = Parameter("event_column" if are_events else "label_column")
        raise UnusableInputError(
            t"{parameter} names {format_name(column)}, which is missing or repeated in {name}. "
            t"Its columns are {format_list(names, 24) or f'numbered 1 to {width}'}."
        )
    index = find_column(table.names, width, column)
    column_name = "" if index is None else table.get_name(index)
    return Recording(entry, channels, annotations, index, column_name)
