"""Power spectra of signals (..., channels, steps): over time in mel bands, or on average."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from symnet.descriptors.signal.normalizer import avoid_zero
from symnet.spd import Array

MEL_BREAK_HERTZ = 700
# A chunk of frames stays in the processor's cache.
CHUNK_VALUES = 2**16
SPECTRUM_FLOOR = 1e-5


def compute_band_powers(signals: Array, filters: Array, window: int) -> Array:
    """The power (..., bands, frames) of all channels, through `filters` (bands, bins)."""
    chunks = _iter_power_spectra(signals, window, window // 2)
    return np.concatenate([filters @ chunk.sum(axis=-3).mT for chunk in chunks], axis=-1)


def compute_log_spectra(signals: Array, window: int) -> Array:
    """Welch's estimate (..., channels, bins), as a logarithm of zero mean over all channels."""
    chunks = _iter_power_spectra(signals, window, window // 4)
    powers = np.sum([chunk.sum(axis=-2) for chunk in chunks], axis=0, dtype=float)
    powers /= avoid_zero(powers.mean(axis=(-2, -1), keepdims=True))
    levels = np.log1p(powers / SPECTRUM_FLOOR)
    return np.asarray(levels - levels.mean(axis=(-2, -1), keepdims=True))


@lru_cache(16)
def make_mel_filters(window: int, band_count: int, rate: float, max_frequency: float) -> Array:
    """Triangles (bands, bins) of height 1, evenly spaced in mel from 0 to `max_frequency`."""
    mels = np.linspace(0, np.log1p(max_frequency / MEL_BREAK_HERTZ), band_count + 2)
    edges = MEL_BREAK_HERTZ * np.expm1(mels)
    frequencies = np.fft.rfftfreq(window, 1 / rate)
    triangles = [np.interp(frequencies, edges[n : n + 3], (0, 1, 0)) for n in range(band_count)]
    return np.stack(triangles, dtype=np.float32)


def _iter_power_spectra(signals: Array, window: int, hop: int) -> Iterator[Array]:
    """Chunks (..., channels, frames, bins) of float32, in a unit that is each signal's own.

    Frames of `window` steps, `hop` apart, have a Hann taper. A shorter signal is padded.
    """
    if (missing := window - signals.shape[-1]) > 0:
        padding = [(0, 0)] * (signals.ndim - 1) + [(missing // 2, -(-missing // 2))]
        signals = np.pad(signals, padding, mode="edge")
    means = signals.mean(axis=-1, keepdims=True)
    ranges = np.ptp(signals, axis=-1, keepdims=True).max(axis=-2, keepdims=True)
    gains = (ranges > 0) / avoid_zero(ranges)
    stride = hop * max(CHUNK_VALUES // (window * signals.shape[-2]), 1)
    for start in range(0, signals.shape[-1] - window + 1, stride):
        chunk = (signals[..., start : start + stride + window - hop] - means) * gains
        frames = sliding_window_view(chunk.astype(np.float32), window, axis=-1)[..., ::hop, :]
        # Without a `norm`, NumPy transforms in float64.
        spectra = np.fft.rfft(frames * _make_taper(window), norm="forward")
        yield np.square(spectra.real) + np.square(spectra.imag)


@lru_cache(16)
def _make_taper(window: int) -> Array:
    return np.hanning(window + 1)[:-1].astype(np.float32)
