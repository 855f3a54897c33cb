"""A set's m SPD maps (..., m, d, d), in the representation that the last layer produced.

So a short set never builds its d×d matrix, and a logarithm that follows an exponential or a
rectifier needs no decomposition.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from symnet.spd import Array, add_to_diagonal, compose_matrices, compute_exp_map, map_eigenvalues

ROUNDING_ERROR = 1e-14


class Maps(ABC):
    @abstractmethod
    def to_matrices(self) -> Array: ...

    @abstractmethod
    def compute_logs(self) -> Array: ...

    def compute_relative_logs(self) -> Array:
        """log(X / shift), while the regularisation is still a multiple of the identity."""
        return self.compute_logs()

    def project(self, filters: Array, size: int) -> Maps:
        """WᵀXW for each block W of `size` orthonormal columns in `filters` (d, k·size)."""
        return Dense(self.to_matrices()).project(filters, size)


@dataclass(frozen=True)
class Dense(Maps):
    """X = values + shift · I, with each set's regularisation `shift` as (..., 1, 1)."""

    values: Array
    shift: Array | None = None

    def to_matrices(self) -> Array:
        return add_to_diagonal(self.values, self.shift)

    def compute_logs(self) -> Array:
        shift = 0 if self.shift is None else self.shift
        return map_eigenvalues(self.values, lambda values: np.log(_clamp_spectrum(values) + shift))

    def compute_relative_logs(self) -> Array:
        if (shift := self.shift) is None:
            return self.compute_logs()
        return map_eigenvalues(
            self.values, lambda values: np.log1p(_clamp_spectrum(values) / shift)
        )

    def project(self, filters: Array, size: int) -> Maps:
        maps = _split_blocks(filters, size).mT @ _split_blocks(self.values @ filters, size)
        return Dense(_merge_maps(maps), self.shift)


@dataclass(frozen=True)
class Factored(Maps):
    """X = ZᵀZ + shift · I, with fewer rows Z (..., m, n, d) than columns."""

    rows: Array
    shift: Array

    def to_matrices(self) -> Array:
        return add_to_diagonal(self.rows.mT @ self.rows, self.shift)

    def compute_logs(self) -> Array:
        return add_to_diagonal(self.compute_relative_logs(), np.log(self.shift))

    def compute_relative_logs(self) -> Array:
        """From the small ZZᵀ = VΣVᵀ: log(X / shift) = ZᵀV log(1 + Σ/shift) Σ⁻¹ VᵀZ."""
        values, vectors = np.linalg.eigh(self.rows @ self.rows.mT)
        values = np.maximum(values, ROUNDING_ERROR * self.shift)
        return compose_matrices(np.log1p(values / self.shift) / values, self.rows.mT @ vectors)

    def project(self, filters: Array, size: int) -> Maps:
        rows = _merge_maps(_split_blocks(self.rows @ filters, size))
        if rows.shape[-2] < size:
            return Factored(rows, self.shift)
        return Dense(rows.mT @ rows, self.shift)


@dataclass(frozen=True)
class Spectral(Maps):
    """X = U diag(values) Uᵀ."""

    values: Array
    vectors: Array

    def to_matrices(self) -> Array:
        return compose_matrices(self.values, self.vectors)

    def compute_logs(self) -> Array:
        return compose_matrices(np.log(self.values), self.vectors)


@dataclass(frozen=True)
class Tangent(Maps):
    """X = exp(values)."""

    values: Array

    def to_matrices(self) -> Array:
        return compute_exp_map(self.values)

    def compute_logs(self) -> Array:
        return self.values


def _clamp_spectrum(values: Array) -> Array:
    """Rounding leaves a singular matrix with eigenvalues just below zero."""
    return np.asarray(np.maximum(values, ROUNDING_ERROR * abs(values[..., -1:])))


def _split_blocks(stack: Array, size: int) -> Array:
    """Cut (..., n, k·size) into (..., k, n, size)."""
    return stack.reshape(*stack.shape[:-1], -1, size).swapaxes(-2, -3)


def _merge_maps(blocks: Array) -> Array:
    """Merge (..., m, k, n, size) into (..., m·k, n, size)."""
    return blocks.reshape(*blocks.shape[:-4], -1, *blocks.shape[-2:])
