"""Signals (..., channels, steps) free of their unit."""

from collections.abc import Sequence

import numpy as np

from symnet.descriptors.base import State
from symnet.descriptors.signal.projection import replace_zeros
from symnet.spd import Array

# A recording's mean depends partly on its subject and position, and partly on its class.
KEPT_MEAN_FRACTION = 0.5


def fit_normalizer(signals: Sequence[Array], standardise: bool) -> dict[str, Array]:
    units = np.ones(len(signals[0]))
    if standardise:
        units = replace_zeros(np.sqrt(np.mean([(s**2).mean(axis=1) for s in signals], axis=0)))
    scaled = (_scale_and_center(signal, units) for signal in signals)
    means, variances = np.stack([(s.mean(axis=1), s.var(axis=1)) for s in scaled], axis=1)
    variance = variances.mean(axis=0) + means.var(axis=0)
    deviation = np.sqrt(variance if standardise else variance.mean(keepdims=True))
    return {"units": units, "mean": means.mean(axis=0), "deviation": replace_zeros(deviation)}


def normalize_signals(signals: Array, state: State) -> Array:
    """Each signal at unit power, then standardised by the state that `fit_normalizer` gave."""
    normalized = _scale_and_center(signals, state["units"])
    normalized -= state["mean"][:, None]
    normalized /= state["deviation"][:, None]
    return normalized


def scale_to_unit_power(signals: Array) -> Array:
    """Each signal over its RMS. Zero stays zero."""
    peaks = abs(signals).max(axis=(-2, -1), keepdims=True)
    scaled: Array = signals / avoid_zero(peaks)  # So that no square can overflow.
    scaled /= avoid_zero(compute_rms(scaled))
    return scaled


def compute_rms(signals: Array) -> Array:
    """The root mean square of each signal, as (..., 1, 1)."""
    flat = signals.reshape(*signals.shape[:-2], 1, 1, -1)
    return np.asarray(np.sqrt(np.vecdot(flat, flat) / flat.shape[-1]))


def has_variation(signals: Array) -> Array:
    """Whether any channel of each signal changes, as (..., 1, 1)."""
    return np.asarray((signals != signals[..., :1]).any(axis=(-2, -1), keepdims=True))


def avoid_zero(divisors: Array) -> Array:
    """Non-negative `divisors`, with 1 in place of 0."""
    return np.asarray(divisors + (divisors == 0))


def _scale_and_center(signals: Array, units: Array) -> Array:
    scaled = scale_to_unit_power(signals / units[:, None])
    scaled -= scaled.sum(axis=-1, keepdims=True) * ((1 - KEPT_MEAN_FRACTION) / scaled.shape[-1])
    return scaled
