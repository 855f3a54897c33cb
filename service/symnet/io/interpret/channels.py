"""Choosing a model's channels among the columns of its training tables or matrices."""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from symnet.data.contents import InputSpec, Kind, Layout
from symnet.errors import Parameter, UnusableInputError
from symnet.io.interpret.annotations import refuse_annotation_columns
from symnet.io.interpret.housekeeping import INDEX, find_housekeeping_columns, select_samples
from symnet.io.interpret.indexes import get_unindexed_columns
from symnet.io.interpret.matrices import get_matrix_columns, is_square, name_matrix_columns
from symnet.io.interpret.pivoting import pivot_long_table
from symnet.io.interpret.rates import infer_timing
from symnet.io.interpret.stacks import TIME_SMOOTHNESS, compute_smoothness
from symnet.io.interpret.tables import MAX_LISTED_COLUMNS, make_time_series
from symnet.io.raw.names import find_column
from symnet.io.raw.table import RawTable
from symnet.limits import Limits
from symnet.messages import INPUT_ERRORS, format_list, format_name

log = logging.getLogger(__name__)

COLUMNS, LAYOUT = Parameter("columns"), Parameter("layout")

type Schema = list[RawTable]
"""Tables that have the same columns."""


def infer_matrix_spec(tables: Sequence[RawTable], columns: Sequence[str] | None) -> InputSpec:
    schemas = _group_by_schema([name_matrix_columns(t) for t in tables if is_square(t)] or tables)
    if columns:
        return _make_chosen_spec("matrices", schemas, columns)
    return _make_majority_spec("matrices", schemas, [get_matrix_columns(s[0]) for s in schemas])


def infer_table_spec(
    tables: Sequence[RawTable],
    columns: Sequence[str] | None,
    layout: Layout | None,
    rate: float | None,
    limits: Limits,
) -> InputSpec:
    """The spec for these recordings, which are in the order of the data."""
    if layout == "channels-first":
        samples = _map_valid(lambda table: table.transpose(get_unindexed_columns(table)), tables)
        _require_time_axis(samples := samples or list(tables))
    else:
        samples = _map_valid(lambda table: pivot_long_table(table, limits), tables) or list(tables)
        if layout is None:
            _require_evident_layout(samples)
    schemas = _group_by_schema(list(map(select_samples, samples)))
    input_spec = _make_chosen_spec("tables", schemas, columns) if columns else _infer_spec(schemas)
    input_spec = replace(input_spec, layout=layout or "time-first", rate=rate)
    recordings = _map_valid(lambda table: make_time_series(table, input_spec, limits), tables)
    return infer_timing(input_spec, recordings)


def _infer_spec(schemas: list[Schema]) -> InputSpec:
    reasons = list(map(find_housekeeping_columns, schemas))
    channels = [
        [column for column in schema[0].numeric_columns if column not in dropped]
        for schema, dropped in zip(schemas, reasons, strict=True)
    ]
    input_spec = _make_majority_spec("tables", schemas, channels)
    refuse_annotation_columns(schemas[0])
    first = schemas[0][0]
    texts = {column: "text" for column, cells in first.texts.items() if (cells != "").any()}
    dropped = reasons[0] | texts
    for reason in dict.fromkeys(dropped.values()):
        titles = (first.format_column(column) for column in dropped if dropped[column] == reason)
        log.warning("Left out, as %s: %s", reason, format_list(titles, MAX_LISTED_COLUMNS))
    are_evident = set(reasons[0].values()) <= {INDEX}
    if input_spec.columns or len(channels[0]) != input_spec.width or are_evident:
        return input_spec
    # One set may not show what the collection showed, so the model keeps the indices.
    return replace(input_spec, picks=tuple(channels[0]), span=first.values.shape[1])


def _map_valid[T](function: Callable[[RawTable], T], tables: Sequence[RawTable]) -> list[T]:
    """The results for the tables without errors. Reading reports the others, all together."""
    results = []
    for table in tables:
        with suppress(*INPUT_ERRORS):
            results.append(function(table))
    return results


def _require_time_axis(tables: Sequence[RawTable]) -> None:
    """Warn of recordings that are wider than long, and refuse those that are smooth across."""
    if any(len(table.values) >= len(table.numeric_columns) for table in tables):
        return
    steps, channels = tables[0].values.shape
    message = (
        f"The recordings read as {channels} channels of only {steps} time steps. If one array "
        "holds (channels, times, trials), as in EEGLAB, save it as (trials, channels, times)."
    )
    if compute_smoothness(tables[0].values, along=1, against=0) > TIME_SMOOTHNESS:
        raise UnusableInputError(t"{message} Otherwise check {LAYOUT}.")
    log.warning(message)


def _require_evident_layout(tables: Sequence[RawTable]) -> None:
    """Refuse recordings that may have a row for each channel: misread, they score by chance."""
    if any(table.names and any(table.names[1:]) for table in tables):
        return
    row_counts = {len(table.values) for table in tables}
    width = max(len(table.numeric_columns) for table in tables)
    if len(row_counts) == 1 and min(row_counts) < width:
        raise UnusableInputError(
            t"Every recording has {min(row_counts)} rows, and up to {width} columns, so a row may "
            t"be a channel or a time step. Say which with {LAYOUT}: channels-first, as in MNE "
            t"and pyRiemann, or time-first."
        )


def _group_by_schema(tables: Sequence[RawTable]) -> list[Schema]:
    """The commonest schema comes first."""
    schemas = defaultdict(list)
    for table in tables:
        schemas[table.names, frozenset(table.texts), table.values.shape[1]].append(table)
    return sorted(schemas.values(), key=len, reverse=True)


def _make_majority_spec(kind: Kind, schemas: list[Schema], channels: list[list[int]]) -> InputSpec:
    """The channels that most of the sets have."""
    pairs = list(zip(schemas, channels, strict=True))
    width = Counter(len(columns) for schema, columns in pairs for _ in schema).most_common(1)[0][0]
    if not width:
        raise UnusableInputError(
            t"{format_name(schemas[0][0].name)} has only index, time or text columns. Choose the "
            t"channels with {COLUMNS}."
        )
    names = (_get_names(schema[0], columns) for schema, columns in pairs if len(columns) == width)
    return InputSpec(kind, width, next(filter(None, names), None))


def _get_names(table: RawTable, columns: Sequence[int]) -> tuple[str, ...] | None:
    names = tuple(map(table.get_name, columns))
    return names if all(names) and len(set(names)) == len(names) else None


def _make_chosen_spec(kind: Kind, schemas: list[Schema], columns: Sequence[str]) -> InputSpec:
    table = next((schema[0] for schema in schemas if schema[0].names), schemas[0][0])
    span, picks = table.values.shape[1], list[int]()
    for name in (str(column).strip() for column in columns):
        column = find_column(table.names, span, name)
        if column is None or column in picks or column in table.texts:
            known = format_list(filter(None, table.names or ()), 12) or f"numbered 1 to {span}"
            raise UnusableInputError(
                t"{COLUMNS} names {format_name(name)}, which is missing, repeated or not numeric "
                t"in {format_name(table.name)}. Its columns are {known}."
            )
        picks.append(column)
    return InputSpec(kind, len(picks), _get_names(table, picks), picks=tuple(picks), span=span)
