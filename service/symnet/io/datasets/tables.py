"""Directories of tables that are not what their layout says: sensors, or long recordings."""

import logging
from collections import defaultdict
from contextlib import suppress

from symnet.errors import UnusableInputError
from symnet.io.datasets.entries import Entry, normalize_text
from symnet.io.interpret.annotations import advise_windows
from symnet.io.interpret.arrays import load_source
from symnet.io.interpret.directories import get_format, is_data, unpack_archives
from symnet.io.interpret.sensors import has_same_clock, may_be_sensor_files, open_sensor_files
from symnet.io.raw.table import RawTable
from symnet.io.sources import Directory, File, Listing, Source
from symnet.limits import ReadContext
from symnet.messages import INPUT_ERRORS, format_list, format_name

log = logging.getLogger(__name__)

SAMPLE_DIRECTORIES = 8


def join_sensor_entries(entries: list[Entry], read_context: ReadContext) -> list[Entry]:
    """One entry for each directory, if their files are the sensors of one set, not a group's sets.

    The evidence is the same file names in every directory, and a time column that is identical
    within each directory and differs between them.
    """
    directories: dict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        directories[entry.source.name.rpartition("/")[0]].append(entry)
    files = {path: [entry.source for entry in members] for path, members in directories.items()}
    names = {tuple(sorted(file.base_name for file in members)) for members in files.values()}
    if len(names) != 1 or not all(entry.group for entry in entries):
        return entries
    tables = []
    for path in list(files)[:: len(files) // SAMPLE_DIRECTORIES + 1]:
        if not may_be_sensor_files(files[path]):
            return entries
        try:
            tables.append(open_sensor_files(path, files[path], read_context).load())
        except UnusableInputError:
            return entries
    clocks = [table for table in tables if isinstance(table, RawTable)]
    if all(has_same_clock(clocks[0], table) for table in clocks):
        return entries
    joined = []
    for path, (first, *_) in directories.items():
        listing = Listing(path, tuple(files[path]))
        name = normalize_text(listing.base_name)
        group = None if name == first.group else first.group
        joined.append(Entry(f"{group}-{name}" if group else name, first.label, group, listing))
    log.warning("Each directory is one set, of the sensors %s.", format_list(min(names)))
    return joined


def refuse_long_recordings(root: Source, read_context: ReadContext) -> None:
    """Show how to train on `root`, if it is a table with labels in it, or a directory of such."""
    advice = None
    sources = root.list_entries() if isinstance(root, Directory) else [root]
    with suppress(*INPUT_ERRORS):
        file = unpack_archives(next(filter(is_data, sources), root), read_context)
        if isinstance(file, File) and (found := get_format(file)).category == "table":
            table = load_source(found.open(file, read_context), read_context)
            advice = advise_windows(root.name, table) if isinstance(table, RawTable) else None
    if advice:
        raise UnusableInputError(
            t"{format_name(root.name)} has no directories of classes. {advice}"
        )
