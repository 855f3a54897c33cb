"""For trajectories and evoked responses: the shape in time, whose phase a covariance discards."""

from collections.abc import Sequence
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from symnet.config import NetworkConfig
from symnet.data.contents import InputSpec
from symnet.descriptors.base import State
from symnet.descriptors.features import Vector
from symnet.descriptors.signal.base import SignalConfig, SignalDescriptor, use_rbf_kernel
from symnet.descriptors.signal.normalizer import (
    fit_normalizer,
    has_variation,
    normalize_signals,
    scale_to_unit_power,
)
from symnet.descriptors.signal.timing import split_steps
from symnet.spd import Array, map_eigenvalues

MAX_PROPOSED_COEFFICIENTS = 40
# An epoch's own covariance is estimated only from this many steps a channel.
MIN_STEPS_PER_CHANNEL = 2
SHRINKAGE = 0.05


class WaveformConfig(SignalConfig):
    """`evoked` is for a weak response in noise: each epoch is centred, whitened and tapered."""

    name: Literal["waveform"] = "waveform"
    coefficients: Annotated[int, Field(ge=1, le=1024)] = MAX_PROPOSED_COEFFICIENTS
    evoked: bool = False

    @property
    def yields_vector(self) -> bool:
        return True

    @property
    def family(self) -> str:
        return "evoked" if self.evoked else self.name


class WaveformDescriptor(SignalDescriptor[WaveformConfig]):
    """Each channel's first DCT coefficients, over the signal's own duration."""

    @classmethod
    def propose_variants(
        cls, spec: InputSpec, channel_count: int, step_count: int
    ) -> list[WaveformConfig]:
        if spec.kind == "audio":
            return []
        plain = WaveformConfig(coefficients=min(step_count, MAX_PROPOSED_COEFFICIENTS))
        if step_count < MIN_STEPS_PER_CHANNEL * channel_count:
            return [plain]
        return [plain, plain.copy_with(evoked=True)]

    @classmethod
    def fit_state(cls, config: WaveformConfig, spec: InputSpec, signals: Sequence[Array]) -> State:
        if config.evoked:
            signals = list(map(_remove_mean, signals))
        return fit_normalizer(signals, config.standardise)

    @property
    def width(self) -> int:
        return self.channel_count * self.config.coefficients

    def describe_signals(self, signals: Array) -> Vector:
        step_count = signals.shape[-1]
        phases = (np.arange(step_count) + 0.5) * (np.pi / step_count)
        is_varying = has_variation(signals)
        if self.config.evoked:
            signals = _whiten_signals(_remove_mean(signals) / self.state["units"][:, None])
            # An epoch is cut around its response, so its ends hold mostly noise.
            signals *= np.sqrt(np.sin(phases))
        else:
            signals = normalize_signals(signals, self.state)
        orders = np.arange(self.config.coefficients)
        # Orders from `step_count` on would alias the lower ones.
        weights = np.sqrt(1 + (orders > 0)) * (orders < step_count) / step_count
        chunks = zip(split_steps(signals), split_steps(phases), strict=True)
        coefficients = sum(chunk @ np.cos(phase[:, None] * orders) for chunk, phase in chunks)
        return Vector((coefficients * weights * is_varying).reshape(*signals.shape[:-2], -1))

    def propose_networks(self) -> list[NetworkConfig]:
        network = NetworkConfig(layers=())
        return [network if self.config.evoked else use_rbf_kernel(network)]


def _remove_mean(signals: Array) -> Array:
    return np.asarray(signals - signals.mean(axis=-1, keepdims=True))


def _whiten_signals(signals: Array) -> Array:
    """By each signal's own covariance, so that a blink or a loose electrode cannot dominate."""
    signals = scale_to_unit_power(signals)
    covariances = signals @ signals.mT / signals.shape[-1]
    filters = map_eigenvalues(covariances, lambda values: (abs(values) + SHRINKAGE) ** -0.5)
    return np.asarray(filters @ signals)
