"""What a descriptor yields, for one set or for a stack of sets along a leading axis."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, batched, groupby
from typing import Self

import numpy as np

from symnet.spd import Array

CHUNK_ROWS = 16384
STACK_STEPS = 2048
"""The features of this many steps stay in the processor's cache."""


@dataclass(frozen=True)
class Scatter:
    """S = FᵀF of feature rows F: held as F (..., n, d) while n < d, else as S (..., d, d)."""

    values: Array
    factored: bool = False
    signature: Array | None = None
    """The result of `Descriptor.compute_signature`, where it must be kept with the features."""

    @classmethod
    def from_chunks(cls, chunks: Iterable[Array]) -> Self:
        """The mean of fᵀf over rows f that come in chunks, so a long set is never held whole."""
        remaining = iter(chunks)
        rows = next(remaining).astype(float, copy=False)
        while rows.shape[-2] < rows.shape[-1]:
            if (chunk := next(remaining, None)) is None:
                return cls(rows / np.sqrt(rows.shape[-2]), factored=True)
            rows = np.concatenate([rows, chunk], axis=-2)
        total, row_count = rows.mT @ rows, rows.shape[-2]
        for chunk in remaining:
            rows = chunk.astype(float, copy=False)
            total += rows.mT @ rows
            row_count += rows.shape[-2]
        return cls(total / row_count)

    @cached_property
    def trace(self) -> Array:
        subscripts = "...ij,...ij->..." if self.factored else "...ii->..."
        return np.asarray(np.einsum(subscripts, *[self.values] * (1 + self.factored)))

    def to_matrix(self) -> Array:
        return self.values.mT @ self.values if self.factored else self.values


@dataclass(frozen=True)
class Vector:
    """Features (..., d) that are the embedding as they are, with no network after them."""

    values: Array
    signature: Array | None = None

    @cached_property
    def trace(self) -> Array:
        return np.asarray(np.vecdot(self.values, self.values))


type Features = Scatter | Vector


def stack_features(sets: Sequence[Features]) -> Features:
    """One stack of single sets' features."""
    return concatenate_features([replace(each, values=each.values[None]) for each in sets])


def concatenate_features(stacks: Sequence[Features]) -> Features:
    """One stack from several. Factors are padded with zero rows, which keeps S."""
    if len(stacks) == 1:
        return stacks[0]
    scatters = [each for each in stacks if isinstance(each, Scatter)]
    if not scatters:
        return Vector(np.concatenate([vector.values for vector in stacks]))
    if not all(scatter.factored for scatter in scatters):
        return Scatter(np.concatenate([scatter.to_matrix() for scatter in scatters]))
    ends = list(accumulate(len(scatter.values) for scatter in scatters))
    rows = np.zeros((ends[-1], *max(scatter.values.shape[1:] for scatter in scatters)))
    for end, values in zip(ends, (scatter.values for scatter in scatters), strict=True):
        rows[end - len(values) : end, : values.shape[1]] = values
    return Scatter(rows, factored=True)


def compute_covariance(rows: Array) -> Scatter:
    """The scatter that equals `numpy.cov` of rows (..., n, d), and zero where no row differs."""
    # Measured from the first row, equal rows cancel exactly and leave no rounding noise.
    first, count = rows[..., :1, :].astype(float), rows.shape[-2]
    chunks = [rows[..., start : start + CHUNK_ROWS, :] for start in range(0, count, CHUNK_ROWS)]
    mean = sum((chunk - first).sum(axis=-2, keepdims=True) for chunk in chunks) / count
    correction = np.sqrt(count / max(count - 1, 1))
    return Scatter.from_chunks((chunk - first - mean) * correction for chunk in chunks)


def iter_equal_stacks(tables: Iterable[Array]) -> Iterator[Array]:
    """Consecutive tables of one length as stacks (sets, steps, channels), of a bounded size."""
    for step_count, run in groupby(tables, len):
        for stack in batched(run, max(STACK_STEPS // step_count, 1), strict=False):
            yield np.array(stack) if len(stack) > 1 else stack[0][None]


def split_chunks(array: Array, size: int = CHUNK_ROWS) -> Iterable[Array]:
    return (array[start : start + size] for start in range(0, len(array), size))
