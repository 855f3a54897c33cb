import numpy as np
import pytest

from symnet.classifiers.kda import RidgePath
from symnet.data.labels import Labels
from symnet.descriptors import registry
from symnet.errors import RecipeError, format_message
from symnet.io import make_entries
from symnet.training.options import TrainingOptions
from symnet.training.train import train_model
from symnet.training.trials import decompose_kernel
from tests import synthetic


def train_on(sets, labels, **options):
    return train_model(make_entries(sets, labels), TrainingOptions.parse(**options))


def make_shapes(frame_count, informative=slice(None)):
    """Noisy discs and stripes, 8 sets of each. Other frames than the `informative` are noise."""
    random, stripes = np.random.default_rng(0), 100 * (np.arange(32) // 4 % 2)
    sets = random.uniform(0, 60, (16, frame_count, 32, 32))
    for seed in range(8):
        sets[seed, informative] += synthetic.make_blobs(190, seed, frame_count)[informative, ..., 0]
        sets[8 + seed, informative] += stripes
    return sets.astype(np.uint8), np.repeat(["disc", "stripes"], 8)


def test_a_kernel_gives_the_left_out_predictions_of_its_features():
    features = np.random.default_rng(0).normal(size=(21, 30))
    labels = Labels.encode(list("a" * 12 + "b" * 5 + "c" * 4), list("pqrstuv" * 3))
    paths = (
        decompose_kernel(features @ features.T, labels),
        RidgePath.from_features(features, labels),
    )
    actual, expected = (path.predict_left_out(0.3, ["blend"])[0] for path in paths)
    assert actual == pytest.approx(expected)


def test_a_flawless_cheap_model_ends_the_search_and_gets_a_frame_budget():
    training = train_on(*make_shapes(40))
    assert {trial.cost for trial in training.trials} == {(0, 1)}
    assert training.model.pipeline.recipe.descriptor.frames == 16
    assert training.model.pipeline.accuracy > 0.95


def test_there_is_no_frame_budget_where_one_frame_decides():
    pipeline = train_on(
        *make_shapes(40, informative=slice(4, 5)), descriptor="shape"
    ).model.pipeline
    assert pipeline.recipe.descriptor.frames is None
    assert pipeline.accuracy > 0.9


def test_the_search_goes_on_without_a_backbone_that_cannot_be_loaded(monkeypatch):
    def fail_to_fit(*_):
        raise RecipeError("The hub cannot be reached.")

    for config_type, descriptor_type in registry.DESCRIPTORS.items():
        if "weights" in config_type.model_fields:
            monkeypatch.setattr(descriptor_type, "fit", fail_to_fit)
    sets, labels = make_shapes(1)
    training = train_on(sets, labels)
    assert list(map(format_message, training.notes)) == [
        f"The search went on without `{name}`. The hub cannot be reached."
        for name in ("cnn", "pretrained")
    ]
    assert training.model.pipeline.accuracy > 0.9
    with pytest.raises(RecipeError, match="hub"):
        train_on(sets, labels, descriptor="cnn")


def test_fusion_beats_each_descriptor_where_they_see_different_things():
    """One channel's frequency, and the sign of a faint bump in another, make the class."""
    random, steps = np.random.default_rng(0), np.arange(256)
    targets, sets = np.arange(80) % 4, random.normal(size=(80, 256, 2))
    phases = steps / np.where(targets % 2, 5, 6)[:, None] + random.uniform(size=(80, 1))
    sets[..., 0] += 0.45 * np.sin(2 * np.pi * phases)
    sets[..., 1] += np.outer(targets // 2 - 0.5, 1.0 * np.exp(-np.square((steps - 100) / 12)))
    training = train_on(sets, targets)
    best_single = min(trial.result.loss for trial in training.trials if trial.cost[1] == 1)
    (winner,) = (t for t in training.trials if t.recipe == training.model.pipeline.recipe)
    assert len(winner.recipe.branches) > 1
    assert winner.result.loss < best_single
    assert training.model.pipeline.head.accuracy == pytest.approx(winner.result.accuracy)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rate": 0}, "rate='0' is invalid"),
        ({"descriptor": "sift"}, "no descriptor sift"),
        ({"descriptor": "shape", "weights": "a/b"}, "shape has no backbone"),
    ],
)
def test_invalid_options_are_explained(options, message):
    with pytest.raises(RecipeError, match=message):
        TrainingOptions.parse(**options)


def test_photos_get_no_covariance_pipeline():
    assert train_on(*make_shapes(1), descriptor="shape").model.covariance_pipeline is None
