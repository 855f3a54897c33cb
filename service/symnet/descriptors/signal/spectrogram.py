"""For sound, speech, vibration and steady rhythms: the power in frequency bands over time."""

from collections.abc import Sequence
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from symnet.config import NetworkConfig, Positive
from symnet.data.contents import InputSpec
from symnet.descriptors.base import State
from symnet.descriptors.features import Features, Vector
from symnet.descriptors.signal import spectra
from symnet.descriptors.signal.bands import (
    REGION_COUNT,
    compute_band_scatter,
    compute_modulation_features,
)
from symnet.descriptors.signal.base import SignalConfig, SignalDescriptor, use_rbf_kernel
from symnet.descriptors.signal.projection import replace_zeros
from symnet.descriptors.signal.timing import compute_velocity
from symnet.descriptors.signal.wavelets import decompose_signals
from symnet.spd import Array

ASSUMED_RATE = 8000
MIN_WINDOW, DEFAULT_WINDOW, DEFAULT_BANDS = 32, 128, 24
# The preferred window in seconds, and the fewest windows that a signal must hold.
BAND_WINDOW, SPECTRUM_WINDOW = (0.016, 16), (0.064, 4)
# Speech and most sounds differ below this frequency, and microphones and codecs above it.
AUDIO_MAX_FREQUENCY = 8000
# An envelope varies far slower than its carrier, so only its lowest bins are kept.
ENVELOPE_DECIMATION = 8
MIN_DEVIATION = 0.01


class SpectrogramConfig(SignalConfig):
    """`window` is in steps. `bands` mel bands reach `max_frequency`, or half the sampling rate.

    The summaries `covariance` and `modulation` are of those bands, summed over the channels. The
    others keep each channel and each bin: its mean `spectrum`, the `peaks` above that spectrum's
    trend, and the spectrum of its `envelope`, which shows how often impacts repeat.
    """

    name: Literal["spectrogram"] = "spectrogram"
    summary: Literal["covariance", "modulation", "spectrum", "peaks", "envelope"] = "covariance"
    window: Annotated[int, Field(ge=MIN_WINDOW, le=2**16)] = DEFAULT_WINDOW
    bands: Annotated[int, Field(ge=REGION_COUNT, le=128)] = DEFAULT_BANDS
    max_frequency: Positive | None = None

    @property
    def yields_vector(self) -> bool:
        return self.summary != "covariance"

    @property
    def family(self) -> str:
        return self.summary


class SpectrogramDescriptor(SignalDescriptor[SpectrogramConfig]):
    """No summary depends on the recording's gain. Silence is a valid set."""

    @classmethod
    def propose_variants(
        cls, spec: InputSpec, channel_count: int, step_count: int
    ) -> list[SpectrogramConfig]:
        rate, variants = spec.rate or ASSUMED_RATE, []
        if (window := _choose_window(rate, step_count, *BAND_WINDOW)) >= MIN_WINDOW:
            is_wideband = spec.kind == "audio" and rate > 2 * AUDIO_MAX_FREQUENCY
            config = SpectrogramConfig(
                window=window,
                bands=min(window // 4, DEFAULT_BANDS),
                max_frequency=AUDIO_MAX_FREQUENCY if is_wideband else None,
            )
            variants += [config, config.copy_with(summary="modulation")]
        if (window := _choose_window(rate, step_count, *SPECTRUM_WINDOW)) >= MIN_WINDOW:
            config = SpectrogramConfig(summary="spectrum", window=window)
            variants += [config, config.copy_with(summary="peaks")]
            if window >= MIN_WINDOW * ENVELOPE_DECIMATION:
                variants.append(config.copy_with(summary="envelope"))
        return variants

    @classmethod
    def fit_state(
        cls, config: SpectrogramConfig, spec: InputSpec, signals: Sequence[Array]
    ) -> State:
        state = {}
        if config.standardise:
            state["units"] = replace_zeros(np.mean([s.std(axis=1) for s in signals], axis=0))
        if config.summary == "modulation":
            powers = map(cls(config, spec, state)._compute_band_powers, signals)
            features = np.stack(list(map(compute_modulation_features, powers)))
            state["deviation"] = np.hypot(features.std(axis=0), MIN_DEVIATION)
            state["mean"] = features.mean(axis=0)
        return state

    @property
    def requires_variation(self) -> bool:
        return False

    @property
    def width(self) -> int:
        return int(self.describe_signals(np.zeros((self.channel_count, 1))).values.shape[-1])

    def describe_signals(self, signals: Array) -> Features:
        if self.config.summary == "covariance":
            return compute_band_scatter(self._compute_band_powers(signals))
        if self.config.summary == "modulation":
            features = compute_modulation_features(self._compute_band_powers(signals))
            return Vector((features - self.state["mean"]) / self.state["deviation"])
        return Vector(self._compute_spectra(signals).reshape(*signals.shape[:-2], -1))

    def propose_networks(self) -> list[NetworkConfig]:
        if self.config.yields_vector:
            return [use_rbf_kernel(NetworkConfig(layers=()))]
        networks = self.make_relative_network(1e-3), self.make_whitened_network(1e-3)
        return list(map(use_rbf_kernel, networks))

    def _compute_band_powers(self, signals: Array) -> Array:
        config, rate = self.config, self.input_spec.rate or ASSUMED_RATE
        max_frequency = min(config.max_frequency or rate, rate / 2)
        filters = spectra.make_mel_filters(config.window, config.bands, rate, max_frequency)
        return spectra.compute_band_powers(
            self._standardize_signals(signals), filters, config.window
        )

    def _compute_spectra(self, signals: Array) -> Array:
        signals, window = self._standardize_signals(signals), self.config.window
        if self.config.summary == "envelope":
            levels = spectra.compute_log_spectra(abs(compute_velocity(signals)), window)
            levels = levels[..., : window // (2 * ENVELOPE_DECIMATION)]
            return np.asarray(levels - levels.mean(axis=-1, keepdims=True))
        levels = spectra.compute_log_spectra(signals, window)
        if self.config.summary == "peaks":
            # The trend spans about a quarter of the spectrum.
            levels -= decompose_signals(levels, (window // MIN_WINDOW).bit_length())[-1]
        return levels

    def _standardize_signals(self, signals: Array) -> Array:
        return signals / self.state["units"][:, None] if "units" in self.state else signals


def _choose_window(rate: float, step_count: int, seconds: float, min_count: int) -> int:
    """A power of two near `seconds`, or `DEFAULT_WINDOW` if larger, that fits `min_count` times."""
    exponent = round(np.log2(max(rate * seconds, DEFAULT_WINDOW)))
    return int(2 ** min(exponent, np.floor(np.log2(step_count / min_count))))
