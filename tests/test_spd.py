import numpy as np
import scipy.linalg
from hypothesis import given
from numpy.testing import assert_allclose
from pyriemann.geometry.base import invsqrtm

from symnet import spd
from tests.network.strategies import draw_stacks


@given(draw_stacks())
def test_the_logarithm_and_exponential_match_scipy(matrices):
    logs = spd.map_eigenvalues(matrices, np.log)
    assert_allclose(scipy.linalg.expm(logs), matrices, atol=1e-9 * matrices.max())
    assert_allclose(spd.compute_exp_map(logs), matrices, atol=1e-9 * matrices.max())


@given(draw_stacks())
def test_any_function_of_eigenvalues_matches_pyriemann(matrices):
    actual = spd.map_eigenvalues(matrices, lambda values: values**-0.5)
    expected = invsqrtm(matrices)
    assert_allclose(actual, expected, atol=1e-9 * expected.max())


@given(draw_stacks())
def test_vectors_keep_inner_products(matrices):
    vectors, size = spd.vectorize_matrices(matrices), matrices.shape[-1]
    assert vectors.shape == (len(matrices), size * (size + 1) // 2)
    assert_allclose(vectors @ vectors.T, np.einsum("aij,bij->ab", matrices, matrices))


@given(draw_stacks())
def test_principal_axes_are_the_leading_eigenvectors(matrices):
    values, vectors = spd.compute_principal_axes(matrices, 2)
    assert_allclose(values, np.linalg.svdvals(matrices)[:, :2])
    assert_allclose(matrices @ vectors, vectors * values[:, None], atol=1e-9 * matrices.max())


def test_unit_length_leaves_zero_alone():
    assert_allclose(spd.normalize_length(np.array([[3.0, 4.0], [0.0, 0.0]])), [[0.6, 0.8], [0, 0]])
