"""A branch's layers in order, from a set's features to its embedding."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from symnet.config import (
    LayerConfig,
    LogConfig,
    MappingConfig,
    NetworkConfig,
    PoolingConfig,
    RectifyingConfig,
    WhiteningConfig,
)
from symnet.descriptors.features import Features, Scatter, Vector
from symnet.network import mapping, pooling
from symnet.network.maps import Dense, Factored, Maps
from symnet.network.rectifying import rectify_eigenvalues, rectify_entries
from symnet.spd import Array, normalize_length, vectorize_matrices


@dataclass(frozen=True)
class Network:
    """`filters` has what each layer learned, if anything.

    `reference_trace` is the gallery's median trace, for a network that keeps each set's scale.
    """

    config: NetworkConfig
    reference_trace: float | None
    filters: tuple[Array | None, ...]

    @classmethod
    def fit(cls, config: NetworkConfig, sets: Sequence[Features]) -> tuple[Self, Array]:
        """Learn each layer on the output of the one before. Also gives the sets' embeddings."""
        reference_trace = None
        if config.scaling == "gallery":
            reference_trace = float(np.median([features.trace for features in sets]))
        network = cls(config, reference_trace, ())
        if isinstance(sets[0], Vector):
            vectors = np.stack([vector.values for vector in sets])
            if WhiteningConfig() in config.layers:
                network = cls(config, reference_trace, (mapping.fit_standardization(vectors),))
            return network, network.embed(Vector(vectors))
        gallery = [network._regularize_scatter(each) for each in sets if isinstance(each, Scatter)]
        filters = []
        for layer in config.layers:
            filters.append(fit_filters(layer, gallery))
            gallery = [apply_layer(layer, filters[-1], maps) for maps in gallery]
        embeddings = np.stack([network._flatten_maps(maps) for maps in gallery])
        return cls(config, reference_trace, tuple(filters)), embeddings

    def embed(self, features: Features) -> Array:
        """The float32 embeddings (..., k) of one set or of a stack."""
        if isinstance(features, Vector):
            vectors = features.values
            for mean, deviation in (each for each in self.filters if each is not None):
                vectors = (vectors - mean) / deviation
            return self._normalize_vectors(vectors)
        maps = self._regularize_scatter(features)
        for layer, filters in zip(self.config.layers, self.filters, strict=True):
            maps = apply_layer(layer, filters, maps)
        return self._flatten_maps(maps)

    def _regularize_scatter(self, scatter: Scatter) -> Maps:
        values, trace = scatter.values[..., None, :, :], scatter.trace[..., None, None]
        target = self.config.variance * values.shape[-1]
        # A zero matrix has no scale of its own, and is regularised as a typical one.
        trace = trace + (trace == 0) * (self.reference_trace or 1)
        factor = np.asarray(target / (self.reference_trace or trace))
        shift = trace * (self.config.regularisation * factor)
        if scatter.factored:
            return Factored(values * np.sqrt(factor)[..., None], shift)
        return Dense(values * factor[..., None], shift)

    def _flatten_maps(self, maps: Maps) -> Array:
        vectors = vectorize_matrices(maps.to_matrices())
        return self._normalize_vectors(vectors.reshape(*vectors.shape[:-2], -1))

    def _normalize_vectors(self, vectors: Array) -> Array:
        return (normalize_length(vectors) if self.config.unit_length else vectors).astype(
            np.float32
        )


def fit_filters(layer: LayerConfig, gallery: Sequence[Maps]) -> Array | None:
    match layer:
        case MappingConfig():
            return mapping.fit_mapping(layer, gallery)
        case WhiteningConfig():
            return mapping.fit_whitening(gallery)
        case PoolingConfig(method="manifold-mean"):
            return pooling.fit_mean_projection(gallery)
    return None


def apply_layer(layer: LayerConfig, filters: Array | None, maps: Maps) -> Maps:
    match layer:
        case LogConfig():
            return apply_log_map(layer, maps)
        case RectifyingConfig():
            matrices = rectify_entries(maps.to_matrices(), layer.eta)
            return rectify_eigenvalues(matrices, layer.epsilon, layer.relative)
        case PoolingConfig() if filters is None:
            return pooling.pool_blocks(layer.method, maps)
    assert filters is not None
    if isinstance(layer, WhiteningConfig):
        return Dense(filters @ maps.to_matrices() @ filters)
    map_count = layer.maps if isinstance(layer, MappingConfig) else 1
    return maps.project(filters, filters.shape[1] // map_count)


def apply_log_map(layer: LogConfig, maps: Maps) -> Maps:
    """From the manifold to a flat space (SymNet, eq. 18)."""
    logs = maps.compute_relative_logs() if layer.relative else maps.compute_logs()
    if layer.weighted:
        norms = abs(np.linalg.eigvalsh(logs)).sum(axis=-1)
        totals = norms.sum(axis=-1, keepdims=True)
        logs = logs * (norms / np.where(totals > 0, totals, 1))[..., None, None]
    return Dense(logs)
