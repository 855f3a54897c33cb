"""A causal band-pass filter, whose output does not depend on how its input is divided."""

from functools import cache

import numpy as np

from symnet.spd import Array

ORDER = 4

type Band = tuple[float, float | None]
"""The low and high cut-off frequencies in hertz. A low of 0, or a high of None, is open."""


class BandFilter:
    """A Butterworth filter that keeps its state between blocks.

    It settles on the mirror image of the first `priming_length` rows, so that a recording does
    not start with the filter's step response. No row is returned until those have arrived.
    """

    def __init__(self, band: Band, rate: float, priming_length: int) -> None:
        self._sections = _design_filter(band, rate)
        self._priming_length = priming_length
        self._pending: Array | None = None
        self._state: Array | None = None
        self._offset: Array | float = 0
        self._passes_offset = band[0] == 0

    def push(self, rows: Array, is_last: bool = False) -> Array:
        """Filter the next `rows` (n, channels)."""
        if self._state is None:
            rows = rows if self._pending is None else np.concatenate([self._pending, rows])
            if len(rows) < self._priming_length and not is_last:
                self._pending = rows
                return rows[:0]
            self._prime_state(rows[: self._priming_length])
        return self._filter_rows(rows) if len(rows) else rows

    def _prime_state(self, head: Array) -> None:
        # Without its offset, a constant channel gives exact zeros and no rounding noise.
        self._offset = np.median(head, axis=0)
        self._state = np.zeros((len(self._sections), 2, head.shape[1]))
        self._pending = None
        if len(head) > 1:
            self._filter_rows(head[:0:-1])

    def _filter_rows(self, rows: Array) -> Array:
        from scipy.signal import sosfilt

        output: Array
        output, self._state = sosfilt(self._sections, rows - self._offset, axis=0, zi=self._state)
        return output + self._offset if self._passes_offset else output


@cache
def _design_filter(band: Band, rate: float) -> Array:
    from scipy.signal import butter

    low, high = band
    if low and high:
        return np.asarray(butter(ORDER, band, "bandpass", output="sos", fs=rate))
    return np.asarray(butter(ORDER, low or high, "high" if low else "low", output="sos", fs=rate))
