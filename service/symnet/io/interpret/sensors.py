"""One recording that was written as a file for each sensor."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import PurePosixPath

import numpy as np

from symnet.io.interpret.arrays import get_load_memory, load_source
from symnet.io.interpret.clocks import find_clock
from symnet.io.interpret.directories import get_format
from symnet.io.raw.table import RawTable
from symnet.io.sources import File, LazySource, Listing, Source
from symnet.limits import ReadContext
from symnet.messages import format_list, make_several_sets_error

MAX_SENSOR_FILES = 64


def may_be_sensor_files(sources: Sequence[Source]) -> bool:
    """Whether these are a few tables in one directory."""
    directories = {source.name.rpartition("/")[0] for source in sources}
    is_plausible = 1 < len(sources) <= MAX_SENSOR_FILES and len(directories) == 1
    return is_plausible and all(get_format(source).category == "table" for source in sources)


def group_sensor_files(sources: Sequence[Source], channels: Sequence[str]) -> list[Source]:
    """The sets among `sources`: a directory's files are one if they name the model's `channels`."""
    sets: list[Source] = []
    for path, group in groupby(sources, lambda source: source.name.rpartition("/")[0]):
        files = tuple(group)
        prefixes = tuple(f"{_get_sensor_name(file)}_" for file in files[:MAX_SENSOR_FILES])
        is_one_set = channels and all(channel.startswith(prefixes) for channel in channels)
        sets += [Listing(path, files)] if is_one_set and may_be_sensor_files(files) else files
    return sets


def _get_sensor_name(source: Source) -> str:
    return PurePosixPath(source.base_name).stem


def open_sensor_files(name: str, files: Sequence[Source], read_context: ReadContext) -> LazySource:
    """The files joined on their time column. Unless that is identical, they are several sets."""
    parts = [get_format(f).open(f, read_context) for f in files if isinstance(f, File)]
    names = format_list(file.base_name for file in files)

    def join_parts() -> RawTable:
        joined = None
        for file, part in zip(files, parts, strict=True):
            table = _move_clock_first(load_source(part, read_context), _get_sensor_name(file))
            if not table or (joined and not has_same_clock(joined, table)):
                raise make_several_sets_error(name, names)
            joined = _append_columns(joined, table.drop_columns([0])) if joined else table
        assert joined
        return replace(joined, name=name, is_joined=True).add_warning(
            f"Joined {names} on their time column, as one file for each sensor. Several sets "
            "would need the batch route."
        )

    return LazySource(name, 2 * sum(map(get_load_memory, parts)), join_parts)


def has_same_clock(first: RawTable, second: RawTable) -> bool:
    return np.array_equal(first.get_cells(0), second.get_cells(0))


def _move_clock_first(table: Source, sensor: str) -> RawTable | None:
    """A table with its time column first and `sensor` in the other names, if it has a time."""
    if not isinstance(table, RawTable) or not (clock := find_clock(table, ())) or not clock.unit:
        return None
    width = table.values.shape[1]
    names = (f"{sensor}_{table.get_name(column) or column}" for column in range(width))
    times = table.drop_columns(set(range(width)) - {clock.column})
    others = replace(table, names=tuple(names), warnings=()).drop_columns([clock.column])
    return _append_columns(replace(times, names=(times.get_name(0) or "time",)), others)


def _append_columns(left: RawTable, right: RawTable) -> RawTable:
    texts = {left.values.shape[1] + column: cells for column, cells in right.texts.items()}
    return replace(
        left,
        values=np.hstack([left.values, right.values]),
        names=(*(left.names or ()), *(right.names or ())),
        texts={**left.texts, **texts},
        warnings=left.warnings + right.warnings,
    )
