"""Changing a recording's sampling rate, whole or block by block, equal up to rounding."""

import math
from fractions import Fraction
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from symnet.errors import UnusableInputError
from symnet.spd import Array

ZERO_CROSSINGS = 8
KAISER_BETA = 6
PHASES_PER_PERIOD = 4096
MAX_UPSAMPLING, MAX_DOWNSAMPLING = 32, 1000
MAX_PERIOD = 10**6
MIN_CYCLES, GROUP_ROWS = 16, 16
# These sizes keep the work in the processor's cache.
BLOCK_ROWS, CHUNK_VALUES = 2**17, 2**16


class Resampler:
    """Windowed-sinc interpolation. Output row k lies at input row k × `ratio`.

    The first and the last row are held beyond the ends, so an offset causes no transient.
    """

    def __init__(self, input_rate: float, output_rate: float) -> None:
        self.ratio = input_rate / output_rate
        if not 1 / MAX_UPSAMPLING <= self.ratio <= MAX_DOWNSAMPLING:
            raise UnusableInputError(
                f"A rate of {input_rate:g} Hz cannot be resampled to {output_rate:g} Hz. It must "
                f"be from {output_rate / MAX_UPSAMPLING:g} to {output_rate * MAX_DOWNSAMPLING:g} "
                "Hz. Check the unit of the time column."
            )
        self._fraction = Fraction(self.ratio).limit_denominator(MAX_PERIOD)
        self._kernels = _make_kernels(max(self.ratio, 1))
        self._radius = self._kernels.shape[1] // 2
        self._buffer: Array | None = None
        self._buffer_start = -self._radius
        self._input_count = self._output_count = 0

    def push(self, rows: Array, is_last: bool = False) -> Array:
        """The output rows that `rows` (n, channels) complete. The first call needs n > 0."""
        head = rows[:1].repeat(self._radius, axis=0) if self._buffer is None else self._buffer
        tail = (rows if len(rows) else head)[-1:].repeat(is_last * (self._radius + 1), axis=0)
        buffer = np.concatenate([head, rows, tail])
        self._input_count += len(rows)
        available = self._input_count - (0 if is_last else self._radius + 1)
        end = max(math.ceil(available / self._fraction), self._output_count)
        count = end - self._output_count
        output = self._interpolate_rows(buffer, self._output_count, count) if count else rows[:0]
        next_start = min(math.floor(end * self._fraction), self._input_count) - self._radius
        self._buffer = buffer[next_start - self._buffer_start :].copy()
        self._buffer_start, self._output_count = next_start, end
        return output

    def _interpolate_rows(self, buffer: Array, first: int, count: int) -> Array:
        """`count` output rows from row `first` on."""
        step, period = self._fraction.as_integer_ratio()
        positions = np.arange(first * step, (first + count) * step, step)
        centers = positions // period
        starts = centers - (self._radius + self._buffer_start)
        phases = (positions - centers * period) * len(self._kernels) // period
        signals = np.ascontiguousarray(buffer.T)
        # As a sum of differences, a constant stretch stays exactly constant.
        output, differences = signals.take(starts, axis=1), np.diff(signals)
        done_count = self._add_cycles(output, differences, starts, phases)
        taps = sliding_window_view(differences, self._kernels.shape[1], axis=1)
        size = max(CHUNK_VALUES // taps[:, 0].size, 1)
        for rows in (slice(begin, begin + size) for begin in range(done_count, count, size)):
            output[:, rows] += np.vecdot(taps[:, starts[rows]], self._kernels[phases[rows]])
        return np.ascontiguousarray(output.T)

    def _add_cycles(self, output: Array, differences: Array, starts: Array, phases: Array) -> int:
        """Filter the rows in whole cycles of the kernels, and return how many those are.

        With a simple ratio, the taps of `GROUP_ROWS` rows in every cycle form a strided matrix, so
        one product gives them all. A cycle is long enough for that matrix's rows not to overlap.
        """
        tap_count, (step, period) = self._kernels.shape[1], self._fraction.as_integer_ratio()
        repeat_count = math.ceil((tap_count + GROUP_ROWS * self.ratio) / step)
        cycle = repeat_count * period
        # The last rows are left out, because a group's taps may reach past those of its own rows.
        if (cycle_count := (len(starts) - 2 * GROUP_ROWS - MAX_UPSAMPLING) // cycle) < MIN_CYCLES:
            return 0
        rows = np.arange(cycle)[:, None]
        offsets = starts[rows] - starts[rows - rows % GROUP_ROWS] + np.arange(tap_count)
        weights = np.zeros((cycle, offsets.max() + 1))
        weights[rows, offsets] = self._kernels[phases[:cycle]]
        taps = sliding_window_view(differences, weights.shape[1], axis=1)
        cycles = output[:, : cycle_count * cycle].reshape(-1, cycle_count, cycle, copy=False)
        for begin in range(0, cycle, GROUP_ROWS):
            group = slice(begin, begin + GROUP_ROWS)
            strided = taps[:, starts[begin] :: repeat_count * step]
            cycles[..., group] += strided[:, :cycle_count] @ weights[group].T
        return int(cycle_count * cycle)


def resample(values: Array, input_rate: float, output_rate: float) -> Array:
    """A whole recording (steps, channels) at `output_rate`."""
    resampler, starts = Resampler(input_rate, output_rate), range(0, len(values), BLOCK_ROWS)
    return np.concatenate(
        [resampler.push(values[s : s + BLOCK_ROWS], s == starts[-1]) for s in starts]
    )


@lru_cache(8)
def _make_kernels(period: float) -> Array:
    """Low-pass kernels (phases, taps) for differences, at a lower rate of 1 / `period` a row."""
    radius = math.ceil(ZERO_CROSSINGS * period)
    phases = np.linspace(0, 1, math.ceil(PHASES_PER_PERIOD / period), endpoint=False)
    offsets = np.arange(-radius, radius + 1) - phases[:, None]
    taper = np.i0(KAISER_BETA * np.sqrt(1 - (offsets / (radius + 1)) ** 2))
    sums = (np.sinc(offsets / period) * taper).cumsum(axis=1)
    return np.asarray(1 - sums[:, :-1] / sums[:, -1:])
