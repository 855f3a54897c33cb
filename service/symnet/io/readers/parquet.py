"""Parquet files, through Arrow. Polars aborts the process on some damaged files."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.parquet import ParquetFile

from symnet.errors import UnreadableInputError
from symnet.io.raw.names import find_column
from symnet.io.raw.table import RawTable, Texts, concatenate_tables
from symnet.io.sources import File, LazySource
from symnet.limits import MIB, ReadContext
from symnet.messages import format_name, make_decode_error, translate_decode_errors

BLOCK_CELLS = 2**20
PANDAS_INDEX = "__index_level_"
EXPECTED = "a Parquet file"
NUMERIC_TESTS = (
    pa.types.is_floating,
    pa.types.is_integer,
    pa.types.is_decimal,
    pa.types.is_boolean,
)
UNITS_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}


def read_parquet(file: File, read_context: ReadContext) -> LazySource:
    with translate_decode_errors(file.name, EXPECTED):
        parquet = ParquetFile(pa.BufferReader(file.read()), page_checksum_verification=True)
        types, row_count = parquet.schema_arrow.types, parquet.metadata.num_rows
    if row_count < 1 or not types or any(map(pa.types.is_nested, types)):
        raise UnreadableInputError(
            f"{format_name(file.name)} has no rows, or has lists or structs in its cells. Give a "
            "flat table."
        )
    read_context.limits.check_table(file.name, row_count, len(types))

    def iter_blocks(text_column: str | None = None) -> Iterator[RawTable]:
        end = 0
        with translate_decode_errors(file.name, EXPECTED):
            for batch in parquet.iter_batches(BLOCK_CELLS // len(types) + 1, use_threads=False):
                read_context.check()
                start, end = end, end + len(batch)
                if end > row_count:
                    break
                block = _convert_batch(file.name, batch, text_column)
                yield replace(block, lines=np.arange(start, end) + 1)
        if end != row_count:
            raise make_decode_error(file.name, EXPECTED)

    memory = file.size + 32 * row_count * len(types) + MIB
    return LazySource(
        file.name, memory, lambda: concatenate_tables(list(iter_blocks())), iter_blocks=iter_blocks
    )


def _convert_batch(name: str, batch: pa.RecordBatch, text_column: str | None) -> RawTable:
    """A table whose text columns are those that are not of a numeric type, and `text_column`."""
    names = tuple("idx" if key.startswith(PANDAS_INDEX) else key for key in batch.schema.names)
    kept = None if text_column is None else find_column(names, len(names), text_column)
    values, texts = np.full(batch.shape, np.nan), {}
    for column, cells in enumerate(batch.columns):
        if pa.types.is_duration(cells.type):
            counts = cells.cast(pa.int64()).cast(pa.float64(), safe=False)
            cells = pc.divide(counts, UNITS_PER_SECOND[cells.type.unit])
        if column != kept and any(is_numeric(cells.type) for is_numeric in NUMERIC_TESTS):
            values[:, column] = cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
        else:
            texts[column] = _convert_to_texts(cells)
    is_unnamed = names in [tuple(f"{p}{n}" for n in range(len(names))) for p in ("", "column_")]
    return RawTable(name, values, None if is_unnamed else names, texts)


def _convert_to_texts(cells: pa.Array) -> Texts:
    """Empty for null and NaN."""
    is_missing = cells.is_null(nan_is_null=True)
    texts = pc.if_else(is_missing, "", pc.utf8_trim_whitespace(cells.cast(pa.large_string())))
    return np.array(texts.to_pylist(), "T")
