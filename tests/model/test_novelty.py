import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.spatial.distance import cdist

from symnet import SymNetClassifier
from symnet.io.sources import make_array_source
from symnet.model import add_sets
from symnet.model.novelty import RowIndex
from symnet.model.signatures import compute_signal_statistics
from tests import synthetic


def make_smooth_recordings(seed, each=8):
    sets, labels = synthetic.make_recordings(each=each, channels=6, seed=seed, steps=(100, 140))
    return [lfilter([1], [1, -0.9], table, axis=0) for table in sets], labels


def compute_novelties(model, sets, role=None):
    contents = [model.read(make_array_source(each), role) for each in sets]
    return np.array([result["novelty"] for result in model.classify_stack(contents)])


@pytest.mark.parametrize("shape", [(50, 4), (6, 20)])
def test_signal_statistics_match_their_definitions_in_any_unit(shape):
    table = np.random.default_rng(0).normal(size=shape).cumsum(axis=0)
    scores = (table - table.mean(axis=0)) / table.std(axis=0)
    correlations = np.corrcoef(table.T)[np.triu_indices(shape[1], 1)]
    expected = [
        1 - np.square(np.diff(scores, axis=0)).sum(axis=0).mean() / (2 * len(table)),
        np.sqrt(np.mean(correlations**2)),
        2 * abs(scores).mean(),
    ]
    scaled = np.c_[table * np.logspace(-200, 200, shape[1]), np.full(len(table), 0.1)]
    assert compute_signal_statistics(scaled[None])[0] == pytest.approx(expected)


def test_the_row_search_matches_scipy_and_skips_excluded_missing_and_aligned_rows():
    random = np.random.default_rng(0)
    gallery, probes = random.normal(size=(9, 3, 5)), random.normal(size=(2, 3, 5))
    distances = cdist(probes.reshape(6, 5), gallery.reshape(27, 5), "sqeuclidean")[:, 9:]
    distances[np.arange(6)[:, None] % 3 == np.arange(18) % 3] = np.inf
    gallery[2] = np.nan
    nearest, squared = RowIndex(gallery).find_nearest(probes, np.tile(np.arange(9) < 2, (2, 1)))
    assert nearest.ravel().tolist() == (3 + distances.argmin(axis=1) // 3).tolist()
    assert squared.ravel() == pytest.approx(distances.min(axis=1))


@pytest.mark.parametrize("descriptor", ["motion", "rhythm", "channels", "waveform"])
def test_noise_of_the_same_scale_is_unknown_under_any_descriptor(descriptor):
    estimator = SymNetClassifier(descriptor=descriptor).fit(*make_smooth_recordings(0))
    probes, random = make_smooth_recordings(1)[0], np.random.default_rng(0)
    noise = [random.normal(table.mean(axis=0), table.std(axis=0), table.shape) for table in probes]
    assert np.mean(compute_novelties(estimator.model_, probes) > 1) <= 0.1
    assert all(result["unknown"] and result["novelty"] > 1 for result in estimator.classify(noise))


def test_a_single_foreign_frame_is_unknown_and_a_single_own_frame_is_not():
    sets = [synthetic.make_blobs(shade, seed) for shade in (0, 255) for seed in range(8)]
    model = SymNetClassifier(descriptor="shape").fit(sets, np.repeat(["dark", "light"], 8)).model_
    own = [synthetic.make_blobs(255, seed, frames=1) for seed in range(20, 40)]
    stripes = [np.tile(np.arange(32) % period * 20, (1, 32, 1)) for period in range(3, 9)]
    assert np.median(compute_novelties(model, own)) < 1 < compute_novelties(model, stripes).min()


@pytest.mark.parametrize("count", [2, 6])
def test_an_enrolled_class_loosens_the_threshold_of_no_other(count):
    stack, labels = synthetic.make_matrices(classes=9, channels=8)
    model = SymNetClassifier().fit(stack[:18], labels[:18]).model_
    grown = add_sets(
        model, "varied", [make_array_source(matrix) for matrix in stack[18::6][:count]]
    )
    before, after = model.pipeline.thresholds.embedding, grown.pipeline.thresholds.embedding
    assert (after[:3] <= before).all()
    assert (after[3] > after[0]) == (count == 6)


def test_repetitions_within_a_group_do_not_tighten_the_threshold():
    stack, labels = synthetic.make_matrices(channels=8)
    random, groups = np.random.default_rng(0), np.arange(18).repeat(4)
    repeated = stack[groups] + np.eye(8) * random.uniform(0, 0.01, (72, 1, 8))
    model = SymNetClassifier().fit(repeated, labels[groups], groups).model_
    assert (
        np.mean(compute_novelties(model, synthetic.make_matrices(channels=8, seed=1)[0]) > 1) < 0.25
    )


def test_a_model_of_recordings_with_an_enrolled_matrix_still_rates_both():
    sets, labels = make_smooth_recordings(0)
    model = SymNetClassifier(descriptor="channels").fit(sets[1:], labels[1:]).model_
    model = add_sets(model, "c0", [make_array_source(np.cov(sets[0].T))], role="matrix")
    assert compute_novelties(model, sets[1:]).max() < 0.01
    assert compute_novelties(model, [np.cov(sets[0].T)], "matrix")[0] < 0.01
