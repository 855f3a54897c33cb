import numpy as np
import pytest

from symnet import SymNetClassifier, SymNetError
from symnet.io.sources import make_array_source
from symnet.recipe import Recipe
from symnet.training import sample
from tests import synthetic


def fit_model(sets, labels, **options):
    return SymNetClassifier(**options).fit(sets, labels)


def test_classes_that_differ_only_in_colour_are_told_apart():
    red, green = (200, 100, 100), (100, 151, 100)  # The same grey.
    sets = [synthetic.make_blobs(color, seed) for color in (red, green) for seed in range(8)]
    labels = np.repeat(["red", "green"], 8)
    model = fit_model(sets[::2], labels[::2])
    assert model.recipe_.branches[0].descriptor.name == "colour"
    assert model.score(sets[1::2], labels[1::2]) == 1


def test_mirror_images_can_be_classes():
    lefts = [np.tril(synthetic.make_blobs(255, seed)[..., 0]) for seed in range(8)]
    sets = lefts + [frames[..., ::-1] for frames in lefts]
    labels = np.repeat(["left", "right"], 8)
    assert fit_model(sets[::2], labels[::2]).score(sets[1::2], labels[1::2]) == 1


@pytest.mark.parametrize("make_sets", [synthetic.make_recordings, synthetic.make_matrices])
@pytest.mark.parametrize("unit", [1e-26, 1e12])
def test_training_in_any_unit_gives_the_same_model(make_sets, unit):
    (sets, labels), (probes, _) = make_sets(), make_sets(seed=1)
    scaled = fit_model([item * unit for item in sets], labels).predict_proba(
        [p * unit for p in probes]
    )
    assert scaled == pytest.approx(fit_model(sets, labels).predict_proba(probes), abs=1e-3)


def test_a_loud_useless_channel_does_not_mask_the_others():
    def add_hum(seed):
        sets, labels = synthetic.make_recordings(seed=seed)
        random = np.random.default_rng(seed)
        return [np.c_[table, 1e5 * random.normal(size=len(table))] for table in sets], labels

    assert fit_model(*add_hum(0)).score(*add_hum(1)) > 0.9


@pytest.mark.parametrize("channels", [3, 22])
def test_classes_that_differ_only_in_a_faint_rhythm_are_told_apart(channels):
    def make_hums(seed):
        random, periods = np.random.default_rng(seed), np.repeat([12, 40], 12)
        sets = random.normal(size=(24, 500, channels))
        sets[..., 0] += np.sin(2 * np.pi * (np.arange(500) / periods[:, None] + sets[:, :1, 1]))
        return sets, periods

    model = fit_model(*make_hums(0))
    assert model.recipe_.branches[0].descriptor.name in ("rhythm", "spectrogram")
    assert model.score(*make_hums(1)) > 0.95


def test_scale_is_used_when_it_is_all_there_is_and_then_guarded():
    stack, _ = synthetic.make_matrices(classes=1, each=24)
    stack[12:] *= 3
    labels = np.repeat(["quiet", "loud"], 12)
    model = fit_model(stack[::2], labels[::2])
    assert model.score(stack[1::2], labels[1::2]) == 1
    (result,) = model.classify(stack[:1] / 96)
    assert result["unknown"]
    assert "unit" in result["warnings"][0]
    with pytest.raises(SymNetError, match="unit"):
        model.predict(stack[:1] * 1e-12)


def test_foreign_and_shrunk_matrices_are_unknown():
    stack, labels = synthetic.make_matrices(classes=4, each=20, channels=12)
    model = fit_model(stack[:60:2], labels[:60:2])
    assert sum(result["unknown"] for result in model.classify(stack[1:60:2])) <= 3
    assert all(result["unknown"] for result in model.classify(stack[60:]))
    (shrunk,) = model.classify([stack[0] + np.eye(12) * stack[0].trace()])
    assert "shrunk" in shrunk["warnings"][0]


def test_reported_accuracy_stays_at_chance_under_random_labels():
    labels = np.tile(["a", "b"], 15)
    noise = (np.random.default_rng(seed).normal(size=(30, 40, 4)) for seed in range(12))
    assert np.mean([fit_model(sets, labels).accuracy_ for sets in noise]) < 0.55


def test_groups_are_left_out_whole():
    sets, people = synthetic.make_recordings(classes=12, each=4)
    labels = np.repeat(np.tile(["ill", "well"], 6), 4)  # Nothing but the person predicts it.
    assert fit_model(sets, labels).accuracy_ > 0.9
    assert SymNetClassifier().fit(sets, labels, groups=people).accuracy_ < 0.75


@pytest.mark.parametrize("method", ["auto", "symnet-v2", "nysksr"])
def test_one_set_a_class_trains_but_reports_no_accuracy(method):
    model = fit_model(*synthetic.make_recordings(each=1), method=method)
    assert model.accuracy_ is None
    assert model.score(*synthetic.make_recordings(seed=1)) > 0.7


def test_a_single_set_among_larger_classes_can_win():
    sets, labels = synthetic.make_recordings()
    assert fit_model(sets[:13], labels[:13]).score(*synthetic.make_recordings(seed=1)) > 0.9


@pytest.mark.parametrize("descriptor", ["motion", "rhythm", "channels"])
def test_a_recording_that_never_changes_is_refused(descriptor):
    model = fit_model(*synthetic.make_recordings(), descriptor=descriptor)
    with pytest.raises(SymNetError, match="no variation"):
        model.predict([np.tile([1.5, 2, 3, 4, 5], (30, 1))])


def test_a_jittery_clock_in_the_last_column_is_not_a_channel():
    sets, labels = synthetic.make_recordings()
    random = np.random.default_rng(0)
    timed = [np.c_[table, random.uniform(0.9, 1.1, len(table)).cumsum()] for table in sets]
    assert fit_model(timed, labels).predict_proba(timed) == pytest.approx(
        fit_model(sets, labels).predict_proba(sets)
    )


def test_single_frames_can_be_sets():
    sets = [synthetic.make_blobs(shade, seed, frames=1) for shade in (0, 255) for seed in range(4)]
    model = fit_model(sets, np.repeat(["dark", "light"], 4), descriptor="pixels")
    assert not model.recipe_.accepts_matrix
    assert model.predict(sets[:1]) == ["dark"]


def test_large_data_is_searched_on_a_sample_and_the_rest_streamed(monkeypatch):
    monkeypatch.setattr(sample, "MAX_SAMPLE_ELEMENTS", 1)
    sets, labels = synthetic.make_recordings(classes=12, each=10)
    model = fit_model(sets, labels)
    assert model.score(*synthetic.make_recordings(classes=12, each=3, seed=1)) > 0.95
    nearest = [result["neighbors"][0] for result in model.classify(sets)]
    assert [neighbor["label"] for neighbor in nearest] == list(labels)
    assert max(neighbor["distance"] for neighbor in nearest) < 1e-4


def test_a_model_of_recordings_answers_their_plain_covariances():
    recipe = Recipe(descriptor={"name": "motion"})
    model = fit_model(*synthetic.make_recordings(), recipe=recipe).model_
    stack, labels = synthetic.make_matrices(seed=1)
    results = [model.classify(model.read(make_array_source(matrix), "matrix")) for matrix in stack]
    assert [result["label"] for result in results] == list(labels)


def test_each_kind_of_repair_is_logged_once(caplog):
    sets, labels = synthetic.make_recordings()
    for index in range(3):
        sets[index][10 : 11 + index, index] = np.nan
    sets[5] = np.vstack([sets[5], np.full((9, 5), np.nan)])
    fit_model(sets, labels, method="cdl")
    filled, dropped = caplog.messages
    assert filled.startswith("In 3 sets, such as c0/1: Interpolated 1 ")
    assert dropped.startswith("In c0/6: Dropped 9 rows")
