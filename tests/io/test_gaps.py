import numpy as np
import pytest

from benchmarks.data import DATA_DIRECTORY, load_dataset
from symnet.data.contents import InputSpec
from symnet.io import infer_input_spec, make_entries
from tests.io.samples import (
    RECORDING,
    TABLES,
    assert_same,
    format_table,
    make_recording,
    read_content,
    read_error,
)

LINES = format_table(RECORDING).splitlines()
REAL_RECORDINGS = ["japanese-vowels", "libras", "msr-action3d", "muse-p300", "myo", "pen-digits"]
REAL_RECORDINGS += ["racket-sports", "utkinect"]
POSITIONS = 3 + np.arange(4) + RECORDING / 20


def read_series(data):
    return read_content(data, InputSpec("tables", np.shape(data)[1]))


@pytest.mark.parametrize("cell", ["", "NaN", "n/a", "#DIV/0!", "-9999"])
@pytest.mark.parametrize(("row", "neighbors"), [(0, [1]), (4, [3, 5]), (19, [18])])
@pytest.mark.parametrize("column", [0, 3])
def test_a_missing_cell_is_interpolated_and_named(cell, row, neighbors, column):
    rows, expected = RECORDING.tolist(), RECORDING.copy()
    rows[row][column], expected[row, column] = cell, RECORDING[neighbors, column].mean()
    series = read_content(format_table(rows), TABLES)
    assert_same(series.values, expected, 1e-12)
    assert f"row {row + 1}, in column {column + 1}" in series.warnings[0]


@pytest.mark.parametrize(("columns", "value"), [(1, np.nan), (slice(None), np.nan), (slice(4), 0)])
def test_a_long_gap_is_refused_by_row(columns, value):
    values = POSITIONS.copy()
    values[5:12, columns] = value
    assert "from row 6" in read_error(values, TABLES)


def test_the_callers_array_is_not_repaired_in_place():
    values = np.where(RECORDING > 1.5, np.nan, RECORDING)
    assert np.isfinite(read_series(values).values).all()
    assert np.isnan(values).any()


@pytest.mark.parametrize("sentinel", [0, -1, 32767, np.nan])
@pytest.mark.parametrize("values", [POSITIONS, RECORDING], ids=["offset", "centred"])
def test_padding_is_dropped_at_either_end(values, sentinel):
    series = read_series(np.pad(values, ((3, 50), (0, 0)), constant_values=sentinel))
    assert_same(series.values, values, 0)
    assert series.row_indices.tolist() == list(range(3, 23))
    assert series.warnings == ("Dropped 53 rows of padding: rows 1 to 3, 24 to 73.",)


def test_the_zeros_of_a_lost_joint_are_a_gap():
    values, expected = POSITIONS.copy(), POSITIONS.copy()
    values[7, :2], expected[7, :2] = 0, POSITIONS[[6, 8], :2].mean(axis=0)
    assert_same(read_series(values).values, expected, 1e-12)


ARC = np.sin(np.linspace(0, np.pi, 30))[:, None] * [1, 2, 3] ** np.linspace(1, 1.2, 30)[:, None]
REAL_ZEROS = {
    "a pen at the origin": [[0, 100], [40, 60], [0, 0], [50, 10], [100, 100], [80, 30], [0, 0]],
    "a trajectory from the origin": np.r_[np.zeros((1, 3)), make_recording(30, 3).cumsum(axis=0)],
    "a rest at the origin": np.pad(ARC.round(9), ((9, 9), (0, 0))),
    "mono silence": np.pad(make_recording(99, 1), ((50, 50), (0, 0))),
    "stereo silence": np.pad(make_recording(99, 2), ((50, 50), (0, 0))),
    "silence between sounds": np.r_[RECORDING, np.zeros((40, 4)), RECORDING],
    "small whole numbers": make_recording(200, 3).round(),
    "three button presses": np.eye(100)[:, [13, 14, 80]],
    "a coarse sensor": (1.2 * np.sin(np.arange(99)[:, None] / 2 + [0, 0.3, 0.6])).round(),
    "a channel that is switched off": np.c_[RECORDING, POSITIONS[:, 0] * (np.arange(20) % 9 > 0)],
}


@pytest.mark.parametrize("case", REAL_ZEROS)
def test_real_zeros_stay_data(case):
    series = read_series(REAL_ZEROS[case])
    assert_same(series.values, np.array(REAL_ZEROS[case]), 0)
    assert series.warnings == ()


@pytest.mark.parametrize(
    "lines",
    [
        ["13,0.5", *LINES],
        ["81178," + LINES[0].partition(",")[2], *LINES],
        [*LINES, "0.1,0.2,-"],
        [*LINES[:9], "0.1,0.2", *LINES[9:]],
        [*LINES[:9], "Sensor reconnected", *LINES[9:]],
    ],
    ids=["first", "first number", "last", "middle", "message"],
)
def test_a_line_that_is_no_sample_is_dropped_with_a_warning(lines):
    series = read_content("\n".join(lines), TABLES)
    assert_same(series.values, RECORDING, 0)
    assert len(series.warnings) == 1


def test_a_truncated_last_number_drops_its_line():
    text = format_table([[f"{value:.5f}" for value in row] for row in RECORDING])
    assert_same(read_content(text[:-4], TABLES).values, RECORDING[:-1], 0)
    assert_same(read_content(text[:-1], TABLES).values, RECORDING, 0)


def test_many_short_lines_are_refused():
    assert "row 21 has 2 values" in read_error("\n".join([*LINES, *["1,2"] * 5, *LINES]), TABLES)


@pytest.mark.parametrize("name", REAL_RECORDINGS)
def test_real_recordings_lose_no_row_and_no_channel(name):
    if not (DATA_DIRECTORY / f"{name}.npz").is_file():
        pytest.skip(f"{name} is absent.")
    dataset = load_dataset(name)
    entries = make_entries(dataset.sets, dataset.labels)
    input_spec, _ = infer_input_spec(entries, layout="time-first")
    for values in dataset.sets:
        assert_same(read_content(values, input_spec).values, values, 0)
