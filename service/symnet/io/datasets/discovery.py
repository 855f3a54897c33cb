"""Training data on disk as a list of named, labelled and grouped sets."""

import logging
import os
import re
from dataclasses import replace
from pathlib import Path
from typing import TypeGuard

import numpy as np

from symnet.data.contents import Layout
from symnet.errors import Parameter, UnusableInputError
from symnet.io.datasets.classes import ClassScanner
from symnet.io.datasets.entries import Entry, make_entries, make_source, normalize_text
from symnet.io.datasets.labels import make_group_finder, read_labels
from symnet.io.datasets.tables import join_sensor_entries, refuse_long_recordings
from symnet.io.interpret.arrays import load_source, select_main_arrays
from symnet.io.interpret.directories import is_data, partition_entries, unpack_archives
from symnet.io.interpret.files import find_set
from symnet.io.raw.stack import Stack
from symnet.io.sources import Directory, Listing, Source
from symnet.limits import ReadContext
from symnet.messages import format_list, format_name

log = logging.getLogger(__name__)

SPLIT_NAME = re.compile(r"train(ing)?|test(ing)?|val(id(ation)?)?|dev", re.I)


def discover_entries(
    data: Source | str | os.PathLike[str],
    *,
    labels: Source | Path | None = None,
    groups: Source | str | None = None,
    layout: Layout | None = None,
    labeled: bool = True,
    read_context: ReadContext | None = None,
) -> list[Entry]:
    """The sets in DATA/CLASS[/GROUP]/SET, or in one array with a file of `labels`.

    Without `labeled`, the sets in DATA/SET or in one array. `groups` is a regular expression
    for a set's name, or a table. What belongs to no set is logged as a warning.
    """
    read_context = read_context or ReadContext()
    root = unpack_archives(make_source(data), read_context)
    labels = None if labels is None else make_source(labels)
    scanner = ClassScanner(layout, read_context)
    if labels is not None or not isinstance(root, Directory) or _is_npz(root):
        if labeled and labels is None:
            refuse_long_recordings(root, read_context)
        entries = _list_array_entries(root, labels, labeled, read_context)
    elif labeled:
        files, classes = _list_classes(root)
        if not classes:
            refuse_long_recordings(root, read_context)
        scanner.unused += [file for file in files if not _is_same_file(file, groups)]
        entries = [entry for directory in classes for entry in scanner.list_entries(directory)]
    else:
        entries = [replace(entry, label="") for entry in scanner.list_entries(root)]
    entries = join_sensor_entries(entries, read_context)
    if not entries:
        raise UnusableInputError(
            f"{format_name(root.name)} has no sets. Arrange them as DATA/{'CLASS/' * labeled}SET, "
            "where a set is a directory of images, an archive, a video, a table or a matrix."
        )
    if names := [source.name for source in scanner.unused]:
        log.warning("Left out, as part of no set: %s", format_list(names, 10))
    if groups is not None:
        find_group = make_group_finder(groups, len(entries))
        return [
            replace(entry, group=normalize_text(find_group(index, entry.label, entry.name)))
            for index, entry in enumerate(entries)
        ]
    if any(entry.group for entry in entries):
        return [replace(e, group=e.group or f"{e.label}/{e.name}") for e in entries]
    return entries


def _is_same_file(file: Source, other: Source | str | None) -> bool:
    return isinstance(other, Source) and Path(file.name) == Path(other.name)


def _is_npz(root: Source) -> TypeGuard[Listing]:
    return isinstance(root, Listing) and all(m.name.endswith(".npy") for m in root.members)


def _list_classes(root: Directory) -> tuple[list[Source], list[Directory]]:
    files, classes = partition_entries(root)
    if isinstance(root, Listing) and not files and len(classes) == 1:
        files, classes = partition_entries(classes[0])  # An archive of DATA usually holds DATA.
    names = [directory.base_name for directory in classes]
    if len(names) > 1 and all(map(SPLIT_NAME.fullmatch, names)):
        raise UnusableInputError(
            f"{format_name(root.name)} holds splits ({format_list(names)}), not classes. Give the "
            "directory of one split, arranged as CLASS/SET."
        )
    return files, classes


def _list_array_entries(
    root: Source, labels: Source | None, labeled: bool, read_context: ReadContext
) -> list[Entry]:
    if labeled and labels is None:
        raise UnusableInputError(
            t"{format_name(root.name)} is one file. Give a directory DATA/CLASS/SET, or an array "
            t"of many sets with {Parameter('labels', 'FILE')}."
        )
    arrays = select_main_arrays(list(filter(is_data, root.members))) if _is_npz(root) else []
    if len(arrays) > 1:
        raw: Source = Listing(root.name, tuple(arrays))
    else:
        raw = load_source(find_set(root, read_context, preview=True)[0], read_context)
    if not isinstance(raw, Stack | Listing):
        raise UnusableInputError(
            t"{format_name(root.name)} is not an array of many sets. Give one of shape (sets, "
            t"rows, columns), or a directory DATA/CLASS/SET without {Parameter('labels')}."
        )
    count = len(raw.items if isinstance(raw, Stack) else raw.members)
    names = read_labels(labels, count) if labels else [""] * count
    if isinstance(raw, Listing):
        return make_entries(raw.members, names)
    is_regular = not isinstance(raw.items, list)
    if is_regular and count != len(names) and raw.item_shape[-1:] == (len(names),):
        # MATLAB's convention is to count the trials along the last axis.
        raw = replace(raw, items=np.moveaxis(np.array(list(raw.iter_arrays())), -1, 0))
    return make_entries(raw.split_items(), names)
