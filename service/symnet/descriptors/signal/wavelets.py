"""The à trous wavelet transform along the last axis, with the kernel (¼, ½, ¼)."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from symnet.spd import Array


class Octave(NamedTuple):
    """`slope` lags `detail` by a quarter period, so their products show which channel leads."""

    detail: Array
    slope: Array
    residual: Array


def split_octaves(signals: Array, octave_count: int) -> Iterator[Octave]:
    """From fine to coarse. The details and the last residual sum to the signals."""
    for octave in range(octave_count):
        shift = 2**octave
        later, earlier = np.empty_like(signals), np.empty_like(signals)
        later[..., :-shift], later[..., -shift:] = signals[..., shift:], signals[..., -1:]
        earlier[..., shift:], earlier[..., :shift] = signals[..., :-shift], signals[..., :1]
        blurred = (later + earlier + 2 * signals) * 0.25
        yield Octave(signals - blurred, later - earlier, blurred)
        signals = blurred


def decompose_signals(signals: Array, octave_count: int) -> list[Array]:
    """The detail in each octave, then the residual."""
    parts = []
    for octave in split_octaves(signals, octave_count):
        parts.append(octave.detail)
        signals = octave.residual
    return [*parts, signals]
