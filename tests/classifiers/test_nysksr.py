from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from sklearn.linear_model import Lasso
from sklearn.metrics.pairwise import rbf_kernel

from symnet import config
from symnet.classifiers.nysksr import Nysksr, predict_left_out
from symnet.classifiers.nystrom import Nystrom
from symnet.classifiers.sparse_coding import compute_laplacian, compute_sparse_codes, update_atoms
from symnet.data.labels import Labels
from symnet.spd import normalize_length
from tests.network.strategies import seeds

TARGETS = np.arange(15) % 3
LABELS = Labels.encode(list(map(str, TARGETS)), [None] * 15)


def make_blobs(seed, noise=0.5):
    centers = np.random.default_rng(0).normal(size=(3, 20))
    return centers[TARGETS] + np.random.default_rng(seed).normal(0, noise, (15, 20))


@given(seeds, st.sampled_from(["linear", "rbf"]))
def test_nystrom_at_full_rank_gives_back_the_kernel_matrix(seed, kernel):
    gallery, probes = make_blobs(seed), make_blobs(seed + 1)
    nystrom = Nystrom.fit(config.NysksrConfig(kernel=kernel, width=2), gallery, LABELS)
    both, center = np.vstack([gallery, probes]), gallery.mean(axis=0)
    expected = (both - center) @ (gallery - center).T
    if kernel == "rbf":
        expected = rbf_kernel(
            both, gallery, 1 / (2 * cdist(gallery, gallery, "sqeuclidean").mean())
        )
    for form in (nystrom, nystrom.fold_landmarks()):
        assert_allclose(form.transform(both) @ form.transform(gallery).T, expected, atol=1e-8)


def test_nystrom_at_a_lower_rank_is_the_best_of_that_rank():
    gallery = make_blobs(0)
    full, low = (
        Nystrom.fit(config.NysksrConfig(kernel="rbf", rank=rank), gallery, LABELS).transform(
            gallery
        )
        for rank in (None, 4)
    )
    error = np.linalg.norm(full @ full.T - low @ low.T, 2)
    assert low.shape == (15, 4)
    assert error == pytest.approx(np.linalg.svdvals(full @ full.T)[4])


def test_nystrom_with_few_landmarks_is_exact_against_them():
    gallery = make_blobs(0)
    nystrom = Nystrom.fit(config.NysksrConfig(kernel="rbf", landmarks=6), gallery, LABELS)
    landmarks = nystrom.landmarks + nystrom.center
    assert len(landmarks) == 6
    expected = rbf_kernel(gallery, landmarks, nystrom.kernel[0].gamma)
    assert_allclose(
        nystrom.transform(gallery) @ nystrom.transform(landmarks).T, expected, atol=1e-8
    )


@given(seeds, st.sampled_from([1e-3, 0.03, 0.3]), st.sampled_from([0, 0.05]))
def test_codes_meet_the_optimality_conditions(seed, sparsity, graph):
    vectors, atoms = normalize_length(make_blobs(seed)), normalize_length(make_blobs(seed + 1))
    coupling = graph * compute_laplacian(vectors, TARGETS, 2, 2)
    codes = compute_sparse_codes(vectors, atoms, sparsity, coupling, steps=20_000, tolerance=1e-8)
    gradient = 2 * (codes @ atoms - vectors) @ atoms.T + 2 * coupling @ codes
    used = codes != 0
    assert used.any()
    assert_allclose(gradient[used], -sparsity * np.sign(codes[used]), atol=1e-6)
    assert (abs(gradient[~used]) <= sparsity + 1e-6).all()


def test_a_probe_is_coded_as_scikit_learns_lasso_would():
    vectors, atoms = normalize_length(make_blobs(1)), normalize_length(make_blobs(2))
    lasso = Lasso(0.03 / (2 * atoms.shape[1]), fit_intercept=False, tol=1e-10, max_iter=100_000)
    expected = lasso.fit(atoms.T, vectors.T).coef_
    assert_allclose(compute_sparse_codes(vectors, atoms, 0.03), expected, atol=0.01)


def test_the_graph_draws_classmates_together_and_pushes_others_apart():
    points = np.array([[0.0], [1], [3], [7]])
    laplacian = compute_laplacian(points, np.array([0, 0, 1, 1]), within=1, between=1)
    links = [[0, 1, -1, 0], [1, 0, -1, -1], [-1, -1, 0, 1], [0, -1, 1, 0]]
    assert_allclose(np.diag(laplacian.diagonal()) - laplacian, links)
    assert np.linalg.eigvalsh(laplacian)[0] == pytest.approx(0, abs=1e-12)


@given(seeds)
def test_each_turn_of_dictionary_learning_lowers_the_objective(seed):
    vectors = atoms = normalize_length(make_blobs(seed))
    coupling = 0.01 * compute_laplacian(vectors, TARGETS, 2, 2)
    codes, costs = np.eye(15), []

    def compute_cost():
        residual = np.square(vectors - codes @ atoms).sum()
        return residual + 0.1 * abs(codes).sum() + np.trace(codes.T @ coupling @ codes)

    for _ in range(3):
        codes = compute_sparse_codes(vectors, atoms, 0.1, coupling, codes, steps=500)
        costs.append(compute_cost())
        atoms = update_atoms(vectors, codes, atoms)
        costs.append(compute_cost())
    assert all(after < before for before, after in pairwise(costs))
    assert_allclose(np.linalg.norm(atoms, axis=1), 1)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_the_least_residual_names_the_class_whatever_else_is_in_the_batch(kernel):
    classifier = Nysksr.fit(config.NysksrConfig(kernel=kernel), make_blobs(1), LABELS)
    coordinates = classifier.compute_coordinates(make_blobs(2))
    evidence = classifier.compute_evidence(coordinates)
    assert (evidence[:, 0].argmax(axis=1) == TARGETS).all()
    assert_allclose(classifier.compute_evidence(coordinates[:1]), evidence[:1], atol=1e-9)


def test_left_out_evidence_knows_nothing_of_the_set():
    def compute_accuracy(noise):
        evidence = predict_left_out(config.NysksrConfig(kernel="rbf"), make_blobs(1, noise), LABELS)
        return np.mean(evidence[:, 0].argmax(axis=1) == TARGETS)

    assert compute_accuracy(noise=0.5) == 1
    assert compute_accuracy(noise=1000) < 0.7
