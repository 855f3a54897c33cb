from itertools import pairwise
from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pyriemann.geometry.base import invsqrtm, logm
from pyriemann.geometry.mean import mean_logeuclid
from sklearn.preprocessing import scale

from symnet import config
from symnet.descriptors.features import Vector
from symnet.errors import RecipeError
from symnet.network import Network, pooling
from symnet.network.mapping import compute_deviation_scatter
from symnet.network.maps import Dense, Factored
from symnet.network.network import apply_layer, fit_filters
from symnet.network.rectifying import rectify_entries
from tests.network.strategies import draw_stacks, make_spd_stack, seeds

POOLS = [config.PoolingConfig(method=method) for method in get_args(config.PoolingMethod)]
ON_MANIFOLD = [
    config.MappingConfig(),
    config.MappingConfig(maps=2),
    config.WhiteningConfig(),
    config.RectifyingConfig(eta=0.5),
    config.RectifyingConfig(eta=30, relative=True),
    *POOLS,
]


def fit_and_apply(settings, matrices):
    """Each matrix as a set of one map, fit_and_apply a layer fitted to them all."""
    gallery = [Dense(matrix[None]) for matrix in matrices]
    filters = fit_filters(settings, gallery)
    return np.concatenate([apply_layer(settings, filters, maps).to_matrices() for maps in gallery])


@pytest.mark.parametrize("settings", ON_MANIFOLD, ids=str)
@given(matrices=draw_stacks(least=2))
def test_output_is_symmetric_positive_definite(settings, matrices):
    output = fit_and_apply(settings, matrices / matrices.max())
    assert_allclose(output, output.mT, atol=1e-9 * output.max())
    assert np.linalg.eigvalsh(output).min() > 0


@pytest.mark.parametrize("settings", POOLS, ids=str)
@pytest.mark.parametrize(("size", "pooled"), [(1, 1), (2, 1), (7, 4), (8, 4)])
def test_pooling_halves_the_size(settings, size, pooled):
    matrices = make_spd_stack(np.random.default_rng(0), 5, size)
    assert fit_and_apply(settings, matrices).shape == (5, pooled, pooled)


@given(draw_stacks(least=2), seeds)
def test_filters_are_orthonormal_and_reconstruct_best(matrices, seed):
    gallery = [Dense(matrix[None]) for matrix in matrices]
    filters = fit_filters(config.MappingConfig(size=1, maps=2), gallery)
    other = np.linalg.qr(np.random.default_rng(seed).normal(size=filters.shape)).Q
    deviations = matrices - matrices.mean(axis=0)
    assert_allclose(filters.T @ filters, np.eye(2), atol=1e-12)
    assert np.linalg.norm(deviations @ filters) >= np.linalg.norm(deviations @ other) * (1 - 1e-9)


def test_short_and_long_sets_make_one_scatter():
    random = np.random.default_rng(0)
    gallery = [Factored(random.normal(size=(2, rows, 6)), 0.1 * rows) for rows in (1, 3, 5)]
    gallery.append(Dense(make_spd_stack(random, 2, 6), 0.7))
    deviations = np.concatenate([maps.to_matrices() for maps in gallery])
    deviations -= deviations.mean(axis=0)
    assert_allclose(compute_deviation_scatter(gallery), (deviations @ deviations).sum(axis=0))


def test_more_filters_than_fit_are_refused():
    with pytest.raises(RecipeError, match="3 maps of size 2, but its input is only 5×5"):
        fit_and_apply(
            config.MappingConfig(size=2, maps=3), make_spd_stack(np.random.default_rng(0), 3, 5)
        )


@given(draw_stacks())
def test_whitening_matches_pyriemann(matrices):
    filters = invsqrtm(mean_logeuclid(matrices))
    expected = filters @ matrices @ filters
    assert_allclose(
        fit_and_apply(config.WhiteningConfig(), matrices), expected, atol=1e-6 * expected.max()
    )


def test_only_small_negative_entries_are_rectified():
    matrix = np.array([[0.5, 0, -0.3, 0.2], [0, 9, -1, -4], [-0.3, -1, 9, 3], [0.2, -4, 3, 9]])
    expected = np.array([[0.5, -1, -1, 0.2], [-1, 9, -1, -4], [-1, -1, 9, 3], [0.2, -4, 3, 9]])
    assert_allclose(rectify_entries(matrix, eta=1), expected)


@given(draw_stacks(), st.booleans())
def test_eigenvalues_are_floored_and_otherwise_kept(matrices, relative):
    matrices = matrices / matrices.max()
    values = np.linalg.eigvalsh(matrices)
    floor = 0.05 * (values.sum(axis=1, keepdims=True) if relative else 1)
    output = fit_and_apply(config.RectifyingConfig(epsilon=0.05, relative=relative), matrices)
    assert_allclose(np.linalg.eigvalsh(output), np.maximum(values, floor))
    assert_allclose(output @ matrices, matrices @ output, atol=1e-9)


@given(seeds, st.integers(1, 6), st.booleans())
def test_the_log_map_of_few_rows_matches_pyriemann(seed, count, relative):
    rows = np.random.default_rng(seed).normal(size=(2, count, 8))
    rows[:, -1] = rows[:, 0]
    matrices = rows.mT @ rows + 0.01 * np.eye(8)
    layer = config.LogConfig(relative=relative)
    for maps in (Factored(rows, 0.01), Dense(rows.mT @ rows, 0.01)):
        assert_allclose(
            apply_layer(layer, None, maps).to_matrices(), logm(matrices / 0.01**relative), atol=1e-8
        )


def make_smep_problem(seed):
    random = np.random.default_rng(seed)
    logs = logm(make_spd_stack(random, 12, 8))
    return logs - logs.mean(axis=0), np.linalg.qr(random.normal(size=(8, 4))).Q


@given(seeds)
def test_smep_gradient_matches_finite_differences(seed):
    deviations, point = make_smep_problem(seed)
    steps = 1e-6 * np.eye(point.size).reshape(-1, *point.shape)
    differences = [
        pooling.compute_variance(deviations, point + step)
        - pooling.compute_variance(deviations, point - step)
        for step in steps
    ]
    gradient = pooling.compute_variance_gradient(deviations, point)
    assert_allclose(gradient.ravel(), np.array(differences) / 2e-6, atol=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_smep_rises_to_a_stationary_point_on_the_grassmannian(seed, monkeypatch):
    deviations, start = make_smep_problem(seed)
    variances = [pooling.compute_variance(deviations, start)]
    for steps in (2, 4, 8, 300):
        monkeypatch.setattr(pooling, "MAX_ITERATIONS", steps)
        point = pooling.maximize_variance(deviations, start)
        variances.append(pooling.compute_variance(deviations, point))
    assert all(before < after for before, after in pairwise(variances))
    assert_allclose(point.T @ point, np.eye(4), atol=1e-10)
    gradient = pooling.compute_variance_gradient(deviations, point)
    tangent = gradient - point @ point.T @ gradient
    assert np.linalg.norm(tangent) < 1e-4 * np.linalg.norm(gradient)


def test_whitening_standardises_vectors_as_scikit_learn_does():
    vectors = np.random.default_rng(0).normal(5, [1, 2, 3], (3000, 3))
    settings = config.NetworkConfig(layers=(config.WhiteningConfig(),))
    network, embeddings = Network.fit(settings, [Vector(vector) for vector in vectors])
    assert_allclose(embeddings, scale(vectors), rtol=5e-3, atol=1e-6)
    assert_allclose(network.embed(Vector(vectors[0])), embeddings[0])
