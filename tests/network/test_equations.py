"""The network's fast paths against the paper's equations, written out one matrix at a time."""

from typing import get_args

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import eigh, expm, logm

from symnet.config import (
    LogConfig,
    MappingConfig,
    NetworkConfig,
    PoolingConfig,
    PoolingMethod,
    RectifyingConfig,
)
from symnet.descriptors.features import compute_covariance, stack_features
from symnet.network import Network

WIDTH, GALLERY = 24, 6
FIRST = MappingConfig(size=8, maps=3), RectifyingConfig(eta=0.05, epsilon=0.06)
SECOND = MappingConfig(size=3, maps=2), RectifyingConfig(eta=0.02, epsilon=0.1, relative=True)
NETWORKS = {
    "cdl": (LogConfig(),),
    "no log": FIRST[:1],
    "two mappings": (FIRST[0], SECOND[0], LogConfig()),
    "v2": (*FIRST, *SECOND, LogConfig()),
    "v2, weighted": (*FIRST, *SECOND, LogConfig(weighted=True)),
    "deeper": (
        *FIRST,
        PoolingConfig(),
        MappingConfig(size=4),
        *SECOND[1:],
        MappingConfig(size=2, maps=2),
        LogConfig(),
    ),
    **{
        f"v1, {name}": (*FIRST, PoolingConfig(method=name), LogConfig())
        for name in get_args(PoolingMethod)
    },
}
LENGTHS = {"short": [5] * 8, "long": [60] * 8, "mixed": [3, 12, 60, 24, 8, 9, 4, 40]}


def floor_eigenvalues(matrix, epsilon, relative):
    """Eqs. 10 and 11."""
    values, vectors = eigh(matrix)
    floor = epsilon * (np.trace(matrix) if relative else 1)
    return vectors @ np.diag([max(value, floor) for value in values]) @ vectors.T


def rectify_matrix(matrix, settings):
    """Eq. 9."""
    matrix = matrix.copy()
    for (i, j), entry in np.ndenumerate(matrix):
        if i != j and -settings.eta < entry <= 0:
            matrix[i, j] = -settings.eta
    return floor_eigenvalues(matrix, settings.epsilon, settings.relative)


def pool_matrix(matrix, reduce):
    starts = range(0, len(matrix), 2)
    return np.array([[reduce(matrix[i : i + 2, j : j + 2]) for j in starts] for i in starts])


def compute_filters(gallery, settings):
    """Eqs. 4 and 7, with each eigenvector's largest entry positive."""
    mean = sum(gallery) / len(gallery)
    scatter = sum((x - mean).T @ (x - mean) for x in gallery) / (len(gallery) - 1)
    leading = eigh(scatter)[1][:, ::-1][:, : settings.size * settings.maps]
    return np.hsplit(leading * [np.sign(max(axis, key=abs)) for axis in leading.T], settings.maps)


def apply_equations(settings, fitted, sets):
    """One layer over sets, each a list of maps."""
    match settings:
        case MappingConfig():
            filters = compute_filters([x for maps in sets[:GALLERY] for x in maps], settings)
            return [[w.T @ x @ w for x in maps for w in filters] for maps in sets]
        case RectifyingConfig():
            return [[rectify_matrix(x, settings) for x in maps] for maps in sets]
        case PoolingConfig(method="manifold-mean"):
            return [[fitted.T @ x @ fitted for x in maps] for maps in sets]
        case PoolingConfig(method="manifold-max"):
            return [
                [floor_eigenvalues(pool_matrix(x, np.max), 1e-3, True) for x in maps]
                for maps in sets
            ]
        case PoolingConfig():
            reduce = np.max if settings.method == "tangent-max" else np.mean
            return [[expm(pool_matrix(logm(x), reduce)) for x in maps] for maps in sets]
    logs = np.array([[logm(x) for x in maps] for maps in sets])
    norms = np.linalg.matrix_norm(logs, ord="nuc", keepdims=True)
    return logs * norms / norms.sum(axis=1, keepdims=True) if settings.weighted else logs


@pytest.mark.filterwarnings("ignore:logm result may be inaccurate")
@pytest.mark.parametrize("scaling", ["set", "gallery"])
@pytest.mark.parametrize("lengths", LENGTHS)
@pytest.mark.parametrize("name", NETWORKS)
def test_embeddings_are_those_of_the_equations(name, lengths, scaling):
    random = np.random.default_rng(0)
    tables = [
        random.normal(5, random.uniform(1, 9, WIDTH), (count, WIDTH)) for count in LENGTHS[lengths]
    ]
    config = NetworkConfig(scaling=scaling, variance=2, layers=NETWORKS[name])
    network, gallery = Network.fit(
        config, [compute_covariance(table) for table in tables[:GALLERY]]
    )
    actual = np.vstack(
        [gallery, *(network.embed(compute_covariance(table)) for table in tables[GALLERY:])]
    )

    stack = stack_features([compute_covariance(table) for table in tables])
    assert_allclose(network.embed(stack), actual, atol=1e-5 * abs(actual).max())

    matrices = [np.cov(table.T) for table in tables]
    median = np.median([np.trace(x) for x in matrices[:GALLERY]])
    matrices = [x * 2 * WIDTH / (np.trace(x) if scaling == "set" else median) for x in matrices]
    sets = [[x + 1e-3 * np.trace(x) * np.eye(WIDTH)] for x in matrices]
    for settings, fitted in zip(config.layers, network.filters, strict=True):
        sets = apply_equations(settings, fitted, sets)
    expected = np.reshape(sets, (len(tables), -1))

    kernel = expected @ expected.T
    assert_allclose(actual @ actual.T, kernel, atol=1e-5 * kernel.max())
