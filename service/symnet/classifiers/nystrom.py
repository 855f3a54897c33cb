"""The Nyström map: explicit features whose inner products are the kernel."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from symnet.classifiers.kernels import (
    Block,
    KernelTerm,
    compute_kernel_matrix,
    compute_squared_lengths,
    fit_kernel,
)
from symnet.config import KernelMethodConfig
from symnet.data.labels import Labels
from symnet.descriptors.features import split_chunks
from symnet.spd import Array, compute_principal_axes

# Embeddings are float32, so eigenvalues below this fraction of the largest are rounding error.
MIN_EIGENVALUE_RATIO = 1e-7
CHUNK_ROWS = 1024


@dataclass(frozen=True)
class Nystrom:
    """z(x) = k(x − center, landmarks) · weights + offset.

    Fitted weights are UΣ^(−1/2), from the landmarks' kernel matrix UΣUᵀ. The map is exact for the
    gallery while every set is a landmark. Without landmarks, x − center replaces the kernel,
    and one-dimensional weights are a diagonal.
    """

    center: Array
    landmarks: Array | None
    kernel: tuple[KernelTerm, ...]
    weights: Array
    offset: Array

    @classmethod
    def fit(
        cls,
        config: KernelMethodConfig,
        embeddings: Array,
        labels: Labels,
        blocks: Sequence[Block] = (),
        max_explicit_size: int = 0,
    ) -> Self:
        """Without `blocks`, all columns are one block with the kernel of `config`.

        A linear kernel on at most `max_explicit_size` columns needs no landmarks, and is exact.
        """
        landmarks = embeddings[labels.sample_indices(config.landmarks)]
        center = landmarks.mean(axis=0, dtype=float).astype(embeddings.dtype)
        landmarks -= center
        whole = Block(slice(0, len(center)), 1, config.width if config.kernel == "rbf" else None)
        kernel = fit_kernel(blocks or [whole], landmarks)
        if len(center) <= max_explicit_size and not config.rank and _is_linear(kernel):
            scales = np.concatenate(
                [np.full_like(center[t.columns], t.scale, float) for t in kernel]
            )
            return cls(center, None, (), np.sqrt(scales), np.zeros(len(center)))
        matrix = compute_kernel_matrix(kernel, landmarks, landmarks)
        values, vectors = compute_principal_axes(matrix, config.rank)
        kept = values > MIN_EIGENVALUE_RATIO * values[0]
        weights = vectors[:, kept] / np.sqrt(values[kept])
        return cls(center, landmarks, kernel, weights, np.zeros(weights.shape[1]))

    @property
    def is_linear(self) -> bool:
        return _is_linear(self.kernel)

    def transform(self, embeddings: Array) -> Array:
        if len(embeddings) > CHUNK_ROWS:
            return np.concatenate(list(map(self.transform, split_chunks(embeddings, CHUNK_ROWS))))
        values = embeddings - self.center
        if self.landmarks is not None:
            landmarks = self._double_landmarks if values.dtype == float else self.landmarks
            values = compute_kernel_matrix(self.kernel, values, landmarks, self._landmark_lengths)
        features: Array = values * self.weights if self.weights.ndim == 1 else values @ self.weights
        features += self.offset
        return features

    def compose_affine(self, center: Array, matrix: Array) -> Self:
        """The map to (z(x) − center) · matrix."""
        weights = (
            self.weights[:, None] * matrix if self.weights.ndim == 1 else self.weights @ matrix
        )
        return replace(self, weights=weights, offset=(self.offset - center) @ matrix)

    def fold_landmarks(self) -> Self:
        """The same map, as one matrix if the kernel is linear."""
        if self.landmarks is None or not self.is_linear:
            return self
        weights = (self.landmarks.T @ self.weights.astype(self.landmarks.dtype)).astype(float)
        for term in self.kernel:
            weights[term.columns] *= term.scale
        return replace(self, landmarks=None, kernel=(), weights=weights)

    @cached_property
    def _double_landmarks(self) -> Array:
        return np.asarray(self.landmarks, float)

    @cached_property
    def _landmark_lengths(self) -> list[Array] | None:
        return (
            None if self.landmarks is None else compute_squared_lengths(self.kernel, self.landmarks)
        )


def _is_linear(kernel: Sequence[KernelTerm]) -> bool:
    return all(term.gamma is None for term in kernel)
