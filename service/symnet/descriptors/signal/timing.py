"""Time as a feature, so that a scatter matrix shows the order of events."""

from collections.abc import Iterable

import numpy as np

from symnet.descriptors.features import CHUNK_ROWS, Scatter
from symnet.descriptors.signal.normalizer import avoid_zero
from symnet.spd import Array

HARMONIC_COUNT = 5
FREQUENCIES = np.pi * np.arange(HARMONIC_COUNT)[:, None]
TIME_WEIGHT = 2.0
# Time advances mostly by arc length, so that pauses and speed hardly matter.
UNIFORM_TIME_FRACTION = 0.2


def compute_velocity(signals: Array) -> Array:
    """`numpy.gradient` along the last axis, which is zero for a single step."""
    velocity = np.zeros_like(signals)
    if signals.shape[-1] > 1:
        differences = signals[..., 1:] - signals[..., :-1]
        velocity[..., 1:] = differences
        velocity[..., :-1] += differences
        velocity[..., 1:-1] /= 2
    return velocity


def compute_times(durations: Array) -> Array:
    """The middle of each step, from 0 to 1, for positive `durations` (..., 1, steps)."""
    ends = durations.cumsum(axis=-1)
    return np.asarray((ends - durations / 2) / ends[..., -1:])


def compute_time_features(times: Array) -> Array:
    """cos(πkt) as (..., harmonics, steps), for `times` (..., 1, steps)."""
    # NumPy's cosine is vectorized only in single precision.
    return np.asarray(TIME_WEIGHT * np.cos(times * FREQUENCIES, dtype=np.float32), float)


def compute_timed_scatter(
    signals: Array, velocity: Array, features: Iterable[list[Array]], is_uniform: bool = False
) -> Scatter:
    """One row a step: the signal, its `features` (one list for each chunk of steps), and time."""
    speed = np.sqrt((velocity * velocity).sum(axis=-2, keepdims=True))
    mean_speed = speed.sum(axis=-1, keepdims=True) / speed.shape[-1]
    scale = 0 if is_uniform else (1 - UNIFORM_TIME_FRACTION) / avoid_zero(mean_speed)
    times = compute_times(UNIFORM_TIME_FRACTION + scale * speed)
    chunks = zip(split_steps(signals), features, split_steps(times), strict=True)
    scatter = Scatter.from_chunks(
        np.concatenate([signal, *others, compute_time_features(time)], axis=-2).mT
        for signal, others, time in chunks
    )
    # In a constant signal, the time features alone must not count as variation.
    return Scatter(scatter.values * (mean_speed > 0), scatter.factored)


def split_steps(signals: Array) -> list[Array]:
    """Chunks along the last axis, so that the features of a long signal are never held whole."""
    starts = range(0, signals.shape[-1], CHUNK_ROWS)
    return [signals[..., start : start + CHUNK_ROWS] for start in starts]
