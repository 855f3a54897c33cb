"""For gestures and utterances: the channels' values, their velocities, and time."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from symnet.config import NetworkConfig
from symnet.data.contents import InputSpec
from symnet.descriptors.base import State
from symnet.descriptors.features import Scatter
from symnet.descriptors.signal import timing
from symnet.descriptors.signal.base import SignalConfig, SignalDescriptor, use_rbf_kernel
from symnet.descriptors.signal.normalizer import (
    avoid_zero,
    compute_rms,
    fit_normalizer,
    normalize_signals,
)
from symnet.spd import Array

VELOCITY_WEIGHT = 3.0


class MotionConfig(SignalConfig):
    """`speeds` adds each channel's absolute velocity."""

    name: Literal["motion"] = "motion"
    speeds: bool = False


class MotionDescriptor(SignalDescriptor[MotionConfig]):
    """Each recording's velocity is scaled to one RMS, so its sampling rate hardly matters."""

    @classmethod
    def propose_variants(
        cls, spec: InputSpec, channel_count: int, step_count: int
    ) -> list[MotionConfig]:
        return [] if spec.kind == "audio" else [MotionConfig(), MotionConfig(speeds=True)]

    @classmethod
    def fit_state(cls, config: MotionConfig, spec: InputSpec, signals: Sequence[Array]) -> State:
        state = fit_normalizer(signals, config.standardise)
        velocities = (timing.compute_velocity(normalize_signals(each, state)) for each in signals)
        typical_rms = np.median(list(map(compute_rms, velocities)))
        return state | {"velocity_rms": np.array(VELOCITY_WEIGHT * typical_rms)}

    @property
    def width(self) -> int:
        return (2 + self.config.speeds) * self.channel_count + timing.HARMONIC_COUNT

    def describe_signals(self, signals: Array) -> Scatter:
        signals = normalize_signals(signals, self.state)
        velocity = timing.compute_velocity(signals)
        velocity *= self.state["velocity_rms"] / avoid_zero(compute_rms(velocity))
        features = (
            [v, abs(v)] if self.config.speeds else [v] for v in timing.split_steps(velocity)
        )
        return timing.compute_timed_scatter(signals, velocity, features)

    def propose_networks(self) -> list[NetworkConfig]:
        networks = list(map(self.make_relative_network, (1e-4, 1e-3)))
        if not self.config.speeds:  # With them, whitening transfers worse to new subjects.
            networks.append(self.make_whitened_network(1e-4))
        return list(map(use_rbf_kernel, networks))
