"""Galleries whose sets do not differ, and files that would not open."""

import wave
from dataclasses import replace

import numpy as np
import pytest

from symnet import SymNetClassifier, config
from symnet.data.labels import Labels
from symnet.model import load_model, update_model
from symnet.model.head import MIN_INCREMENTAL_SETS, Head

CLASSIFIERS = [
    *(config.KdaConfig(decision=decision) for decision in ("regression", "nearest", "blend")),
    config.NysksrConfig(),
]


def make_identical_gallery(set_count):
    labels = Labels.encode(["a", "b"] * (set_count // 2), [None] * set_count)
    return np.full((set_count, 3), 0.5, np.float32), labels


def compute_scores(head, embeddings):
    return head.compute_scores(head.classifier.compute_coordinates(embeddings))


@pytest.mark.parametrize("classifier", CLASSIFIERS)
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("set_count", [2, 6])
def test_identical_embeddings_give_equal_scores(classifier, kernel, set_count):
    embeddings, labels = make_identical_gallery(set_count)
    head = Head.fit(classifier.model_copy(update={"kernel": kernel}), embeddings, labels)
    assert compute_scores(head, embeddings) == pytest.approx(0.5, abs=0.01)


def test_a_large_gallery_of_identical_embeddings_accepts_an_enrollment():
    embeddings, labels = make_identical_gallery(MIN_INCREMENTAL_SETS + 2)
    classifier = config.KdaConfig(decision="regression")
    head = Head.fit(classifier, embeddings[:-1], labels[np.arange(len(labels) - 1)])
    head = head.add_sets(classifier, embeddings, labels, 1)
    assert compute_scores(head, embeddings) == pytest.approx(0.5, abs=0.01)


def test_stereo_with_equal_channels_gives_a_model_that_opens(tmp_path):
    random, times = np.random.default_rng(1), np.arange(8000) / 8000
    paths, labels = [tmp_path / f"{index}.wav" for index in range(6)], ["low", "high"] * 3
    for path, label in zip(paths, labels, strict=True):
        frequency = {"low": 300, "high": 2000}[label] * random.uniform(0.95, 1.05)
        samples = 8000 * np.sin(2 * np.pi * frequency * times) + random.normal(0, 500, len(times))
        with wave.open(str(path), "wb") as file:
            file.setparams((2, 2, 8000, 0, "NONE", ""))
            file.writeframes(samples.astype("<i2").repeat(2).tobytes())
    SymNetClassifier().fit(paths, labels).save(tmp_path / "sounds.symnet")
    assert load_model(tmp_path / "sounds.symnet").pipeline.accuracy > 0.8


def test_a_model_that_would_not_open_does_not_replace_the_file(own_model):
    def corrupt_model(model):
        return replace(model, pipeline=replace(model.pipeline, selection_bias=np.nan))

    content = own_model.read_bytes()
    with pytest.raises(ValueError, match="selection_bias"):
        update_model(own_model, corrupt_model)
    assert own_model.read_bytes() == content
