"""Training on continuous recordings: which windows are cut, and how they are grouped."""

import json
from itertools import combinations

import edfio
import mne
import numpy as np
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.model_selection import cross_val_score

import symnet
from symnet import SymNetClassifier, SymNetError
from symnet.inference.timeline import compute_timeline
from symnet.io import make_entries
from symnet.model import add_sets
from symnet.training.options import TrainingOptions
from symnet.training.train import discover_sets, open_corpus
from tests.timelines.samples import (
    CHANNELS,
    STEP,
    WINDOW,
    compute_agreement,
    make_activities,
    make_table,
    make_trials,
    upload_table,
)


def cut_corpus(*tables, **options):
    entries = make_entries(list(map(upload_table, tables)), [""] * len(tables))
    return open_corpus(entries, TrainingOptions.parse(**options))


def get_rows(entry):
    return range(*map(int, entry.name.partition("@")[2].split("-")))


def test_windows_fill_each_run_of_a_label_and_each_file_is_a_group():
    tables = [make_activities(1), make_activities(2)]
    corpus = cut_corpus(*tables, label_column="activity", window="2s")
    expected = []
    for group, table in enumerate(tables, 1):
        runs, start = table["activity"].rle().struct.unnest().rows(), 0
        for length, label in runs:
            starts = range(start, start + length - WINDOW + 1, STEP) if label else ()
            expected += [(str(group), label, range(s, s + WINDOW)) for s in starts]
            start += length
    assert [(entry.group, entry.label, get_rows(entry)) for entry in corpus.entries] == expected
    rows, entry = get_rows(corpus.entries[-1]), corpus.entries[-1]
    expected_values = tables[1][CHANNELS].to_numpy()[rows]
    np.testing.assert_array_equal(entry.source.content.values, expected_values)


@pytest.mark.parametrize("is_one_file", [True, False])
def test_blocks_of_time_share_no_rows(is_one_file):
    """With one file, or with a file for each class, files cannot be the folds."""
    table = make_activities(repeats=2)
    tables = [table] if is_one_file else table.drop_nulls().partition_by("activity")
    entries = cut_corpus(*tables, label_column="activity", window=100, step=20).entries
    assert len({(entry.group, entry.label) for entry in entries}) >= 4 * 2
    for first, second in combinations(entries, 2):
        if first.group != second.group and first.name[0] == second.name[0]:
            assert not set(get_rows(first)).intersection(get_rows(second))


def test_random_labels_on_a_drifting_signal_score_near_chance():
    rng = np.random.default_rng(0)
    table = make_table(rng.normal(size=(12000, 3)).cumsum(axis=0))
    table = table.with_columns(label=rng.permutation(np.resize(list("abcd"), 120)).repeat(100))
    estimator = SymNetClassifier(label_column="label", window=60, step=10, descriptor="channels")
    assert estimator.fit(table).accuracy_ < 0.4


def test_labels_are_kept_as_written_and_zero_is_no_event():
    markers = make_trials()["marker"].replace_strict({0: "0", 1: "01", 2: "1.50"})
    corpus = cut_corpus(make_trials().with_columns(markers), event_column="5", epoch="-10:50")
    assert {entry.label for entry in corpus.entries} == {"01", "1.50"}
    assert [get_rows(entry) for entry in corpus.entries[:2]] == [range(90, 150), range(240, 300)]
    assert corpus.input_spec.columns == ("x", "y", "z")
    assert corpus.input_spec.annotation_column == "marker"


def test_a_recording_at_another_rate_or_in_reverse_keeps_its_labels():
    table = make_activities()
    corpus = cut_corpus(
        table, table.gather_every(2), table.reverse(), label_column="activity", window="2s"
    )
    labels = table["activity"], table["activity"].gather_every(2), table["activity"].reverse()
    assert {entry.group for entry in corpus.entries} == {"1", "2", "3"}
    for entry in corpus.entries:
        assert set(labels[int(entry.group) - 1][list(get_rows(entry))]) == {entry.label}
        assert len(entry.source.content.values) == WINDOW


@pytest.mark.parametrize(("deviation", "expected"), [(1.15, 256), (5, 32)])
def test_the_search_takes_the_shortest_window_that_separates_the_classes(deviation, expected):
    """The classes differ in one channel's deviation. A small difference takes many rows to show."""
    labels = np.resize(["a", "b"], 24).repeat(600)
    rows = np.random.default_rng(0).normal(size=(len(labels), 3))
    rows[labels == "b", 0] *= deviation
    table = make_table(rows).with_columns(label=labels)
    spec = cut_corpus(table, label_column="label", descriptor="channels").input_spec
    assert (spec.length, spec.step) == (expected, expected // 2)


def test_the_model_file_stores_how_to_cut(tmp_path, trial_estimator, band_estimator):
    for estimator, expected in (
        (trial_estimator, {"rate": 50, "window": 60, "epoch": [-10, 50], "band": None}),
        (band_estimator, {"rate": 50, "window": 100, "step": 50, "band": [0.5, 15]}),
    ):
        clone_path = tmp_path / "model.symnet"
        symnet.model.save_model(estimator.model_, clone_path, force=True)
        loaded = symnet.load(clone_path)
        assert expected.items() <= loaded.model_.summarize()["input"].items()
        assert loaded.model_.input_spec == estimator.model_.input_spec


def test_the_band_applies_to_cut_sets_too(band_estimator):
    rows = make_activities()[CHANNELS].to_numpy()[800:1000]
    hum = 5 * np.sin(2 * np.pi * 24 / 50 * np.arange(len(rows)))[:, None] * np.hanning(200)[:, None]
    clean, noisy = band_estimator.classify([rows, rows + hum + 100])
    assert noisy["scores"] == pytest.approx(clean["scores"], abs=0.01)
    first = band_estimator.predict_timeline(rows)["windows"][0]
    assert band_estimator.classify([rows[:WINDOW]])[0]["confidence"] == pytest.approx(
        first["confidence"], abs=1e-5
    )


def test_a_window_cuts_recordings_that_have_one_label_each():
    parts = make_activities(repeats=2).drop_nulls().partition_by("activity", as_dict=True)
    estimator = SymNetClassifier(window=100, descriptor="motion")
    estimator.fit([part[CHANNELS] for part in parts.values()], [label for (label,) in parts])
    table = make_activities(5)
    segments = estimator.predict_timeline(table[CHANNELS])["segments"]
    assert compute_agreement(segments, table["activity"]) > 0.7


def test_edf_annotations_are_labels_or_events(tmp_path):
    table = make_trials()
    signals = [edfio.EdfSignal(table[name].to_numpy(), 50, label=name) for name in CHANNELS]
    events = table.filter(pl.col("marker") != 0).select("time", "marker").rows()
    annotations = [edfio.EdfAnnotation(time, 1, f"T{code}") for time, code in events]
    edfio.Edf(signals, annotations=annotations).write(path := tmp_path / "trials.edf")
    expected = [(round(50 * time), f"T{code}") for time, code in events]
    for options in (
        {"label_column": "annotations", "window": "1s"},
        {"event_column": "annotations", "epoch": "0s:1s"},
    ):
        settings = TrainingOptions.parse(**options)
        entries = open_corpus(discover_sets(path, settings), settings).entries
        assert [(get_rows(entry)[0], entry.label) for entry in entries] == expected
    raw = mne.io.read_raw(path, verbose="error")
    estimator = SymNetClassifier(descriptor="channels", **options).fit(raw)
    for recording in (raw, path):
        windows = estimator.predict_timeline(recording)["windows"]
        assert [(window["start"], window["label"]) for window in windows] == expected


def test_mne_epochs_are_sets_named_by_their_events():
    table = make_trials()
    info = mne.create_info([*CHANNELS, "marker"], 50, ["eeg", "eeg", "eeg", "stim"])
    raw = mne.io.RawArray(table.drop("time").to_numpy().T, info, verbose="error")
    events = mne.find_events(raw, shortest_event=1, verbose="error")
    epochs = mne.Epochs(
        raw, events, {"left": 1, "right": 2}, 0, 1, None, preload=True, verbose="error"
    )
    estimator = SymNetClassifier(descriptor="channels")
    assert clone(estimator).fit(epochs).predict(epochs["right"]).tolist() == ["right"] * 12
    assert cross_val_score(estimator, epochs, events[:, 2], cv=2).min() == 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"label_column": "action"}, "Its columns are time, x, y, z, activity"),
        ({"label_column": "activity", "window": "30s"}, "Try a shorter window"),
        ({"label_column": "activity", "window": "2s", "band": "1:45"}, "within 0 to 25 Hz"),
        ({"step": 5}, "step needs window"),
    ],
)
def test_unusable_options_are_explained(options, cause):
    with pytest.raises(SymNetError, match=cause):
        cut_corpus(make_activities(), **options)


def test_a_second_form_of_the_label_is_no_channel():
    table = make_activities(repeats=2)
    table = table.select(
        "activity", table["activity"].rank("dense").fill_null(0).alias("k"), *CHANNELS
    )
    options = {"label_column": "activity", "window": 100}
    with pytest.raises(SymNetError, match="k is constant within each run"):
        cut_corpus(table, **options)
    assert cut_corpus(table, **options, columns="3,z").input_spec.columns == ("x", "z")


def test_a_damaged_recording_is_named_or_skipped():
    tables = make_activities(1), make_activities(2), make_activities(3).drop("y")
    with pytest.raises(SymNetError, match="lacks or repeats the columns y"):
        cut_corpus(*tables, label_column="activity", window=100)
    corpus = cut_corpus(*tables, label_column="activity", window=100, skip_damaged=True)
    assert {entry.group for entry in corpus.entries} == {"1", "2"}
    assert len(corpus.notes) == 1


def test_the_commands_go_from_the_demo_recording_to_a_timeline(symnet, demo, tmp_path):
    labeled, new = (demo / "recordings" / name for name in ("labelled.csv", "new.csv"))
    assert "--label-column activity" in symnet("train", labeled, cwd=tmp_path, status=1).stderr
    options = "--label-column", "activity", "--window", "2s", "--descriptor", "motion"
    model = tmp_path / "activity.symnet"
    assert "100 rows (2 s), every 50 rows" in symnet("train", labeled, *options, "-o", model).stdout
    table = symnet("predict", model, new, "--timeline").stdout
    assert all(f" {label} " in table for label in ("resting", "walking", "running", "cycling"))
    done = symnet("predict", model, new, demo / "sample.zip", "--timeline", "--json", status=1)
    timeline, problem = map(json.loads, done.stdout.splitlines())
    assert compute_agreement(timeline["segments"], make_activities(1)["activity"]) > 0.8
    assert "holds images" in problem["detail"]


def test_evaluation_cuts_the_test_recordings_in_the_same_way(symnet, tmp_path):
    for name, seed in (("train/a.csv", 1), ("train/b.csv", 2), ("test/c.csv", 3)):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        make_trials(seed).write_csv(tmp_path / name)
    options = "--event-column", "marker", "--epoch=-0.2s:1s", "--descriptor", "channels"
    done = symnet("evaluate", "train", "--test", "test", *options, cwd=tmp_path)
    assert "48 training sets" in done.stdout
    assert "24 test sets" in done.stdout
    assert "100.0" in done.stdout


def test_a_loaded_model_keeps_its_band_for_a_refit(tmp_path, band_estimator):
    band_estimator.save(tmp_path / "band.symnet")
    sets = np.random.default_rng(0).normal(size=(4, WINDOW, 3))
    refitted = clone(symnet.load(tmp_path / "band.symnet")).fit(sets, [0, 1, 0, 1])
    assert refitted.model_.input_spec.band == (0.5, 15)


def test_recordings_that_overlap_are_left_out_together():
    rng = np.random.default_rng(0)
    recordings = [rng.normal(size=(200, 3)) @ rng.normal(size=(3, 3)) for _ in range(16)]
    sets = [rows[start : start + 66] for rows in recordings for start in range(0, 100, 33)]
    estimator = SymNetClassifier(window=30, descriptor="channels")
    assert estimator.fit(sets, np.arange(64) // 4 % 4).accuracy_ < 0.55


def test_a_long_recording_is_enrolled_as_its_windows(activity_estimator):
    times = np.arange(300)[:, None]
    source = upload_table(make_table(np.sin(times * [2.9, 2.3, 2.6])))
    old = activity_estimator.model_
    model = add_sets(old, "shake", [source], "monday")
    added = model.entries[len(old.entries) :]
    assert [entry.name for entry in added] == [f"monday@{s}-{s + 100}" for s in range(0, 201, 50)]
    assert len({entry.fold_key for entry in added}) == 1
    assert {each["label"] for each in compute_timeline(model, source)["windows"]} == {"shake"}
    with pytest.raises(SymNetError, match="already has a set named monday"):
        add_sets(model, "shake", [source], "monday")


def test_a_whole_label_with_and_without_decimals_is_one_class():
    tables = [make_trials(0), make_trials(1).cast({"marker": pl.Float64})]
    corpus = cut_corpus(*tables, event_column="marker", epoch="0s:1s")
    assert {entry.label for entry in corpus.entries} == {"1", "2"}
