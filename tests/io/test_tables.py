import json
from datetime import datetime, timedelta

import numpy as np
import pytest

from symnet.data.contents import InputSpec, Matrix, TimeSeries
from tests.io.samples import (
    COVARIANCE,
    FRAMES,
    IMAGES,
    MATRICES,
    RECORDING,
    TABLES,
    assert_same,
    encode_mat,
    encode_npy,
    encode_pngs,
    encode_workbook,
    encode_zip,
    format_table,
    make_recording,
    read_content,
    read_error,
    write_bytes,
)

NAMES = ("ax", "ay", "az", "pulse")
NAMED = InputSpec("tables", 4, NAMES)
HEADER = ",".join(NAMES)
PLAIN = format_table(RECORDING)
ROWS = RECORDING.tolist()
TIMES = [datetime(2024, 5, 1) + timedelta(seconds=step) for step in range(len(ROWS))]
UNEVEN_TIMES = np.random.default_rng(0).uniform(0.1, 1, len(ROWS)).cumsum()


def prepend_column(column, header=None, delimiter=","):
    return format_table(
        [[first, *row] for first, row in zip(column, ROWS, strict=False)], delimiter, header
    )


FORMS = {
    "plain": PLAIN,
    "header": f"{HEADER}\n{PLAIN}",
    "title and blank rows": f"Recording 12 (room B)\n\n{HEADER}\n" + PLAIN.replace("\n", "\n\n"),
    "padded title": f"Recording,,,\nRate,250,,\n,,,\n{HEADER}\n{PLAIN},,,\n",
    "settings and no header": f"Rate,250\n{PLAIN}",
    "units": f"{HEADER}\ng,g,g,bpm\n{PLAIN}",
    "no units": f"{HEADER}\n-,-,-,-\n{PLAIN}",
    "comments and a footnote": f"# made in 2024, room 3\n{PLAIN}# the end\nExported by Logger\n",
    "header in a comment": f"# {HEADER}\n{PLAIN}",
    "european": "\ufeff"
    + format_table(ROWS, ";", ";".join(NAMES)).replace(".", ",").replace("\n", "\r\n"),
    "tabs and decimal commas": format_table(ROWS, "\t").replace(".", ","),
    "quoted decimal commas": format_table(
        [[f'"{x}"'.replace(".", ",") for x in row] for row in ROWS]
    ),
    "aligned": format_table([[f"{x:12.5f}" for x in row] for row in ROWS], ""),
    "comma and space": format_table(ROWS, ", ", ", ".join(NAMES)),
    "trailing delimiters": PLAIN.replace("\n", ",\n"),
    "carriage returns": PLAIN.replace("\n", "\r"),
    "typeset minus": PLAIN.replace("-", "−"),
    "utf-16": format_table(ROWS, "\t", "\t".join(NAMES)).encode("utf-16"),
    "title in latin-1": f"Größe\n{PLAIN}".encode("latin-1"),
    "pandas": prepend_column(range(20), f",{HEADER}"),
    "pandas, numbered": prepend_column(range(20), ",0,1,2,3"),
    "pandas, shuffled": prepend_column([(7 * n) % 20 for n in range(20)], ",0,1,2,3"),
    "pandas, no index": f"0,1,2,3\n{PLAIN}",
    "r": prepend_column([f'"{n}"' for n in range(1, 21)], '"ax" "ay" "az" "pulse"', " "),
    "unnamed index": prepend_column(range(20)),
    "unnamed, uneven time": prepend_column(UNEVEN_TIMES),
    "seconds": prepend_column(UNEVEN_TIMES, f"Time (s),{HEADER}"),
    "dates": prepend_column(TIMES, f"when,{HEADER}"),
    "totals": prepend_column(TIMES, f"when,{HEADER}") + "Total,1,2,3,4\n",
    "statistics": prepend_column(TIMES, f"when,{HEADER}")
    + "Mean,1,2,3,4\nSD,1,2,3,4\n25%,1,2,3,4\n",
    "phases that end like a total": prepend_column(["rest"] * 10 + ["max"] * 10, f"phase,{HEADER}"),
    "a phase named like a total": prepend_column([*"abcdefghijklmnop", "count", *"xyz"]),
    "wavelengths for a header": f"400.5,450.5,500.5,550.5\n{PLAIN}",
    "numbered sensors": f"105,17,311,42\n{PLAIN}",
    "frequencies, and an index": prepend_column(range(20), ",10,20,40,80"),
    "unnamed dates": prepend_column(TIMES),
    "time last": format_table([[*row, gap] for row, gap in zip(ROWS, UNEVEN_TIMES, strict=True)]),
    "sparse remarks": f"{HEADER},remark\n" + PLAIN.replace("\n", ",start\n", 1),
    "npy": encode_npy(RECORDING),
    "npz": write_bytes(np.savez, signal=RECORDING, rate=250),
    "records npy": encode_npy(np.rec.fromarrays(RECORDING.T, names=NAMES)),
    "mat": encode_mat(True, run={"signal": RECORDING, "rate": 250, "unit": "g"}),
    "xlsx": encode_workbook(
        [["Run 1"], [], ["when", *NAMES], *([t, *r] for t, r in zip(TIMES, ROWS, strict=True))]
    ),
    "xlsx, indented": encode_workbook([[None, *row] for row in ROWS]),
    "xlsx, after its settings": encode_workbook([["subject", 4], ["rate", 250]], [NAMES, *ROWS]),
    "xlsx, after a hidden sheet": encode_workbook(ROWS[::-1], ROWS, hidden=0),
    "xlsx, before its summary": encode_workbook([NAMES, *ROWS], [NAMES, *ROWS[:2]]),
    "json lines": "\r\n".join(json.dumps(dict(zip(NAMES, row, strict=True))) for row in ROWS),
    "json by row": json.dumps({n: dict(zip(NAMES, r, strict=True)) for n, r in enumerate(ROWS)}),
    "json under any key": json.dumps({"rate": 100, "tags": ["a"], "samples": ROWS}),
    "json": json.dumps(ROWS),
    "json records": json.dumps([dict(zip(NAMES, row, strict=True)) for row in ROWS]),
    "json columns": json.dumps(dict(zip(NAMES, RECORDING.T.tolist(), strict=True))),
    "json split": json.dumps({"columns": NAMES, "index": list(range(20)), "data": ROWS}),
    "array": RECORDING,
    "lists": ROWS,
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("input_spec", [TABLES, NAMED])
def test_every_form_gives_the_same_table(form, input_spec):
    assert_same(read_content(FORMS[form], input_spec, "set").values, RECORDING, 0)


def test_a_long_table_is_read_whole_and_its_lines_are_counted():
    long = np.tile(RECORDING, (2000, 1))
    lines = f"{HEADER}\n{PLAIN * 2000}"
    assert_same(read_content(lines, TABLES).values, long, 0)
    assert "row 40002, column 2 (ay)" in read_error(lines + "1,x,3,4\n", TABLES)


def test_columns_are_matched_by_name():
    rows = np.c_[RECORDING[:, ::-1], make_recording(seed=1)[:, 0]]
    series = read_content(format_table(rows, header="Pulse,AZ,ay,ax,unused"), NAMED)
    assert_same(series.values, RECORDING, 0)
    assert [part.name for part in series.skipped] == ["column 5 (unused)"]
    assert "pulse" in read_error(format_table(ROWS, header="ax,ay,az,heat"), NAMED)
    assert_same(read_content(format_table(ROWS, header="V1,V2,V3,V4"), NAMED).values, RECORDING, 0)


def test_names_match_whatever_the_encoding_made_of_their_accents():
    names = ("a (µV)", "b (µV)", "c (°C)", "Größe")
    table = format_table(RECORDING[:, ::-1], header=",".join(names[::-1])).encode("cp1252")
    assert_same(read_content(table, InputSpec("tables", 4, names)).values, RECORDING, 0)


def test_nested_records_are_flattened():
    records = [{"t": n, "acc": {"x": r[0], "y": r[1]}, "gyro": r[2:]} for n, r in enumerate(ROWS)]
    assert_same(read_content(json.dumps(records), TABLES).values, RECORDING, 0)


def test_one_column_of_decimal_commas_is_one_channel():
    column = format_table(RECORDING[:, :1], header="volts").replace(".", ",")
    assert_same(read_content(column, InputSpec("tables", 1)).values, RECORDING[:, :1], 0)


@pytest.mark.parametrize("seed", range(5))
def test_no_row_of_data_is_taken_for_a_header(seed):
    random = np.random.default_rng(seed)
    for _ in range(60):
        steps, width = random.integers(2, 30), random.integers(3, 9)
        walk = random.standard_t(2, (steps, width)).cumsum(axis=0) + 10 * np.arange(width) + 5
        assert (
            len(read_content(format_table(walk.round(2)), InputSpec("tables", width)).values)
            == steps
        )
        matrix = np.cov((random.normal(size=(9, width)) * 0.1 ** np.arange(width)).T)
        assert_same(read_content(format_table(matrix), InputSpec("matrices", width)).values, matrix)


@pytest.mark.parametrize("corner", [",", ""])
def test_a_matrix_may_be_labelled_with_numbers(corner):
    labels = [0.5, 1.0, 4.0, 2.0]
    table = format_table(np.c_[labels, COVARIANCE], header=corner + ",".join(map(str, labels)))
    assert_same(read_content(table, MATRICES).values, COVARIANCE, 1e-12)


@pytest.mark.parametrize("cell", ["", "n/a", "oops"])
def test_a_matrix_with_a_bad_first_cell_is_not_a_labelled_one(cell):
    table = cell + "," + format_table(COVARIANCE).partition(",")[2]
    assert "row 1, column 1" in read_error(table, MATRICES)


def test_a_header_of_numbers_is_listed():
    assert [part.name for part in read_content(FORMS["numbered sensors"], TABLES).skipped] == [
        "row 1"
    ]


def test_channels_may_be_named_like_totals():
    rows = [
        [name, *row] for name, row in zip(["age", "size", "sd", "count"], COVARIANCE, strict=True)
    ]
    assert_same(read_content(format_table(rows), MATRICES).values, COVARIANCE, 1e-12)


def test_a_data_frame_is_matched_by_name():
    class Frame:
        columns = ("when", *NAMES[::-1])

        def __array__(self, dtype=None, copy=None):
            return np.c_[np.array(TIMES), RECORDING[:, ::-1]]

    assert_same(read_content(Frame(), NAMED).values, RECORDING, 0)


def test_a_channel_that_rises_in_a_short_probe_is_kept():
    rising = np.sort(RECORDING[:5], axis=0)
    assert_same(read_content(format_table(rising), TABLES).values, rising, 0)


def test_an_index_does_not_replace_a_missing_channel():
    for header in (None, "time,a,b,c"):
        rows = np.c_[np.arange(20), RECORDING[:, :3]]
        assert "3 channels" in read_error(format_table(rows, header=header), TABLES)


@pytest.mark.parametrize("cell", ["inf", "oops", "1e999", "1_0"])
@pytest.mark.parametrize("row", [1, 5, 20])
@pytest.mark.parametrize("column", [1, 4])
def test_a_bad_cell_is_refused_by_its_location(cell, row, column):
    rows = RECORDING.tolist()
    rows[row - 1][column - 1] = cell
    message = read_error(format_table(rows), TABLES)
    assert f"row {row}, column {column}" in message
    assert "oops" not in message


def test_thousands_separators_are_read_only_when_they_are_unambiguous():
    assert read_content("1,234.5\t1\t2\t3\n7\t8\t9\t1,000\n", TABLES).values[:, ::3].tolist() == [
        [1234.5, 3],
        [7, 1000],
    ]
    assert read_content("1.234,5;1;2;3\n7;8;9;1,5\n", TABLES).values[0, 0] == 1234.5
    assert "thousands" in read_error("1,234\t1\t2\t3\n7\t8\t9\t1,000\n", TABLES)


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (format_table(RECORDING.T), "transpose"),
        (format_table(RECORDING[:, :3]), "takes 4"),
        (format_table(make_recording(channels=5)), "takes 4"),
        (PLAIN + "1,2,3,4,5\n", "row 21"),
        (f"{HEADER}\n{PLAIN}{HEADER}\n{PLAIN}", "row 22"),
        (format_table(RECORDING[:1]), "no variation"),
        (np.ones((9, 4)), "no variation"),
        (HEADER, "not a table"),
        (
            format_table([[*row[:3], f"({row[3]})"] for row in ROWS]),
            "Not numbers, or empty: column 4",
        ),
        (encode_workbook(ROWS, ROWS[::-1], ROWS), "several sheets"),
        (
            encode_zip(
                {"mimetype": "", "content.xml": "", **encode_pngs(FRAMES[:1], "Thumbnails/")}
            ),
            ".xlsx",
        ),
        (b"PAR1" + bytes(9), "Parquet"),
        (f"# Created by Octave\n# name: a\n{PLAIN}# name: b\n{PLAIN}", "several variables"),
        (json.dumps({"x": [1, 2, 3], "events": [[1, 2, 3, 4], [4, 5, 6, 9]]}), "no array of rows"),
        ('{"rate": 100, "notes": ["a", "b"]}', "no array of rows"),
        (RECORDING * 1j, "complex"),
        (encode_npy(np.array([{}, []], object)), "pickled"),
        (encode_npy(FRAMES), "holds images"),
        (encode_npy(np.stack([RECORDING] * 3)), "batch"),
    ],
)
def test_what_is_no_recording_is_refused(data, words):
    assert words in read_error(data, TABLES, "set")


def test_the_role_decides_what_a_square_table_is():
    square = format_table(COVARIANCE)
    assert isinstance(read_content(square, TABLES), TimeSeries)
    assert isinstance(read_content(square, TABLES, "matrix"), Matrix)
    assert isinstance(read_content(square, MATRICES), Matrix)
    assert isinstance(read_content(square, MATRICES, "set"), TimeSeries)
    assert isinstance(read_content(PLAIN, MATRICES), TimeSeries)
    assert isinstance(read_content(np.eye(400), IMAGES), Matrix)
    assert "takes images" in read_error(PLAIN, IMAGES)
    assert "matrix is expected" in read_error(encode_npy(FRAMES), IMAGES, "matrix")


PLAIN_LINES = format_table(RECORDING).splitlines()
WRAPPED_TABLES = {
    "quoted lines": "".join(f'"{line}"\r\n' for line in ["a,b,c,d", *PLAIN_LINES]),
    "Python's bytes": "".join(f"b'{line}\\r\\n'\n" for line in PLAIN_LINES),
    "Python's lists": "".join(f"{line.split(',')}\n" for line in PLAIN_LINES),
    "line noise": b"r\x8c\x02\xe3l\0\x9c\r\nready\r\n" + format_table(RECORDING).encode(),
    "a preallocated block": format_table(RECORDING) + "\0" * 400,
}


@pytest.mark.parametrize("case", WRAPPED_TABLES)
def test_what_a_program_puts_around_the_lines_is_not_data(case):
    assert_same(read_content(WRAPPED_TABLES[case], TABLES).values, RECORDING, 0)
