"""Kernels between embeddings. On log-maps, these are the Log-Euclidean kernels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from symnet.spd import Array


def compute_squared_distances(left: Array, right: Array) -> Array:
    """‖a − b‖² for rows of (..., n, k) and (..., m, k), as (..., n, m)."""
    lengths = np.vecdot(left, left)[..., :, None] + np.vecdot(right, right)[..., None, :]
    distances: Array = np.maximum(lengths - 2 * (left @ right.mT), 0)
    return distances


class Block(NamedTuple):
    """One branch's columns of the embeddings. With an `rbf_width`, their kernel is not linear."""

    columns: slice
    weight: float = 1
    rbf_width: float | None = None


class KernelTerm(NamedTuple):
    """scale · aᵀb or, with `gamma`, scale · exp(−γ‖a − b‖²), over some columns."""

    columns: slice
    scale: float = 1
    gamma: float | None = None


def fit_kernel(blocks: Sequence[Block], centered: Array) -> tuple[KernelTerm, ...]:
    """Terms whose centred kernels on the rows of `centered` have traces in the blocks' weights."""
    terms = []
    for columns, weight, rbf_width in blocks:
        rows = centered[:, columns]
        variance = float(np.vecdot(rows, rows).mean())
        term = KernelTerm(columns, 1, 1 / (rbf_width * 2 * variance or 1) if rbf_width else None)
        if rbf_width and len(blocks) > 1:
            variance = 1 - float(compute_kernel_matrix([term], centered, centered).mean())
        terms.append(term._replace(scale=weight / (variance or 1)))
    total = sum(term.scale for term in terms)
    return tuple(term._replace(scale=term.scale / total) for term in terms)


def compute_squared_lengths(terms: Sequence[KernelTerm], rows: Array) -> list[Array]:
    return [np.vecdot(rows[:, term.columns], rows[:, term.columns]) for term in terms]


def compute_kernel_matrix(
    terms: Sequence[KernelTerm], left: Array, right: Array, right_lengths: list[Array] | None = None
) -> Array:
    """`right_lengths` are those of `compute_squared_lengths`, for a caller that keeps them."""
    matrix = np.zeros((len(left), len(right)))
    for term, lengths in zip(
        terms, right_lengths or compute_squared_lengths(terms, right), strict=True
    ):
        rows = left[:, term.columns]
        values = (rows @ right[:, term.columns].T).astype(float)
        if term.gamma is not None:
            values = np.exp(term.gamma * (2 * values - np.vecdot(rows, rows)[:, None] - lengths))
        matrix += term.scale * values
    return matrix
