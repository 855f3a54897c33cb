import json
from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import pytest

from symnet.data.contents import InputSpec
from symnet.errors import SymNetError
from symnet.io import infer_input_spec, make_entries
from tests.io.samples import assert_same, encode_workbook, format_table, make_source, read_content

MODEL = InputSpec("tables", 2, ("a", "b"), rate=50)
UNRATED = replace(MODEL, rate=None)
MIDNIGHT = datetime(2024, 3, 10)


def make_signal(times, frequency=1.0):
    return np.c_[np.sin(2 * np.pi * frequency * times), np.cos(2 * np.pi * frequency * times)]


def format_timed(name, clock, values):
    return format_table(
        ([t, *row] for t, row in zip(clock, values, strict=True)), ",", f"{name},a,b"
    )


def format_dates(times, pattern):
    return [f"{MIDNIGHT + timedelta(seconds=time - 1):{pattern}}" for time in times]


TIMES = np.arange(200) / 50
SIGNAL = make_signal(TIMES)
JITTER = np.random.default_rng(0).normal(0, 0.015, 200)
CLOCKS = {
    "seconds": ("t", TIMES),
    "stated milliseconds": ("Time (ms)", 1e3 * TIMES),
    "unstated milliseconds": ("time", (1e3 * TIMES).round() + 5000),
    "microseconds": ("elapsed_us", 1e6 * TIMES),
    "nanoseconds since boot": ("timestamp", (4e13 + 1e9 * TIMES).astype(int)),
    "seconds since 1970": ("x", 1.7e9 + TIMES),
    "milliseconds since 1970": ("x", 1.7e12 + 1e3 * TIMES),
    "a spreadsheet's days": ("time", 45360 + TIMES / 86400),
    "ISO with an offset": ("at", format_dates(TIMES, "%Y-%m-%dT%H:%M:%S.%f+02:00")),
    "month first": ("at", format_dates(TIMES, "%m/%d/%Y %H:%M:%S.%f")),
    "time of day over midnight": ("at", format_dates(TIMES, "%H:%M:%S.%f")),
    "jitter": ("time", TIMES + JITTER),
    "packets": ("time", np.floor(TIMES * 10 + 1e-9) / 10),
    "a pause": ("time", TIMES + 60 * (TIMES > 1.3)),
}


@pytest.mark.parametrize("clock", CLOCKS)
def test_a_clock_gives_the_rate_and_the_direction(clock):
    name, times = CLOCKS[clock]
    assert read_content(format_timed(name, times, SIGNAL), UNRATED).rate == pytest.approx(50, 0.03)
    ascending = read_content(format_timed(name, times, SIGNAL), MODEL)
    descending = read_content(format_timed(name, times[::-1], SIGNAL[::-1]), MODEL)
    assert_same(ascending.values, SIGNAL, 0)
    assert_same(descending.values, SIGNAL, 0)
    assert (ascending.warnings, descending.row_indices[0]) == ((), 199)
    assert "Reversed" in descending.warnings[0]


@pytest.mark.parametrize(("name", "step"), [("frame", 1), ("frame", 5), ("time", 1), ("", 1)])
def test_a_counter_gives_no_rate(name, step):
    series = read_content(format_timed(name, step * np.arange(200), SIGNAL), MODEL)
    assert (series.rate, len(series.values)) == (None, 200)


def test_a_falling_column_that_is_no_clock_reverses_nothing():
    assert_same(read_content(format_timed("charge", 90 - TIMES, SIGNAL), MODEL).values, SIGNAL, 0)


@pytest.mark.parametrize("rate", [25, 47, 100, 256])
def test_a_probe_is_resampled_to_the_models_rate(rate):
    times = np.arange(4 * rate) / rate
    series = read_content(format_timed("time", times, make_signal(times)), MODEL)
    assert_same(series.values[20:-20], SIGNAL[20:-20], 2e-3)
    assert series.warnings == (f"Resampled from a rate of {rate} Hz to the model's 50 Hz.",)


def test_downsampling_does_not_alias():
    times = np.arange(800) / 200
    series = read_content(format_timed("time", times, make_signal(times, 45)), MODEL)
    assert abs(series.values[20:-20]).max() < 0.01


def test_training_stores_the_usual_rate_and_length():
    def make_set(rate, seconds):
        times = np.arange(rate * seconds) / rate
        return make_source(format_timed("time", times, make_signal(times)))

    entries = make_entries([make_set(50, 2), make_set(50, 4), make_set(100, 3)], "abc")
    input_spec, _ = infer_input_spec(entries)
    assert (input_spec.rate, input_spec.length) == (50, 150)
    plain = make_entries([SIGNAL] * 2, "ab")
    assert [infer_input_spec(plain, rate=rate)[0].rate for rate in (None, 20)] == [None, 20]
    with pytest.raises(SymNetError, match="rate"):
        infer_input_spec(plain, rate=0)


def test_a_probe_that_is_too_short_is_flagged():
    input_spec, _ = infer_input_spec(make_entries([SIGNAL] * 2, "ab"), rate=50)
    assert read_content(SIGNAL[:120], input_spec).warnings == ()
    (warning,) = read_content(SIGNAL[:12], input_spec).warnings
    assert all(words in warning for words in ("too short", "0.24 s", "4 s"))


SLOW_ROWS = format_table(SIGNAL[::2], ",", "a,b")
STATED_RATES = {
    "a setting": "Device: A7\nSampling Rate: 25 Hz\n\n" + SLOW_ROWS,
    "a comment": "# Sampling Rate (Hz):= 25.00\n# Resolution:= 12\n" + SLOW_ROWS,
    "a cell for each channel": "SampleRate,25,25\n" + SLOW_ROWS,
    "kilohertz": "% sample_frequency = 0.025 kHz\n" + SLOW_ROWS,
    "an interval": "Sample interval [ms],40\n" + SLOW_ROWS,
    "a start time and a rate": format_table([[1.7e9] * 2, [25] * 2, *SIGNAL[::2] + 1e-6]),
    "JSON": json.dumps({"sample_rate": 25, "data": SIGNAL[::2].tolist()}),
    "nested JSON": json.dumps({"payload": {"interval_ms": 40, "values": SIGNAL[::2].tolist()}}),
    "a workbook": encode_workbook([["Sample rate", 25], [], ["a", "b"], *SIGNAL[::2].tolist()]),
}


@pytest.mark.parametrize("case", STATED_RATES)
def test_a_rate_among_the_settings_is_read(case):
    assert read_content(STATED_RATES[case], UNRATED).rate == 25
    assert_same(read_content(STATED_RATES[case], MODEL).values[20:-20], SIGNAL[20:-20], 2e-3)


@pytest.mark.parametrize(
    "settings",
    [
        "Heart rate: 72",
        "Stimulus frequency: 12 Hz",
        "Sample rate: 1,000 Hz",
        "Sample rate: 51,2 Hz",
        "Sample rate: -1",
        "Sample rate: 2 per minute",
        "Sample interval: 20",
        "Accelerometer sample rate: 100\n# Gyroscope sample rate: 200",
    ],
)
def test_other_and_ambiguous_settings_give_no_rate(settings):
    assert read_content(f"# {settings}\n{SLOW_ROWS}", UNRATED).rate is None


def test_a_first_sample_of_whole_numbers_is_no_setting():
    values = SIGNAL[:, ::-1]
    series = read_content(format_table([[1.7e9] * 2, [50] * 2, *values]), MODEL)
    assert_same(series.values, values, 0)


def test_a_time_column_overrides_a_stated_rate():
    text = "Sample rate: 1000 Hz\n" + format_timed("time", TIMES, SIGNAL)
    assert read_content(text, UNRATED).rate == 50


@pytest.mark.parametrize(("name", "unit"), [("dt_ms", 1e3), ("Δt (s)", 1), ("deltaTime", 1e3)])
def test_the_time_since_the_previous_row_gives_the_rate_and_no_channel(name, unit):
    periods = unit * np.r_[0, 0.02 + JITTER[1:] / 10].round(4)
    files = [make_source(format_timed(name, periods, SIGNAL * gain)) for gain in (1, 2)]
    input_spec = infer_input_spec(make_entries(files, "ab"))[0]
    assert input_spec.columns == ("a", "b")
    assert input_spec.rate == pytest.approx(50, rel=0.02)


@pytest.mark.parametrize("name", ["id", "record_id", "rowid", "Row No", "#"])
def test_a_descending_row_key_reverses_the_rows(name):
    keys = 500 + np.arange(len(SIGNAL))
    assert_same(read_content(format_timed(name, keys[::-1], SIGNAL[::-1]), UNRATED).values, SIGNAL)
