"""Gaussian derivative filters as matrices, so that filtering a stack is one product."""

from functools import cache

import numpy as np

from symnet.spd import Array


@cache
def make_gaussian_filters(side: int, scale: float) -> Array:
    """Blur, σ·∂ and σ²·∂² along one axis, as matrices (3, side, side) that mirror at the edges."""
    radius = round(4 * scale)
    steps = np.arange(-radius, radius + 1) / scale
    gaussian = np.exp(-(steps**2) / 2)
    taps = np.stack([gaussian, steps * gaussian, (steps**2 - 1) * gaussian]) / gaussian.sum()
    mirrored = np.pad(np.eye(side), ((radius, radius), (0, 0)), mode="symmetric")
    windows = np.lib.stride_tricks.sliding_window_view(mirrored, len(steps), axis=0)
    filters: Array = np.einsum("ijt,ft->fij", windows, taps).astype(np.float32)
    return filters
