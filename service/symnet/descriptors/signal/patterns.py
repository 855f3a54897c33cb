"""For short events anywhere in a recording: the responses to random dilated filters.

The idea is ROCKET's (Dempster, Petitjean and Webb, 2020). Its errors differ from those of the
covariance descriptors, so it mostly serves in a fusion with them.
"""

from collections.abc import Iterator, Sequence
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from symnet.config import Count, NetworkConfig
from symnet.data.contents import InputSpec
from symnet.descriptors.base import State
from symnet.descriptors.features import Vector
from symnet.descriptors.signal.base import (
    RATE_PENALTY,
    SignalConfig,
    SignalDescriptor,
    use_rbf_kernel,
)
from symnet.descriptors.signal.normalizer import fit_normalizer, has_variation, normalize_signals
from symnet.spd import Array

TAPS = np.arange(-4, 5)
DILATION_COUNT = 5
# The cost grows with both, and `spectrogram` describes long signals better.
MAX_PROPOSED_CHANNELS, MAX_PROPOSED_STEPS = 16, 512
CHUNK_STEPS = 1024
MIN_DEVIATION = 1e-3


class PatternsConfig(SignalConfig):
    """There are `filters` filters at each of `dilations`, the distance between taps in steps."""

    name: Literal["patterns"] = "patterns"
    dilations: Annotated[tuple[Count, ...], Field(min_length=1, max_length=16)] = (1, 2, 4)
    filters: Annotated[int, Field(ge=1, le=1024)] = 240
    selection_penalty = RATE_PENALTY

    @property
    def yields_vector(self) -> bool:
        return True


class PatternsDescriptor(SignalDescriptor[PatternsConfig]):
    """For each filter, the fraction of steps above its threshold, and its largest response."""

    @classmethod
    def propose_variants(
        cls, spec: InputSpec, channel_count: int, step_count: int
    ) -> list[PatternsConfig]:
        if (
            spec.kind == "audio"
            or channel_count > MAX_PROPOSED_CHANNELS
            or step_count > MAX_PROPOSED_STEPS
        ):
            return []
        dilations = np.geomspace(1, max(step_count / (len(TAPS) - 1), 1), DILATION_COUNT)
        return [PatternsConfig(dilations=np.unique(dilations.round().astype(int)).tolist())]

    @classmethod
    def fit_state(cls, config: PatternsConfig, spec: InputSpec, signals: Sequence[Array]) -> State:
        random = np.random.default_rng(0)
        state = fit_normalizer(signals, config.standardise)
        state["filters"] = _draw_filters(
            random, len(config.dilations), config.filters, len(signals[0])
        )
        descriptor = cls(config, spec, state)
        # Each threshold is the filter's response at a random step of a random set.
        responses = [next(descriptor._iter_responses(signal)) for signal in signals]
        rows = np.concatenate(
            [random.permutation(each, axis=1)[:, :8] for each in responses], axis=1
        )
        state["thresholds"] = random.permuted(rows, axis=1)[:, :1].copy()
        features = np.stack(list(map(descriptor._pool_responses, signals)))
        state["feature_mean"] = features.mean(axis=0)
        state["feature_deviation"] = np.hypot(features.std(axis=0), MIN_DEVIATION)
        return state

    @property
    def width(self) -> int:
        return len(self.state["feature_mean"])

    def describe_signals(self, signals: Array) -> Vector:
        features = self._pool_responses(signals) - self.state["feature_mean"]
        return Vector(features / self.state["feature_deviation"] * has_variation(signals)[..., 0])

    def propose_networks(self) -> list[NetworkConfig]:
        return [use_rbf_kernel(NetworkConfig(layers=()))]

    def _pool_responses(self, signals: Array) -> Array:
        counts, peaks = np.array(0), np.array(-np.inf)
        for responses in self._iter_responses(signals):
            counts = counts + (responses > self.state["thresholds"]).sum(axis=-2, dtype=np.uint16)
            peaks = np.maximum(peaks, responses.max(axis=-2))
        pooled = np.concatenate([counts / signals.shape[-1], peaks], axis=-1)
        return pooled.reshape(*signals.shape[:-2], -1)

    def _iter_responses(self, signals: Array) -> Iterator[Array]:
        """Chunks (..., dilations, steps, filters). The first and the last step are held."""
        tables = np.ascontiguousarray(normalize_signals(signals, self.state).mT, np.float32)
        offsets = np.multiply.outer(self.config.dilations, TAPS)[:, None]
        for start in range(0, signals.shape[-1], CHUNK_STEPS):
            steps = np.arange(start, min(start + CHUNK_STEPS, signals.shape[-1]))[:, None]
            taps = tables.take(steps + offsets, axis=-2, mode="clip")
            yield taps.reshape(*taps.shape[:-2], -1) @ self.state["filters"]


def _draw_filters(
    random: np.random.Generator, dilation_count: int, count: int, channel_count: int
) -> Array:
    """(dilations, taps × channels, count), each of zero mean over a random subset of channels."""
    weights = random.normal(size=(dilation_count, len(TAPS), channel_count, count))
    weights -= weights.mean(axis=1, keepdims=True)
    ranks = random.random((dilation_count, 1, channel_count, count)).argsort(axis=2)
    weights *= ranks <= random.integers(channel_count, size=(dilation_count, 1, 1, count))
    return weights.reshape(dilation_count, -1, count).astype(np.float32)
