"""A model's sampling rate and set length, and recordings conformed to them."""

import math
from collections.abc import Sequence
from dataclasses import replace
from statistics import median_high

import numpy as np

from symnet.data.contents import InputSpec, TimeSeries
from symnet.data.filtering import BandFilter
from symnet.data.resampling import resample
from symnet.errors import Parameter, UnusableInputError
from symnet.limits import Limits
from symnet.messages import format_count, format_name

RATE_TOLERANCE = 0.1
SHORT_QUANTILE = 0.05
MIN_LENGTH_FRACTION = 0.5
"""A probe is too short below this share of the model's `min_length`."""


def validate_rate(rate: float | None) -> None:
    if rate is not None and not 0 < rate < math.inf:
        raise UnusableInputError(t"{Parameter('rate')} is {rate}, but must be positive, in Hz.")


def infer_timing(input_spec: InputSpec, recordings: Sequence[TimeSeries]) -> InputSpec:
    """Add the lengths of the training recordings and, unless it is set, their usual rate."""
    rate = input_spec.rate
    if rate is None and (rates := [series.rate for series in recordings if series.rate]):
        rate = median_high(rates)
        # Where few sets agree, the rows are events and their mean rate is not a sampling rate.
        if 3 * sum(abs(other / rate - 1) < RATE_TOLERANCE for other in rates) < len(rates):
            rate = None
    lengths = [len(s.values) * (rate / s.rate if rate and s.rate else 1) for s in recordings]
    min_length, length = np.quantile(lengths or [0], [SHORT_QUANTILE, 0.5]).round().tolist()
    return replace(input_spec, rate=rate, length=int(length), min_length=int(min_length))


def conform_series(
    name: str, series: TimeSeries, input_spec: InputSpec, limits: Limits
) -> TimeSeries:
    """The recording at the model's rate and in its band, with a warning if it is too short."""
    rate = input_spec.rate
    if rate and series.rate and series.rate != rate:
        row_count = math.ceil(len(series.values) * rate / series.rate)
        if row_count > len(series.values):
            limits.check_unpacked(name, 8 * row_count * series.values.shape[1])
        warning = f"Resampled from a rate of {series.rate:g} Hz to the model's {rate:g} Hz."
        values = resample(series.values, series.rate, rate)
        series = TimeSeries(values, series.skipped, (*series.warnings, warning), rate)
        if len(values) < 2:
            raise UnusableInputError(
                f"{format_name(name)} is too short: it has one row at the model's {rate:g} Hz."
            )
    if rate and input_spec.band:
        band_filter = BandFilter(input_spec.band, rate, input_spec.length)
        series = replace(series, values=band_filter.push(series.values, is_last=True))
    if len(series.values) >= MIN_LENGTH_FRACTION * input_spec.min_length:
        return series
    actual, typical = (_format_length(n, rate) for n in (len(series.values), input_spec.length))
    warning = (
        f"The recording is too short for a reliable result: it has {actual}, and the model's "
        f"typical set has {typical}."
    )
    return replace(series, warnings=(*series.warnings, warning))


def _format_length(row_count: int, rate: float | None) -> str:
    return f"{row_count / rate:.3g} s" if rate else format_count(row_count, "row")
