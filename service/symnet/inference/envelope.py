"""A signal reduced for drawing: each channel's minimum and maximum in a few buckets."""

from typing import TypedDict

import numpy as np

from symnet.spd import Array

MAX_BUCKETS = 1024
MAX_CHANNELS = 8


class ChannelTrace(TypedDict):
    name: str
    minimum: list[float]
    maximum: list[float]


class SignalTrace(TypedDict):
    """The first channels as they were read, in buckets of `bucket_size` of the input's rows."""

    bucket_size: int
    channels: list[ChannelTrace]


class Envelope:
    """The buckets double in size whenever the recording outgrows them."""

    def __init__(self, width: int) -> None:
        self._bucket_size = 1
        self._minima = np.full((MAX_BUCKETS, min(width, MAX_CHANNELS)), np.nan)
        self._maxima = self._minima.copy()

    def add_rows(self, values: Array, row_indices: Array) -> None:
        while row_indices.max() >= MAX_BUCKETS * self._bucket_size:
            self._bucket_size *= 2
            for bounds, reduce in ((self._minima, np.fmin), (self._maxima, np.fmax)):
                bounds[: MAX_BUCKETS // 2] = reduce(bounds[::2], bounds[1::2])
                bounds[MAX_BUCKETS // 2 :] = np.nan
        buckets = row_indices // self._bucket_size
        starts = np.flatnonzero(np.diff(buckets, prepend=-1))
        for bounds, reduce in ((self._minima, np.fmin), (self._maxima, np.fmax)):
            reduce.at(bounds, buckets[starts], reduce.reduceat(values[:, :MAX_CHANNELS], starts))

    def make_trace(self, names: tuple[str, ...] | None) -> SignalTrace:
        filled = np.flatnonzero(np.isfinite(self._minima[:, 0]))
        # A bucket whose rows were all dropped repeats the next one.
        buckets = filled[np.searchsorted(filled, np.arange(filled[-1] + 1))]
        channels = [
            ChannelTrace(
                name=names[index] if names else str(index + 1),
                minimum=self._minima[buckets, index].tolist(),
                maximum=self._maxima[buckets, index].tolist(),
            )
            for index in range(self._minima.shape[1])
        ]
        return {"bucket_size": self._bucket_size, "channels": channels}
