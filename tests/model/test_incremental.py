import numpy as np
import pytest

from symnet import SymNetClassifier
from symnet.config import KdaConfig
from symnet.data.labels import Labels
from symnet.io.sources import make_array_source
from symnet.model import add_sets, audit_model, head, load_model, save_model
from symnet.model.head import Head
from tests import synthetic


def make_gallery(targets, width, seed=0):
    centers = np.random.default_rng(1).normal(size=(max(targets) + 9, width)) * 3 / width**0.5
    points = centers[targets] + np.random.default_rng(seed).normal(size=(len(targets), width))
    return points.astype(np.float32), Labels.encode(
        [f"{t:03}" for t in targets], [None] * len(targets)
    )


def add_and_refit(config, targets, added, width):
    """The heads after adding the sets one at a time and after a full fit, and some probes."""
    points, labels = make_gallery([*targets, *added], width)
    grown = Head.fit(config, points[: len(targets)], make_gallery(targets, width)[1])
    for count in range(len(targets) + 1, len(points) + 1):
        grown = grown.add_sets(
            config, points[:count], make_gallery([*targets, *added][:count], width)[1], 1
        )
    probes = make_gallery([*targets, *added], width, seed=2)[0]
    return grown, Head.fit(config, points, labels), probes


@pytest.mark.parametrize("decision", ["regression", "nearest"])
@pytest.mark.parametrize("width", [20, 300])
@pytest.mark.parametrize("added", [[2] * 3, [3] * 5], ids=["known", "new"])
def test_adding_sets_solves_the_regression_of_a_refit(decision, width, added, monkeypatch):
    monkeypatch.setattr(head, "MIN_INCREMENTAL_SETS", 100)
    config = KdaConfig(ridge=0.1, decision=decision)
    *heads, probes = add_and_refit(config, [0, 2, 4, 6] * 30, added, width)
    actual, expected = (
        each.classifier.compute_evidence(each.classifier.compute_coordinates(probes))
        for each in heads
    )
    assert actual == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_scores_stay_near_those_of_a_refit_while_a_known_class_grows(kernel):
    config = KdaConfig(kernel=kernel, ridge=1, decision="regression", leave_out="each")
    *heads, probes = add_and_refit(config, [0, 1, 2, 3] * 200, [2] * 10, 30)
    actual, expected = (h.compute_scores(h.classifier.compute_coordinates(probes)) for h in heads)
    assert np.quantile(abs(actual - expected).max(axis=1), 0.99) < 0.05


def test_a_large_model_enrols_without_a_refit_until_it_has_grown_by_a_tenth(monkeypatch, tmp_path):
    monkeypatch.setattr(head, "MIN_INCREMENTAL_SETS", 50)
    stack, labels = synthetic.make_matrices(classes=4, each=20, channels=8)
    model = SymNetClassifier("cdl").fit(stack[:60], labels[:60]).model_
    save_model(model, tmp_path / "model.symnet")
    sources = [make_array_source(matrix) for matrix in stack[60:]]
    model = add_sets(load_model(tmp_path / "model.symnet"), "a", sources[:6])
    assert model.pipeline.head.statistics.set_count == 60
    assert {model.classify(model.read(source))["label"] for source in sources[6:]} == {"a"}
    assert audit_model(model)["recall"]["a"] == 1
    assert add_sets(model, "a", sources[6:7]).pipeline.head.statistics.set_count == 67
