import numpy as np
import pytest
import scipy.linalg
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.spatial.distance import cdist, pdist
from scipy.special import log_softmax
from sklearn.linear_model import Ridge

from symnet import config
from symnet.classifiers import calibration
from symnet.classifiers.calibration import Calibration, compute_log_losses
from symnet.classifiers.kda import RidgePath
from symnet.data.labels import Labels
from symnet.model.head import Head


def make_gallery(seed, sizes=(4, 7, 5), width=30, grouped=False):
    random = np.random.default_rng(seed)
    targets = np.repeat(np.arange(len(sizes)), sizes)
    points = random.normal(size=(len(targets), width)) + random.normal(size=(9, width))[targets]
    groups = [f"g{index % 4}" if grouped else None for index in range(len(targets))]
    return points, Labels.encode([str(target) for target in targets], groups)


def fit_reference_ridge(points, labels, ridge, kept):
    centered = points - np.average(points, axis=0, weights=labels.weights)
    alpha = ridge * np.average((centered**2).sum(axis=1), weights=labels.weights)
    return Ridge(alpha).fit(points[kept], labels.make_indicators()[kept], labels.weights[kept])


@given(
    st.integers(0, 999), st.sampled_from([1e-3, 0.3, 3]), st.booleans(), st.sampled_from([4, 30])
)
def test_closed_form_equals_refitting_without_each_group(seed, ridge, grouped, width):
    points, labels = make_gallery(seed, width=width, grouped=grouped)
    path = RidgePath.from_features(points, labels)
    (evidence,) = path.predict_left_out(ridge, ["blend"])

    for fold in labels.make_folds():
        kept = np.delete(np.arange(len(labels)), fold)
        refit = fit_reference_ridge(points, labels, ridge, kept)
        assert evidence[fold, 0] == pytest.approx(refit.predict(points[fold]) - 1 / 3, abs=1e-6)
        axes = scipy.linalg.orth(refit.coef_.T, rcond=1e-8)
        distances = cdist(points[fold] @ axes, points[kept] @ axes)
        nearest = [distances[:, labels.targets[kept] == c].min(axis=1) for c in range(3)]
        assert -evidence[fold, 1] == pytest.approx(np.transpose(nearest), abs=1e-5)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_discriminant_space_is_that_of_the_papers_eigenproblem(kernel):
    points, labels = make_gallery(0, sizes=(5, 5, 5, 5))
    probes, _ = make_gallery(1)
    settings = config.KdaConfig(kernel=kernel, ridge=1e-8)
    actual = Head.fit(settings, points, labels).classifier.compute_coordinates(probes)

    def compute_kernel(rows):
        squared = cdist(rows, points, "sqeuclidean")
        scale = cdist(points, points, "sqeuclidean").mean()
        return rows @ points.T if kernel == "linear" else np.exp(-squared / scale)

    centering = np.eye(20) - 1 / 20
    gram = centering @ compute_kernel(points) @ centering
    blocks = (labels.targets[:, None] == labels.targets) / 5
    alphas = scipy.linalg.eigh(gram @ blocks @ gram, gram @ gram + 1e-7 * np.eye(20))[1][:, -3:]
    alphas = alphas @ np.linalg.inv(scipy.linalg.sqrtm(alphas.T @ gram @ alphas))
    assert pdist(actual) == pytest.approx(
        pdist(compute_kernel(probes) @ centering @ alphas), rel=1e-3
    )


def test_few_landmarks_suffice_when_they_span_the_data():
    points, labels = make_gallery(0, sizes=(40, 40, 40), width=6)
    settings = config.KdaConfig(landmarks=15, ridge=0.1, decision="regression")
    kda = Head.fit(settings, points, labels).classifier
    exact = fit_reference_ridge(points, labels, 0.1, slice(None)).predict(points) - 1 / 3
    assert kda.compute_evidence(kda.compute_coordinates(points))[:, 0] == pytest.approx(
        exact, abs=1e-6
    )


@pytest.mark.parametrize("unit", [1e-9, 1, 1e6])
def test_calibration_recovers_the_true_odds(unit):
    random = np.random.default_rng(0)
    logits = random.normal(size=(6000, 4)) * 2
    targets = (logits + random.gumbel(size=logits.shape)).argmax(axis=1)
    evidence = np.stack([logits * unit, random.normal(size=logits.shape)], axis=1)
    labels = Labels.encode(list(map(str, targets)), [None] * len(targets))
    fitted = Calibration.fit(evidence, labels, fit_offsets=False)
    assert fitted.weights * [unit, 1] == pytest.approx([1, 0], abs=0.06)


@given(st.integers(0, 999), st.floats(0, 2), st.floats(-1, 1), st.sampled_from([0.05, 0.3, 1]))
def test_calibration_weights_minimise_the_loss_within_their_bound(seed, strength, change, noise):
    random, labels = np.random.default_rng(seed), make_gallery(0, sizes=(15,) * 4)[1]
    first = strength * labels.make_indicators() + random.normal(size=(60, 4))
    second = first + noise * (change * labels.make_indicators() + random.normal(size=(60, 4)))
    evidence = np.stack([first, second], axis=1)

    def compute_loss(weights):
        return compute_log_losses(log_softmax(weights @ evidence, axis=-1), labels).mean()

    expected = minimize(compute_loss, [1, 1], bounds=[(calibration.MIN_WEIGHT, None)] * 2).fun
    assert compute_loss(calibration._minimize_loss(evidence, labels)) < expected + 1e-3


def test_a_sample_is_even_across_classes_and_drops_classes_before_thinning_them():
    labels = Labels.encode([f"c{n % 20}" for n in range(400)] + ["big"] * 600, [None] * 1000)
    assert set(np.bincount(labels.targets[labels.sample_indices(84)])) == {4}
    assert set(np.bincount(labels.targets[labels.sample_indices(40, per_class=8)])) == {0, 8}


def test_merged_folds_keep_groups_whole():
    _, labels = make_gallery(0, grouped=True)
    folds = labels.make_folds(2)
    assert sorted(np.concatenate(folds)) == list(range(len(labels)))
    assert not set(labels.groups[folds[0]]) & set(labels.groups[folds[1]])
