"""Which columns of the training tables are channels."""

import json
from decimal import Decimal

import numpy as np
import pytest

from symnet.data.contents import InputSpec
from symnet.errors import SymNetError
from symnet.io import discover_entries, infer_input_spec, make_entries
from tests.io.samples import (
    RECORDING,
    TABLES,
    assert_same,
    format_table,
    make_recording,
    make_source,
    read_content,
    read_error,
    write_tree,
)

LABELS = ["Target", "Other", "Other", "Target"]
STEPS = np.arange(40)


class Frame:
    """As much of a data frame as reading uses."""

    def __init__(self, values, columns, index=()):
        self.values, self.columns, self.index = values, columns, index

    def __array__(self, dtype=None, copy=None):
        return np.array(self.values, object)


def make_entries_with_column(name, make_column, count=4):
    sets = [np.c_[make_recording(40, seed=seed), make_column(seed)] for seed in range(count)]
    frames = [Frame(rows, [*"abcd", name] if name else range(5)) for rows in sets]
    return make_entries(frames, LABELS * (count // 4))


@pytest.mark.parametrize(
    ("name", "clock"),
    [
        ("Sample Index", STEPS % 32),
        ("Time (s)", STEPS[::-1]),
        ("time_ms", np.where(STEPS == 20, 3, STEPS)),
        ("Laufzeit", np.tile([28, 1, 1, 2], 10).cumsum()),
        ("Uhr", 1.7e9 + np.where(STEPS == 20, 3, STEPS)),
    ],
)
def test_a_clock_that_wraps_or_runs_backwards_is_not_a_channel(name, clock):
    assert infer_input_spec(make_entries_with_column(name, lambda seed: clock + 1000 * seed))[
        0
    ].columns == tuple("abcd")


def test_channels_that_all_rise_are_kept():
    curves = np.random.default_rng(0).exponential(size=(4, 40, 3)).cumsum(axis=1)
    assert (
        infer_input_spec(make_entries([Frame(rows, "abc") for rows in curves], LABELS))[0].width
        == 3
    )


def test_a_distance_that_restarts_in_each_set_is_a_channel():
    assert (
        infer_input_spec(
            make_entries_with_column("metres", lambda seed: (STEPS % (3 + seed)).cumsum())
        )[0].width
        == 5
    )


def test_a_finger_is_not_an_index():
    assert (
        infer_input_spec(
            make_entries_with_column("index", lambda seed: make_recording(40, seed=9 + seed)[:, 0])
        )[0].width
        == 5
    )


def test_pulses_that_are_named_like_a_clock_are_a_channel():
    assert (
        infer_input_spec(make_entries_with_column("step", lambda seed: STEPS % 5 == 2))[0].width
        == 5
    )


@pytest.mark.parametrize("name", ["label", "activityID"])
def test_a_label_that_starts_within_a_recording_is_refused(name):
    entries = make_entries_with_column(name, lambda seed: (STEPS > 5) * (1 + seed % 2))
    with pytest.raises(SymNetError, match=rf"column 5 \({name}\)"):
        infer_input_spec(entries)
    for columns in ("a,b", np.array(["a", "b"])):
        assert infer_input_spec(entries, columns=columns)[0].columns == ("a", "b")


def test_named_rows_of_a_channels_first_recording_are_matched():
    rows = [[name, *row] for name, row in zip(["Fz", "Cz", "Pz", "Oz"], RECORDING.T, strict=True)]
    entries = make_entries([make_source(format_table(rows))] * 2, "ab")
    input_spec, _ = infer_input_spec(entries, layout="channels-first")
    assert input_spec.columns == ("Fz", "Cz", "Pz", "Oz")
    frame = Frame(RECORDING.T[::-1], range(20), input_spec.columns[::-1])
    for probe in (format_table(rows[::-1]), frame, RECORDING.T, RECORDING):
        assert_same(read_content(probe, input_spec).values, RECORDING, 0)


def test_more_channels_than_time_steps_give_a_warning(caplog):
    infer_input_spec(make_entries([RECORDING] * 2, "ab"), layout="channels-first")
    assert "20 channels of only 4 time steps" in caplog.text
    times_by_trials = np.sin(STEPS[:, None] / 9 + np.arange(6))
    with pytest.raises(SymNetError, match="EEGLAB"):
        infer_input_spec(make_entries([times_by_trials] * 2, "ab"), layout="channels-first")


def test_json_with_sorted_keys_keeps_its_rows_in_order():
    columns = {
        name: {str(row): value for row, value in enumerate(column)}
        for name, column in zip("abcd", RECORDING.T, strict=True)
    }
    assert_same(read_content(json.dumps(columns, sort_keys=True), TABLES).values, RECORDING, 0)


def test_arrays_of_other_types():
    cell = np.empty(1, object)
    cell[0] = RECORDING
    decimals = Frame([list(map(Decimal, row)) for row in RECORDING], "abcd")
    for probe in (cell, decimals, np.ma.masked_invalid(RECORDING)):
        assert_same(read_content(probe, InputSpec("tables", 4, tuple("abcd"))).values, RECORDING, 0)
    assert "missing" in read_error(np.ma.masked_greater(RECORDING, -1), TABLES)


def make_noise(seed):
    return make_recording(40, 1, 100 + seed)[:, 0]


HOUSEKEEPING = {
    "an event code": lambda seed: (1 + seed % 4) * (seed == STEPS),
    "an event code in one class": lambda seed: np.where(STEPS == 3, seed % 2, 0),
    "an event code among empty cells": lambda seed: np.where(STEPS % 20, np.nan, seed),
    "an event code that is held": lambda seed: (1 + seed % 4) * (abs(STEPS - 9) < 3),
    "a counter of two bits": lambda seed: (seed + STEPS) % 4,
    "a counter that loses packets": lambda seed: (50 * seed + STEPS + (STEPS > 9)) % 64,
    "a countdown": lambda seed: (7 * seed - STEPS) % 16,
    "a battery": lambda seed: (4.2 - (60 * seed + STEPS) / 3000).round(3),
    "a battery in whole percent": lambda seed: 100 - (60 * seed + STEPS) // 130,
    "a noisy temperature": lambda seed: 20 + seed / 4 + make_noise(seed) / 50,
}
CHANNELS = {
    "an offset that tells the class": lambda seed: seed // 6 + make_noise(seed) / 100,
    "a small rise from an offset": lambda seed: seed % 5 + STEPS / 40 + make_noise(seed) / 9,
    "a switch": lambda seed: 10 + seed < STEPS,
    "a triangle wave": lambda seed: abs((STEPS + seed) % 10 - 5),
}


@pytest.mark.parametrize("name", ["e", ""])
@pytest.mark.parametrize("column", HOUSEKEEPING)
def test_housekeeping_is_not_a_channel(column, name, caplog):
    input_spec, entries = infer_input_spec(make_entries_with_column(name, HOUSEKEEPING[column], 24))
    assert "column 5" in caplog.text
    assert_same(read_content(entries[3].source, input_spec).values, make_recording(40, seed=3), 0)
    assert_same(read_content(RECORDING, input_spec).values, RECORDING, 0)


@pytest.mark.parametrize("column", CHANNELS)
def test_a_channel_is_kept_however_well_it_predicts(column):
    assert infer_input_spec(make_entries_with_column("e", CHANNELS[column], 24))[0].width == 5


@pytest.mark.parametrize("name", ["step_count", "x"])
def test_a_first_column_that_rises_at_each_sets_own_speed_is_a_channel(name):
    def make_set(seed):
        counts = (np.random.default_rng(seed).random(100) < 0.2 + seed % 2 / 2).cumsum()
        return Frame(np.c_[counts, make_recording(100, 2, seed)], [name, "a", "b"])

    entries = make_entries(list(map(make_set, range(8))), LABELS * 2)
    assert infer_input_spec(entries)[0].columns == (name, "a", "b")


@pytest.mark.parametrize(
    ("names", "split_time"),
    [
        (["stamp.sec", "stamp.nanosec"], lambda time: [1.7e9 + time // 1, time % 1 * 1e9]),
        (["hour", "minute", "second"], lambda time: [time // 3600, time // 60 % 60, time % 60]),
    ],
)
def test_a_time_in_several_columns_gives_no_channel(names, split_time):
    times = np.arange(4)[:, None] * 2000.3 + np.arange(100) / 50
    sets = [np.c_[*split_time(t), make_recording(100, 2, seed)] for seed, t in enumerate(times)]
    frames = [Frame(rows, [*names, "a", "b"]) for rows in sets]
    input_spec, _ = infer_input_spec(make_entries(frames, LABELS))
    assert (input_spec.columns, input_spec.rate) == (("a", "b"), 50)


def test_spike_trains_are_not_event_codes():
    spikes = np.random.default_rng(0).random((4, 200, 3)) < 0.02
    assert infer_input_spec(make_entries(spikes, LABELS))[0].width == 3


@pytest.mark.parametrize(
    ("name", "cells", "command"),
    [
        ("my state", np.repeat(["", "sit", "walk", "sit"], 10), "--label-column 'my state'"),
        ("class", STEPS // 20, "--label-column class"),
        ("aux", STEPS == 9, "--event-column aux --epoch"),
    ],
)
def test_a_long_table_is_refused_with_the_command_to_run(tmp_path, name, cells, command):
    cells = cells.astype(int) if cells.dtype == bool else cells
    rows = ([*row, cell] for row, cell in zip(make_recording(40), cells, strict=True))
    write_tree(tmp_path, {"run.csv": format_table(rows, header=f"a,b,c,d,{name}")})
    for data in (tmp_path, tmp_path / "run.csv"):
        with pytest.raises(SymNetError, match=f"symnet train .*{data.name} {command}"):
            discover_entries(data)


@pytest.mark.parametrize("names", ["wxyz", [f"Marker{number}" for number in range(4)]])
def test_markers_that_outnumber_the_channels_are_not_channels(names):
    sets = [
        np.c_[make_recording(40, 2, seed), np.outer(STEPS == 3, np.arange(4) == seed % 4)]
        for seed in range(8)
    ]
    frames = [Frame(rows, ["a", "b", *names]) for rows in sets]
    assert infer_input_spec(make_entries(frames, LABELS * 2))[0].columns == ("a", "b")
