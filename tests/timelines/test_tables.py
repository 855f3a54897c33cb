"""Timelines of tables and audio."""

import io
import tracemalloc
import wave

import numpy as np
import polars as pl
import pytest

from symnet import SymNetClassifier, SymNetError
from symnet.errors import LimitError
from symnet.inference.timeline import compute_timeline
from symnet.io.interpret import recordings
from symnet.io.readers import delimited
from symnet.io.sources import make_path_source, make_upload_source
from symnet.limits import Limits, ReadContext
from tests.timelines.samples import (
    CHANNELS,
    STEP,
    WINDOW,
    compute_agreement,
    list_positions,
    make_activities,
    make_table,
    make_trials,
    upload_table,
)

TABLE = make_activities()


def predict_timeline(estimator, table, **options):
    return compute_timeline(estimator.model_, upload_table(table), **options)


def clear_rows(table, rows):
    is_blank = pl.int_range(len(table)).is_in(list(rows))
    return table.with_columns(pl.when(~is_blank).then(pl.col(CHANNELS)))


@pytest.fixture
def use_small_blocks(monkeypatch):
    def set_sizes():
        monkeypatch.setattr(delimited, "CHUNK_SIZE", 4096)
        monkeypatch.setattr(recordings, "BLOCK_VALUES", 1000)

    return set_sizes


def test_each_window_is_classified_as_its_rows_would_be(activity_estimator):
    timeline = predict_timeline(activity_estimator, TABLE)
    starts, rows = range(0, len(TABLE) - WINDOW + 1, STEP), TABLE[CHANNELS].to_numpy()
    results = activity_estimator.classify([rows[start : start + WINDOW] for start in starts])
    assert timeline["windows"] == [
        {
            "start": start,
            "end": start + WINDOW,
            "start_seconds": start / 50,
            "end_seconds": (start + WINDOW) / 50,
            "label": result["label"],
            "confidence": pytest.approx(result["confidence"], abs=1e-5),
            "unknown": result["unknown"],
        }
        for start, result in zip(starts, results, strict=True)
    ]
    assert (timeline["frames"], timeline["rate"]) == (len(TABLE), 50)


def test_segments_cover_the_recording_and_follow_the_labels(activity_estimator):
    segments = predict_timeline(activity_estimator, TABLE)["segments"]
    starts, ends = zip(*list_positions(segments), strict=True)
    assert (*starts, len(TABLE)) == (0, *ends)
    assert [segment["end_seconds"] for segment in segments] == [end / 50 for end in ends]
    assert compute_agreement(segments, TABLE["activity"]) > 0.9


@pytest.mark.parametrize("deviation", [0, 3])
def test_a_foreign_or_constant_stretch_is_unknown(activity_estimator, deviation):
    rows = TABLE[CHANNELS].to_numpy().copy()
    rows[1000:1600] = np.random.default_rng(0).normal([0.3, -1, 0.1], deviation, (600, 3))
    timeline = predict_timeline(activity_estimator, make_table(rows))
    (segment,) = (s for s in timeline["segments"] if s["start"] <= 1300 < s["end"])
    assert segment["unknown"]
    assert segment["start"] <= 1050
    assert segment["end"] >= 1550
    assert any("no variation" in warning for warning in timeline["warnings"]) == (not deviation)


@pytest.mark.parametrize("factor", [0.5, 2])
def test_positions_count_the_rows_of_a_resampled_input(activity_estimator, factor):
    positions = np.arange(0, len(TABLE), 1 / factor)
    rows = np.transpose([np.interp(positions, range(len(TABLE)), TABLE[c]) for c in CHANNELS])
    timeline = predict_timeline(activity_estimator, make_table(rows, 50 * factor))
    third = timeline["windows"][2]
    assert (third["start"], third["end"]) == (2 * STEP * factor, (2 * STEP + WINDOW) * factor)
    assert (third["start_seconds"], third["end_seconds"]) == (2, 4)
    assert timeline["segments"][-1]["end"] == len(rows)
    assert f"Resampled from {50 * factor:g} Hz to 50 Hz." in timeline["warnings"]


def test_positions_count_dropped_rows(activity_estimator):
    timeline = predict_timeline(activity_estimator, clear_rows(TABLE, range(30)))
    expected = predict_timeline(activity_estimator, TABLE[30:])["windows"]
    assert [w["confidence"] for w in timeline["windows"]] == [w["confidence"] for w in expected]
    assert list_positions(timeline["windows"])[:2] == [(30, 130), (80, 180)]
    assert timeline["windows"][0]["start_seconds"] == 0.6
    assert "30 rows" in timeline["warnings"][0]


def test_seconds_follow_the_clock_after_a_pause(activity_estimator):
    paused = TABLE.with_columns(pl.col("time") + 60 * (pl.int_range(len(TABLE)) >= 2500))
    windows = predict_timeline(activity_estimator, paused)["windows"]
    seconds = {window["start"]: window["start_seconds"] for window in windows}
    assert (seconds[2450], seconds[2500]) == (49, 110)


def test_a_reversed_table_is_read_in_the_order_of_time(activity_estimator, use_small_blocks):
    use_small_blocks()
    expected, actual = (predict_timeline(activity_estimator, t) for t in (TABLE, TABLE.reverse()))
    for key in ("windows", "segments"):
        assert [each["label"] for each in actual[key]] == [each["label"] for each in expected[key]]
        mirrored = [
            (len(TABLE) - end, len(TABLE) - start) for start, end in list_positions(actual[key])
        ]
        assert mirrored == list_positions(expected[key])


def test_epochs_follow_the_events_whatever_their_values(trial_estimator):
    table = make_trials(5)
    hidden = table.with_columns(marker=pl.when(pl.col("marker") != 0).then(pl.lit("go")))
    timeline = predict_timeline(trial_estimator, hidden[95:-110])
    events = table.with_row_index().filter(pl.col("marker") != 0)[1:-1]
    assert [(w["start"], w["end"], w["label"]) for w in timeline["windows"]] == [
        (row - 95 - 10, row - 95 + 50, str(code)) for row, code in events["index", "marker"].rows()
    ]
    assert timeline["segments"] == timeline["windows"]
    assert "Left out 2 epochs beyond the recording's ends." in timeline["warnings"]
    sliding = predict_timeline(trial_estimator, table.drop("marker"))["windows"]
    assert list_positions(sliding)[:2] == [(0, 60), (30, 90)]


def test_blocks_give_what_the_whole_table_gives(band_estimator, trial_estimator, use_small_blocks):
    gaps = [row for row in range(3000) if row % 23 < 3 and row > 5]
    cases = [
        (band_estimator, clear_rows(TABLE, gaps)),
        (band_estimator, TABLE.gather_every(2)),
        (trial_estimator, clear_rows(make_trials(), gaps).with_columns(marker=pl.lit(1))[:1500]),
    ]
    expected = [predict_timeline(*case, trace=True) for case in cases]
    use_small_blocks()
    for case, whole in zip(cases, expected, strict=True):
        timeline = predict_timeline(*case, trace=True)
        assert {**timeline, "warnings": None} == {**whole, "warnings": None}


def test_memory_does_not_grow_with_the_recording(activity_estimator, tmp_path):
    peaks = []
    for row_count in (200_000, 800_000):
        rows = np.resize(TABLE[CHANNELS].to_numpy(), (row_count, 3))
        make_table(rows).write_csv(path := tmp_path / "long.csv")
        tracemalloc.start()
        try:
            compute_timeline(activity_estimator.model_, make_path_source(path), step=5000)
            peaks.append(tracemalloc.get_traced_memory()[1])
        finally:
            tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]


def test_the_trace_bounds_each_bucket(activity_estimator):
    trace = predict_timeline(activity_estimator, TABLE, trace=True)["trace"]
    buckets = TABLE.group_by(pl.int_range(len(TABLE)) // trace["bucket_size"], maintain_order=True)
    assert 512 < len(trace["channels"][0]["minimum"]) <= 1024
    for name, channel in zip(CHANNELS, trace["channels"], strict=True):
        minimum, maximum = (bounds[name].to_list() for bounds in (buckets.min(), buckets.max()))
        assert channel == {"name": name, "minimum": minimum, "maximum": maximum}


def test_a_model_of_cut_sets_uses_their_length():
    rows, labels = TABLE[CHANNELS].to_numpy(), TABLE["activity"].to_list()
    starts = [s for s in range(0, len(rows) - 80, 80) if labels[s] and labels[s] == labels[s + 79]]
    estimator = SymNetClassifier(descriptor="motion")
    estimator.fit([rows[s : s + 80] for s in starts], [labels[s] for s in starts])
    first, second, *_ = estimator.predict_timeline(rows)["windows"]
    assert list_positions([first, second]) == [(0, 80), (20, 100)]
    assert first["start_seconds"] is None
    short, long = estimator.classify([rows[:200], rows])
    assert (short["warnings"], "timeline" in long["warnings"][0]) == ([], True)


def test_audio_is_resampled_and_counted_in_its_own_samples():
    def encode_tones(frequencies, rate, seed):
        phases = 2 * np.pi * np.repeat(frequencies, rate // 4).cumsum() / rate
        noise = np.random.default_rng(seed).normal(size=2000 * len(frequencies))
        noise = np.interp(np.arange(len(phases)) * 8000 / rate, range(len(noise)), noise)
        with wave.open(buffer := io.BytesIO(), "wb") as file:
            file.setparams((1, 2, rate, 0, "NONE", ""))
            file.writeframes((8000 * np.sin(phases) + 500 * noise).astype("<i2").tobytes())
        return make_upload_source("tones.wav", buffer.getvalue())

    clips = [encode_tones([f + 5 * i], 8000, f + i) for f in (300, 900) for i in range(6)]
    estimator = SymNetClassifier(descriptor="rhythm").fit(clips, ["low"] * 6 + ["high"] * 6)
    timeline = estimator.predict_timeline(encode_tones([310] * 16 + [910] * 16, 48000, 0))
    assert list_positions(timeline["windows"])[1] == (3000, 15000)
    labels = [window["label"] for window in timeline["windows"]]
    assert labels[:60] + labels[65:] == ["low"] * 60 + ["high"] * 60
    assert (timeline["segments"][-1]["end"], timeline["rate"]) == (8 * 48000, 48000)


def test_a_recording_shorter_than_a_window_is_refused(activity_estimator):
    with pytest.raises(SymNetError, match="99 rows, fewer than the 100"):
        predict_timeline(activity_estimator, TABLE[:99])


def test_the_number_of_windows_is_limited(activity_estimator):
    table, context = make_activities(repeats=4), ReadContext(Limits(frames=10))
    with pytest.raises(LimitError, match="limit of 10,000"):
        predict_timeline(activity_estimator, table, read_context=context, window=2, step=1)
