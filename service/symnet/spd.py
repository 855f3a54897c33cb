"""Functions of stacks of symmetric matrices, shaped (..., d, d)."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def compose_matrices(values: Array, vectors: Array) -> Array:
    """U diag(σ) Uᵀ from eigenvalues (..., k) and eigenvectors (..., d, k)."""
    matrices: Array = (vectors * values[..., None, :]) @ vectors.mT
    return matrices


def map_eigenvalues(matrices: Array, function: Callable[[Array], Array]) -> Array:
    """U f(Σ) Uᵀ of each matrix U Σ Uᵀ."""
    values, vectors = np.linalg.eigh(matrices)
    return compose_matrices(function(values), vectors)


def compute_exp_map(matrices: Array) -> Array:
    """Matrix exponential U exp(Σ) Uᵀ."""
    return map_eigenvalues(matrices, np.exp)


def add_to_diagonal(matrices: Array, amount: float | Array | None) -> Array:
    """X + amount · I, for an `amount` that broadcasts against the diagonals (..., d)."""
    if amount is None:
        return matrices
    shifted, size = matrices.astype(float, order="C"), matrices.shape[-1]
    shifted.reshape(*matrices.shape[:-2], size * size)[..., :: size + 1] += amount
    return shifted


def compute_principal_axes(matrices: Array, count: int | None = None) -> tuple[Array, Array]:
    """`count` eigenvalues (..., count), largest first, and their vectors (..., d, count)."""
    values, vectors = np.linalg.eigh(matrices)
    return values[..., ::-1][..., :count], vectors[..., ::-1][..., :count]


def vectorize_matrices(matrices: Array) -> Array:
    """Upper triangles (..., d(d+1)/2), off-diagonals × √2 so that inner products are kept."""
    indices, weights = _index_upper_triangle(matrices.shape[-1])
    vectors: Array = matrices.reshape(*matrices.shape[:-2], -1).take(indices, axis=-1) * weights
    return vectors


def normalize_length(vectors: Array) -> Array:
    """Each vector of (..., k) over its length. Zero stays zero."""
    lengths = np.sqrt(np.vecdot(vectors, vectors))[..., None]
    scaled: Array = vectors / (lengths + (lengths == 0))
    return scaled


@cache
def _index_upper_triangle(size: int) -> tuple[Array, Array]:
    rows, columns = np.triu_indices(size)
    return rows * size + columns, np.where(rows == columns, 1, np.sqrt(2))
