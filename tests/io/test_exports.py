"""Every kind of export gives the clean recording, alone and composed with others."""

import csv
from random import Random

import numpy as np
import pytest

from benchmarks.data import DATA_DIRECTORY
from benchmarks.export_kinds import KINDS, LOSSY_KINDS, RATE, export_recording, make_names
from symnet.data.contents import InputSpec
from symnet.io import discover_entries, infer_input_spec, split_sets
from symnet.io.sources import join_uploads, make_path_source, make_upload_source
from tests.io.samples import (
    assert_same,
    encode_zip,
    make_source,
    read_content,
    read_error,
    write_tree,
)

WIDTH = 6
NAMES = tuple(make_names(WIDTH))
CLEAN = InputSpec("tables", WIDTH, NAMES, rate=RATE)
SHARED_EXPORTS = DATA_DIRECTORY.parent / "inputs/exports"
SILENT_KINDS = {"clock", "jittery clock", "row terminator", "NaN padding", "nested JSON"}
"""These may add nothing but a time, blanks or metadata, which need no warning."""
STAGES = [
    ["zero rows", "occluded cells"],
    ["multi-level header"],
    ["housekeeping columns"],
    ["marker column"],
    ["clock", "jittery clock", "reversed rows", "event rows", "hash index"],
    ["zero padding", "NaN padding"],
    ["key-value preamble"],
    ["line prefix"],
    ["row terminator"],
]
"""A file has at most one kind of each stage."""


def make_movement(seed, row_count=40):
    random = np.random.default_rng(seed)
    phases = random.uniform(0, 7, WIDTH) + np.arange(row_count)[:, None] / random.uniform(
        4, 6, WIDTH
    )
    return (2 + np.arange(WIDTH) / 3 + np.sin(phases) / 4).round(6)


def make_upload(files):
    return join_uploads(
        [make_upload_source("set" + suffix, data) for suffix, data in files.items()]
    )


def assert_recovered(values, expected, kinds):
    assert_same(values, expected, 0.06 if LOSSY_KINDS.intersection(kinds) else 1e-9)


@pytest.mark.parametrize("kind", KINDS)
def test_a_probe_of_each_kind_gives_the_clean_recording(kind):
    for style in range(2 if kind == "text numbers" else 8):
        expected = make_movement(style)
        series = read_content(make_upload(export_recording(expected, [kind], style)), CLEAN)
        assert_recovered(series.values, expected, [kind])
        assert series.warnings or kind in SILENT_KINDS


@pytest.mark.parametrize("kind", KINDS)
def test_training_on_each_kind_finds_the_clean_channels(tmp_path, kind):
    movements = list(map(make_movement, range(6)))
    files = {
        f"{'ab'[index // 3]}/{index}{suffix}": data
        for index, values in enumerate(movements)
        for suffix, data in export_recording(values, [kind], 1, index, 1 + index // 3).items()
    }
    input_spec, entries = infer_input_spec(discover_entries(write_tree(tmp_path, files)))
    assert [(entry.name, entry.group) for entry in entries] == [(str(n), None) for n in range(6)]
    step = 2 if kind == "other rate" else 1
    for entry, expected in zip(entries, movements, strict=True):
        assert_recovered(read_content(entry.source, input_spec).values, expected[::step], [kind])
    (probe,) = export_recording(movements[0], []).values()
    assert_same(read_content(probe, input_spec).values, movements[0], 1e-9)


@pytest.mark.parametrize("seed", range(10))
def test_kinds_compose(seed):
    random = Random(seed)
    for _ in range(30):
        kinds = [random.choice(stage) for stage in STAGES if random.random() < 0.4]
        style, expected = random.randrange(10**6), make_movement(seed, random.randint(25, 60))
        series = read_content(make_upload(export_recording(expected, kinds, style)), CLEAN)
        assert series.values.shape == expected.shape, (kinds, style)
        assert_recovered(series.values, expected, kinds)


def test_a_batch_keeps_the_sensors_of_a_set_together():
    files = {
        f"{index}{suffix}": data
        for index in range(2)
        for suffix, data in export_recording(make_movement(index), ["sensor files"]).items()
    }
    parts = split_sets(make_source(encode_zip(files)), CLEAN)
    assert len(parts) == 2
    assert_same(read_content(parts[1], CLEAN).values, make_movement(1), 1e-9)


def test_sensor_files_are_not_matched_by_position():
    upload = make_upload(export_recording(make_movement(0), ["sensor files"]))
    assert "one file for each sensor" in read_error(upload, InputSpec("tables", WIDTH))


@pytest.mark.parametrize("evidence", ["same clock everywhere", "another clock in each file"])
def test_a_directory_of_trials_stays_a_group(tmp_path, evidence):
    files = {}
    for index, path in enumerate(f"{c}/{p}/trial{t}.csv" for c in "ab" for p in "pq" for t in "12"):
        start = 0 if evidence == "same clock everywhere" else index
        files[path] = export_recording(make_movement(index), ["clock"], 0, start)[".csv"]
    assert [entry.group for entry in discover_entries(write_tree(tmp_path, files))] == [*"ppqq" * 2]


@pytest.mark.skipif(not SHARED_EXPORTS.is_dir(), reason="The sample exports are absent.")
def test_the_sample_exports_give_their_clean_recording():
    header, *rows = (SHARED_EXPORTS / "clean.csv").read_text().splitlines()
    expected = np.loadtxt(rows, delimiter=",")
    input_spec = InputSpec("tables", 12, tuple(header.split(",")), rate=30)
    for case in csv.DictReader((SHARED_EXPORTS / "cases.csv").read_text().splitlines()):
        values = read_content(make_path_source(SHARED_EXPORTS / case["name"]), input_spec).values
        assert_same(values, expected, 0.03 if "up to the lost" in case["description"] else 1e-9)
