"""For signals that oscillate or have detail at many scales: wearables, vibration, raw EEG."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from symnet.config import NetworkConfig
from symnet.data.contents import InputSpec
from symnet.descriptors.base import MAX_UNMAPPED_WIDTH, State
from symnet.descriptors.features import CHUNK_ROWS, Scatter
from symnet.descriptors.signal import timing
from symnet.descriptors.signal.base import (
    RATE_PENALTY,
    SignalConfig,
    SignalDescriptor,
    use_rbf_kernel,
)
from symnet.descriptors.signal.normalizer import compute_rms, fit_normalizer, normalize_signals
from symnet.descriptors.signal.projection import replace_zeros
from symnet.descriptors.signal.wavelets import split_octaves
from symnet.spd import Array

MIN_OCTAVES, DEFAULT_OCTAVES, MAX_OCTAVES = 2, 4, 7


class RhythmConfig(SignalConfig):
    """`rich` adds each octave's slope, and the absolute values of both.

    With `uniform_time`, time advances by steps and not by arc length.
    """

    name: Literal["rhythm"] = "rhythm"
    octaves: Annotated[int, Field(ge=1, le=12)] = DEFAULT_OCTAVES
    rich: bool = True
    uniform_time: bool = False
    selection_penalty = RATE_PENALTY


class RhythmDescriptor(SignalDescriptor[RhythmConfig]):
    """The channels in octave bands, each band over its RMS in the training sets."""

    @classmethod
    def propose_variants(
        cls, spec: InputSpec, channel_count: int, step_count: int
    ) -> list[RhythmConfig]:
        """Rich ones with few and with many octaves or, if those are too wide, one lean one."""
        max_octaves = min(step_count.bit_length() - 2, MAX_OCTAVES)
        # On one channel of audio, the spectrogram shows all that the octaves do.
        if max_octaves < MIN_OCTAVES or (spec.kind == "audio" and channel_count == 1):
            return []

        def is_within_width(config: RhythmConfig) -> bool:
            return _count_features(channel_count, config) <= MAX_UNMAPPED_WIDTH

        default = RhythmConfig(octaves=min(max_octaves, DEFAULT_OCTAVES))
        counts = range(default.octaves, max_octaves + 1)
        if not is_within_width(default):
            return list(
                filter(is_within_width, (RhythmConfig(octaves=n, rich=False) for n in counts))
            )[-1:]
        deeper = list(filter(is_within_width, (RhythmConfig(octaves=n) for n in counts[1:])))
        return [default, default.copy_with(uniform_time=True), *deeper[-1:]]

    @classmethod
    def fit_state(cls, config: RhythmConfig, spec: InputSpec, signals: Sequence[Array]) -> State:
        state = fit_normalizer(signals, config.standardise)
        starts = (normalize_signals(signal, state)[:, :CHUNK_ROWS] for signal in signals)
        powers = [compute_rms(_split_bands(start, config)).ravel() ** 2 for start in starts]
        return state | {"band_rms": replace_zeros(np.sqrt(np.mean(powers, axis=0)))}

    @property
    def width(self) -> int:
        return _count_features(self.channel_count, self.config)

    def describe_signals(self, signals: Array) -> Scatter:
        signals = normalize_signals(signals, self.state)
        velocity = timing.compute_velocity(signals)
        features = self._compute_features(signals)
        return timing.compute_timed_scatter(signals, velocity, features, self.config.uniform_time)

    def propose_networks(self) -> list[NetworkConfig]:
        """One, because the matrices are wide and each network costs much."""
        make_network = (
            self.make_relative_network if self.config.rich else self.make_whitened_network
        )
        return [use_rbf_kernel(make_network(1e-4))]

    def _compute_features(self, signals: Array) -> Iterator[list[Array]]:
        margin = 2**self.config.octaves
        for start in range(0, signals.shape[-1], CHUNK_ROWS):
            before = min(start, margin)
            bands = _split_bands(
                signals[..., start - before : start + CHUNK_ROWS + margin], self.config
            )
            bands /= self.state["band_rms"][:, None, None]
            bands = bands[..., before : before + CHUNK_ROWS]
            rows = bands.reshape(*signals.shape[:-2], -1, bands.shape[-1])
            yield [rows, abs(rows)] if self.config.rich else [rows]


def _split_bands(signals: Array, config: RhythmConfig) -> Array:
    """Each octave's detail and, if `rich`, its slope, as (..., bands, channels, steps)."""
    octaves = split_octaves(signals, config.octaves)
    return np.stack([band for octave in octaves for band in octave[: 1 + config.rich]], axis=-3)


def _count_features(channel_count: int, config: RhythmConfig) -> int:
    features_per_octave = 4 if config.rich else 1
    return channel_count * (1 + config.octaves * features_per_octave) + timing.HARMONIC_COUNT
