"""Timelines and streams of frames."""

from dataclasses import replace

import numpy as np
import pytest

from symnet import SymNetClassifier
from symnet.data.windowing import WindowOptions
from symnet.errors import UnusableInputError
from symnet.inference.stream import Stream
from symnet.io.interpret import frames as frame_reading
from symnet.io.sources import make_upload_source
from symnet.limits import DEFAULT_CONTEXT
from tests.io.samples import encode_image, encode_video
from tests.timelines.samples import compute_agreement, list_positions

LENGTH = 24
ANGLES = {"across": 0, "diagonal": np.pi / 4, "down": np.pi / 2}


def make_stripes(angles, seed=0):
    """Drifting stripes, at one angle for each frame."""
    rng, (y, x) = np.random.default_rng(seed), np.mgrid[:32, :32]
    angles = np.reshape(angles, (-1, 1, 1)) + rng.normal(0, 0.04)
    phases = 0.2 * np.arange(len(angles))[:, None, None] + rng.uniform(0, 6)
    waves = np.sin(0.5 * ((x - 16) * np.sin(angles) + (y - 16) * np.cos(angles)) + phases)
    return (128 + 90 * waves + rng.normal(0, 2, waves.shape)).astype(np.uint8)


def join_shots(*shots):
    clips = [make_stripes([ANGLES[label]] * count, count) for label, count in shots]
    return np.concatenate(clips), [label for label, count in shots for _ in range(count)]


@pytest.fixture(scope="module")
def estimator():
    labels = [label for label in ANGLES for _ in range(8)]
    clips = [make_stripes([ANGLES[label]] * LENGTH, 100 + i) for i, label in enumerate(labels)]
    return SymNetClassifier(descriptor="shape").fit(clips, labels)


def test_each_window_is_classified_as_its_frames_would_be(estimator):
    frames, _ = join_shots(("across", 70), ("down", 80))
    windows = estimator.predict_timeline(frames)["windows"]
    assert list_positions(windows) == [(s, s + LENGTH) for s in range(0, 150 - LENGTH + 1, 3)]
    results = estimator.classify([frames[start:end] for start, end in list_positions(windows)])
    for window, result in zip(windows, results, strict=True):
        assert (window["label"], window["unknown"]) == (result["label"], result["unknown"])
        assert window["confidence"] == pytest.approx(result["confidence"], abs=1e-4)


def test_segments_end_at_cuts_even_around_a_short_shot(estimator):
    frames, labels = join_shots(("across", 62), ("down", 10), ("diagonal", 75), ("across", 9))
    timeline = estimator.predict_timeline(make_upload_source("a.mp4", encode_video(frames)))
    segments = timeline["segments"]
    assert list_positions(segments) == [(0, 62), (62, 72), (72, 147), (147, 156)]
    assert [s["label"] for s in segments] == [labels[s["start"]] for s in segments]
    assert segments[1]["start_seconds"] == pytest.approx(62 / timeline["rate"])


def test_a_gradual_change_is_segmented_without_a_cut(estimator):
    frames = make_stripes(np.interp(range(130), [60, 70], [ANGLES["across"], ANGLES["diagonal"]]))
    labels = ["across"] * 55 + [None] * 20 + ["diagonal"] * 55
    assert compute_agreement(estimator.predict_timeline(frames)["segments"], labels) > 0.9


def test_a_frame_is_reduced_once_however_many_windows_hold_it(estimator, monkeypatch):
    counts, reduce_frames = [], frame_reading.reduce_frames

    def count_frames(frames, *arguments):
        counts.append(len(frames))
        return reduce_frames(frames, *arguments)

    monkeypatch.setattr(frame_reading, "reduce_frames", count_frames)
    timeline = estimator.predict_timeline(join_shots(("down", 150))[0], step=1)
    assert (len(timeline["windows"]), sum(counts)) == (150 - LENGTH + 1, 150)


def test_a_window_keeps_its_duration_at_another_frame_rate(estimator):
    video = make_upload_source("a.mp4", encode_video(join_shots(("down", 60))[0]))
    rate = estimator.predict_timeline(video)["rate"]
    model = replace(
        estimator.model_, input_spec=replace(estimator.model_.input_spec, rate=rate / 2)
    )
    windows = (
        SymNetClassifier()._set_model(model, estimator.classes_).predict_timeline(video)["windows"]
    )
    assert list_positions(windows)[:2] == [(0, 2 * LENGTH), (6, 2 * LENGTH + 6)]


def test_streamed_frames_give_the_windows_of_the_timeline(estimator):
    frames, _ = join_shots(("across", 30), ("down", 30))
    stream, windows = Stream(estimator.model_, WindowOptions(), None), []
    with pytest.raises(UnusableInputError, match="not one frame"):
        stream.accept(encode_video(frames), DEFAULT_CONTEXT)
    for frame in frames:
        stream.accept(encode_image(frame), DEFAULT_CONTEXT)
        windows += stream.classify_windows()
    expected = estimator.predict_timeline(frames)["windows"]
    assert windows == [pytest.approx(window, abs=1e-4) for window in expected]
