"""Synthetic continuous recordings, and ways to write them."""

import numpy as np
import polars as pl

from symnet import SymNetClassifier
from symnet.data.synthetic import RATE, simulate_activities
from symnet.io.sources import make_upload_source

WINDOW, STEP = 100, 50
CHANNELS = ["x", "y", "z"]


def make_activities(seed=1, repeats=1):
    """A table of time, x, y, z and activity, which is null in the transitions."""
    rows, labels = simulate_activities(seed, repeats)
    return make_table(rows.round(4)).with_columns(activity=pl.Series([x or None for x in labels]))


def make_table(rows, rate=RATE):
    table = pl.DataFrame(rows, CHANNELS, orient="row")
    return table.insert_column(0, pl.Series("time", np.arange(len(rows)) / rate))


def make_trials(seed=0, count=24):
    """Every 3 s, a marker 1 or 2 amplifies x or y, from 0.2 s before it to 1 s after."""
    rng = np.random.default_rng(seed)
    rows, markers = rng.normal(size=(150 * count + 100, 3)), np.zeros(150 * count + 100, int)
    for index, code in enumerate(rng.permutation(np.arange(count) % 2)):
        markers[row := 150 * index + 100] = code + 1
        rows[row - 10 : row + 50, code] *= 5
    return make_table(rows).with_columns(marker=markers)


def encode_table(table):
    return table.write_csv().encode()


def upload_table(table):
    return make_upload_source("recording.csv", encode_table(table))


def train_activities(**options):
    options = {"label_column": "activity", "window": "2s", "descriptor": "motion", **options}
    return SymNetClassifier(**options).fit([make_activities(seed, 2) for seed in (10, 11, 12)])


def train_trials(**options):
    estimator = SymNetClassifier(
        event_column="marker", epoch="-0.2s:1s", descriptor="channels", **options
    )
    return estimator.fit([make_trials(seed) for seed in (10, 11)])


def list_positions(intervals):
    return [(interval["start"], interval["end"]) for interval in intervals]


def compute_agreement(segments, labels):
    """The share of labelled rows whose segment has their label, and is not unknown."""
    actual = np.full(len(labels), None)
    for segment in segments:
        actual[segment["start"] : segment["end"]] = None if segment["unknown"] else segment["label"]
    return np.mean([a == b for a, b in zip(actual, labels, strict=True) if b is not None])
