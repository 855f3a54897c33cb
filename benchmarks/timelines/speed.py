"""A timeline's time and memory at one hour and at ten, and a loop of pyRiemann over its windows."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from numpy.lib.stride_tricks import sliding_window_view
from pyriemann.estimation import Covariances
from pyriemann.tangentspace import TangentSpace
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline

from benchmarks.data import list_recordings
from benchmarks.processes import measure_command, measure_seconds
from benchmarks.tables import print_header, print_row
from benchmarks.timelines.accuracy import HAPT_WINDOWS, score_hapt, train_hapt
from symnet.spd import Array

RATE, WINDOW, STEP = 50, 128, 64
CHANNELS = ["acc_x", "acc_y", "acc_z"]
MODELS = {
    "default": HAPT_WINDOWS,
    "`--descriptor channels`": {**HAPT_WINDOWS, "descriptor": "channels"},
}


def make_rows(row_count: int) -> Array:
    """The test recordings of `hapt`, repeated."""
    tables = [pl.read_csv(path, columns=CHANNELS) for path in list_recordings("hapt", "test")]
    return np.resize(pl.concat(tables).to_numpy(), (row_count, len(CHANNELS)))


def write_hours(path: Path, hours: int) -> Path:
    table = pl.DataFrame(make_rows(hours * 3600 * RATE), CHANNELS, orient="row")
    table.insert_column(0, pl.Series("time", np.arange(len(table)) / RATE)).write_csv(path)
    return path


def cut_labeled_windows(part: str) -> tuple[Array, Array]:
    """The windows (n, channels, steps) that lie inside one labelled run, and their labels."""
    windows, labels = [], []
    for path in list_recordings("hapt", part):
        table = pl.read_csv(path, infer_schema_length=None)
        cells = sliding_window_view(table["activity"].fill_null("").to_numpy(), WINDOW)[::STEP]
        is_inside = (cells == cells[:, :1]).all(axis=1) & (cells[:, 0] != "")
        windows.append(
            sliding_window_view(table[CHANNELS].to_numpy(), WINDOW, 0)[::STEP][is_inside]
        )
        labels.append(cells[is_inside, 0])
    return np.concatenate(windows), np.concatenate(labels)


def run_peer_loop(peer: Pipeline, path: Path) -> list[Array]:
    rows = pl.read_csv(path, columns=CHANNELS).to_numpy()
    return [peer.predict_proba(w[None]) for w in sliding_window_view(rows, WINDOW, 0)[::STEP]]


def print_speed() -> None:
    peer = make_pipeline(Covariances("oas"), TangentSpace(), LogisticRegression(max_iter=1000))
    peer_accuracy = peer.fit(*cut_labeled_windows("train")).score(*cut_labeled_windows("test"))
    with TemporaryDirectory() as name:
        paths = {hours: write_hours(Path(name, f"{hours}.csv"), hours) for hours in (1, 10)}
        peer_seconds = measure_seconds(partial(run_peer_loop, peer, paths[1]))
        print_header("One hour, in Python", "Accuracy", "Seconds", "Times as fast as the loop")
        print_row(
            "pyRiemann, a call for each window", f"{peer_accuracy:.1%}", f"{peer_seconds:.2f}", 1
        )
        for title, options in MODELS.items():
            seconds = measure_seconds(partial(train_hapt(**options).predict_timeline, paths[1]))
            accuracy, ratio = score_hapt(**options).accuracy, peer_seconds / seconds
            print_row(f"SymNet, {title}", f"{accuracy:.1%}", f"{seconds:.2f}", f"{ratio:.1f}")

        train_hapt(**HAPT_WINDOWS).save(model_path := Path(name, "hapt.symnet"))
        print_header("`symnet predict --timeline --json`", "Seconds", "Peak memory (MB)")
        for hours, path in paths.items():
            seconds, memory = measure_command("predict", model_path, path, "--timeline", "--json")
            print_row(f"{hours} h at {RATE} Hz", f"{seconds:.2f}", f"{memory:.0f}")
