"""Summaries of band powers (..., bands, frames): a scatter matrix, or a vector of modulations."""

from functools import lru_cache

import numpy as np

from symnet.descriptors.features import Scatter
from symnet.descriptors.signal import timing
from symnet.descriptors.signal.normalizer import avoid_zero
from symnet.descriptors.signal.wavelets import decompose_signals
from symnet.spd import Array

# Power below this fraction of the mean is mostly background noise and coding error.
POWER_FLOOR = 0.01
LOUDNESS_EXPONENT = 0.3
BACKGROUND_QUANTILE = 0.1
VELOCITY_WEIGHT = 3
TIME_OCTAVES, FREQUENCY_OCTAVES, REGION_COUNT = 7, 3, 4
MODULATION_FLOOR = 0.02


def compute_band_scatter(powers: Array) -> Scatter:
    """One row a frame: the log powers, their velocities, and time.

    A frame weighs, and time advances, by its loudness above the background. So the silence around
    an utterance does not count.
    """
    levels = _compress_powers(powers)
    loudness = powers.sum(axis=-2, keepdims=True, dtype=float) ** LOUDNESS_EXPONENT
    rank = int(BACKGROUND_QUANTILE * loudness.shape[-1])
    weights = np.maximum(loudness - np.partition(loudness, rank)[..., rank, None], 0)
    weights = weights / avoid_zero(weights.mean(axis=-1, keepdims=True)) + 1e-3
    velocity = VELOCITY_WEIGHT * timing.compute_velocity(levels)
    times = timing.compute_time_features(timing.compute_times(weights))
    rows = np.concatenate([levels, velocity, times], axis=-2) * np.sqrt(weights)
    return Scatter.from_chunks([rows.mT])


def compute_modulation_features(powers: Array) -> Array:
    """Each band's mean, deviation and peak, and the moments of spectro-temporal modulations.

    The log powers are split in octaves along time and along frequency. In each region of the
    spectrum, each part gives its log RMS, its sparsity (clicks against hum) and its skewness
    (onsets against decays).
    """
    levels = _compress_powers(powers)
    filters, pooling = _make_frequency_filters(levels.shape[-2])
    moments = np.empty((3, *levels.shape[:-2], TIME_OCTAVES + 1, len(filters)))
    for octave, part in enumerate(decompose_signals(levels, TIME_OCTAVES)):
        # A slow part is smooth, so fewer of its frames give the same moments.
        responses = filters @ np.ascontiguousarray(part[..., :: 2 ** max(octave - 1, 0)])
        averaging = np.full(responses.shape[-1], 1 / responses.shape[-1], np.float32)
        terms = abs(responses)
        moments[0, ..., octave, :] = terms @ averaging
        terms *= terms
        moments[1, ..., octave, :] = terms @ averaging
        terms *= responses
        moments[2, ..., octave, :] = terms @ averaging
    magnitude, power, third_moment = (moments @ pooling).reshape(3, *levels.shape[:-2], -1)
    rms = np.sqrt(power) + MODULATION_FLOOR
    sparsity = np.log(rms / (magnitude + MODULATION_FLOOR / 2))
    statistics = levels.mean(axis=-1), levels.std(axis=-1), levels.max(axis=-1)
    return np.concatenate(
        [*statistics, np.log(rms), sparsity, np.arcsinh(third_moment / rms**3)], -1
    )


def _compress_powers(powers: Array) -> Array:
    floor = POWER_FLOOR * powers.mean(axis=(-2, -1), keepdims=True)
    return np.asarray(np.log1p(powers / avoid_zero(floor)))


@lru_cache(16)
def _make_frequency_filters(band_count: int) -> tuple[Array, Array]:
    """The octave split along frequency (parts × bands, bands), and the mean over each region."""
    identity = np.eye(band_count, dtype=np.float32)
    filters = np.concatenate(decompose_signals(identity, FREQUENCY_OCTAVES), axis=1).T
    regions = [
        identity[each].mean(axis=0) for each in np.array_split(range(band_count), REGION_COUNT)
    ]
    return filters, np.kron(np.eye(FREQUENCY_OCTAVES + 1), np.transpose(regions))
