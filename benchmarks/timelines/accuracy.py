"""The accuracy of timelines on the continuous recordings, and on clips joined into one video."""

import io
from functools import cache
from typing import NamedTuple

import av
import numpy as np
import polars as pl

from benchmarks.data import Dataset, list_recordings, load_dataset
from benchmarks.tables import print_header, print_row
from symnet import SymNetClassifier
from symnet.io import Source
from symnet.io.sources import make_upload_source

HAPT_WINDOWS = {"window": "2.56s", "step": "1.28s"}


class Score(NamedTuple):
    """Shares of `count` windows, epochs or frames. `reported` is the model's own estimate."""

    accuracy: float
    unknown: float
    count: int
    reported: float
    window: int


@cache
def train_hapt(**options: str) -> SymNetClassifier:
    estimator = SymNetClassifier(label_column="activity", **options)
    return estimator.fit(list_recordings("hapt", "train"))


def score_hapt(**options: str) -> Score:
    """The new people's windows that lie inside one labelled run."""
    estimator, outcomes = train_hapt(**options), []
    for path in list_recordings("hapt", "test"):
        table = pl.read_csv(path, infer_schema_length=None)
        labels = table["activity"].to_list()
        for window in estimator.predict_timeline(_upload_table(table.drop("activity")))["windows"]:
            expected = set(labels[window["start"] : window["end"]])
            if len(expected) == 1 and None not in expected:
                outcomes.append((window["label"] in expected, window["unknown"]))
    return _make_score(estimator, outcomes)


def score_ssvep(**options: str) -> Score:
    """The test epochs, with every marker replaced by one value."""
    estimator = SymNetClassifier(event_column="Marker0", epoch="0.5s:3s", **options)
    estimator.fit(list_recordings("muse-ssvep", "train"))
    outcomes = []
    for path in list_recordings("muse-ssvep", "test"):
        table = pl.read_csv(path, infer_schema_length=None)
        markers, offset = table["Marker0"], estimator.model_.input_spec.epoch_start
        hidden = table.with_columns(9 * (markers != 0).cast(int))
        for window in estimator.predict_timeline(_upload_table(hidden))["windows"]:
            expected = str(markers[window["start"] - offset])
            outcomes.append((window["label"] == expected, window["unknown"]))
    return _make_score(estimator, outcomes)


def score_joined_clips(train: Dataset, test: Dataset) -> Score:
    """The frames of the test clips, joined in random order. An unknown segment counts as wrong."""
    estimator = SymNetClassifier().fit(train.sets, train.labels, train.groups)
    video, labels = join_clips(test)
    outcomes = [
        (label == segment["label"] and not segment["unknown"], segment["unknown"])
        for segment in estimator.predict_timeline(video)["segments"]
        for label in labels[segment["start"] : segment["end"]]
    ]
    assert len(outcomes) == len(labels)
    return _make_score(estimator, outcomes)


def join_clips(dataset: Dataset) -> tuple[Source, list[str]]:
    """One H.264 video, and each frame's label."""
    frames, labels = [], []
    for index in np.random.default_rng(0).permutation(len(dataset.sets)):
        with av.open(io.BytesIO(dataset.sets[index].read())) as clip:
            rate = clip.streams.video[0].average_rate
            frames += [frame.to_ndarray(format="gray") for frame in clip.decode(video=0)]
        labels += [dataset.labels[index]] * (len(frames) - len(labels))
    with av.open(buffer := io.BytesIO(), "w", "mp4") as video:
        stream = video.add_stream("libx264", rate, {"crf": "18"})
        stream.cctx.height, stream.cctx.width = frames[0].shape
        for pixels in frames:
            video.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "gray")))
        video.mux(stream.encode())
    return make_upload_source("joined.mp4", buffer.getvalue()), labels


def print_accuracy() -> None:
    def print_score(title: str, score: Score) -> None:
        fractions = (
            f"{fraction:.1%}" for fraction in (score.accuracy, score.unknown, score.reported)
        )
        print_row(title, score.window, f"{score.count:,}", *fractions)

    print_header("Data", "Window", "Scored", "Right", "Unknown", "Reported by training")
    print_score("`hapt`, `--window 2.56s --step 1.28s`", score_hapt(**HAPT_WINDOWS))
    print_score("`hapt`, window chosen", score_hapt())
    print_score("`muse-ssvep`, `--epoch 0.5s:3s`", score_ssvep())
    print_score("`muse-ssvep`, also `--band 1:45`", score_ssvep(band="1:45"))
    for number, split in enumerate(load_dataset("weizmann").make_splits(), 1):
        print_score(f"`weizmann`, joined test clips of split {number}", score_joined_clips(*split))


def _upload_table(table: pl.DataFrame) -> Source:
    return make_upload_source("recording.csv", table.write_csv().encode())


def _make_score(estimator: SymNetClassifier, outcomes: list[tuple[bool, bool]]) -> Score:
    accuracy, unknown = np.mean(outcomes, axis=0).tolist()
    window = estimator.model_.input_spec.length
    return Score(accuracy, unknown, len(outcomes), estimator.accuracy_, window)
