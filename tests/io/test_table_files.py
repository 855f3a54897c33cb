"""Workbooks, Parquet and long text files."""

from datetime import datetime, timedelta

import numpy as np
import openpyxl
import polars as pl
import psutil
import pytest

from symnet.data.contents import InputSpec
from symnet.errors import LimitError, SymNetError
from symnet.io import read_set
from symnet.io.readers.delimited import iter_tables
from symnet.limits import DEFAULT_CONTEXT, ReadContext
from tests.io.samples import (
    RECORDING,
    TABLES,
    assert_same,
    encode_workbook,
    encode_zip,
    format_table,
    make_source,
    read_content,
    read_error,
    write_bytes,
)

NAMED = InputSpec("tables", 4, tuple("abcd"))
LONG = np.tile(RECORDING, (1500, 1))


def encode_ods(rows):
    cell = '<table:table-cell office:value-type="float" office:value="{}"/>'.format
    body = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    return encode_zip(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest:manifest/>",
            "content.xml": f'<table:table table:name="run">{body}</table:table>',
        }
    )


def test_an_opendocument_sheet_is_read():
    assert_same(read_content(encode_ods(RECORDING), TABLES).values, RECORDING, 0)


def test_a_workbook_may_store_decimal_commas_as_text():
    rows = [[str(value).replace(".", ",") for value in row] for row in RECORDING]
    assert_same(read_content(encode_workbook(rows), TABLES).values, RECORDING, 0)


def test_a_workbook_names_a_cell_by_its_row_in_the_sheet():
    rows = [[], [], *([None, *row] for row in RECORDING.tolist())]
    rows[9][2] = "broken"
    assert "row 10," in read_error(encode_workbook(rows), TABLES)


@pytest.mark.parametrize("cell", ["XFD1048576", "CRF39000"])
def test_a_sparse_workbook_cannot_exhaust_the_memory(cell):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active[cell] = 1
    assert "far from the table" in read_error(write_bytes(book.save), TABLES, kind=LimitError)


def test_cancellation_ends_the_workbooks_process():
    class CancelledError(SymNetError):
        pass

    class Context(ReadContext):
        def check(self):
            if set(psutil.Process().children()) - children:
                raise CancelledError

    children = set(psutil.Process().children())
    with pytest.raises(CancelledError):
        read_set(make_source(encode_workbook(RECORDING.tolist())), TABLES, read_context=Context())
    assert set(psutil.Process().children()) <= children


def test_parquet_gives_names_and_a_rate():
    times = [datetime(2024, 5, 1) + timedelta(milliseconds=20 * row) for row in range(20)]
    frame = pl.DataFrame({"when": times, **dict(zip("dcba", RECORDING.T[::-1], strict=True))})
    data = write_bytes(frame.write_parquet)
    series = read_content(data, NAMED)
    assert_same(series.values, RECORDING, 0)
    assert (series.rate, series.warnings) == (50, ())
    assert "rows" in read_error(data, NAMED, kind=LimitError, rows=19)
    assert "Parquet" in read_error(data[:-30], NAMED)


PARQUET_CLOCKS = {
    "a duration": pl.duration(milliseconds=20 * pl.int_range(20)),
    "a time of day": (20_000_000 * pl.int_range(20)).cast(pl.Time),
    "a zoned time": (20 * pl.int_range(20)).cast(pl.Datetime("ms", "Europe/Berlin")),
    "nanoseconds": 1_700_000_000_000_000_001 + 20_000_000 * pl.int_range(20),
    "decimals": (pl.int_range(20) / 50).cast(pl.Decimal(10, 2)),
}


@pytest.mark.parametrize("clock", PARQUET_CLOCKS)
def test_parquet_columns_of_other_types(clock):
    frame = pl.DataFrame(RECORDING, list("abcd"), orient="row").with_columns(
        time=PARQUET_CLOCKS[clock], site=pl.lit("lab", pl.Categorical), note=None
    )
    series = read_content(write_bytes(frame.write_parquet), NAMED)
    assert_same(series.values, RECORDING, 0)
    assert series.rate == 50


def test_a_parquet_page_with_a_negative_count_is_refused():
    frame = pl.DataFrame(RECORDING, list("abcd"), orient="row")
    data = write_bytes(frame.write_parquet, compression="uncompressed")
    # Thrift's zigzag encoding of the page's 20 values, and of -21.
    assert "Parquet" in read_error(data.replace(b"\x2c\x15\x28", b"\x2c\x15\x29", 1), NAMED)


@pytest.mark.parametrize(
    "template",
    [
        "{},{},{},{},{}",
        "r{};{};{};{};{}",
        '"a\n{}",{},{},{},{}',
        "{} {} {}  {}\t{}",
        "{},{},{},{},{};",
    ],
)
def test_every_parser_of_a_long_file_gives_the_same_rows(template):
    lines = [template.format(index, *row) for index, row in enumerate(LONG.tolist())]
    lines.insert(12_000, "# resumed")
    assert_same(read_content("\n".join(lines) + "\n", TABLES).values, LONG, 0)


def test_blocks_keep_a_numeric_column_as_written():
    rows = ([*row, f"{index // 10_000:02}"] for index, row in enumerate(LONG.tolist()))
    file = make_source(format_table(rows, header="a,b,c,d,activity"))
    blocks = list(iter_tables(file, DEFAULT_CONTEXT, "Activity"))
    assert len(blocks) > 2
    assert np.concatenate([b.texts[4] for b in blocks])[::10_000].tolist() == ["00", "01", "02"]
    assert np.concatenate([b.lines for b in blocks]).tolist() == list(range(2, len(LONG) + 2))
