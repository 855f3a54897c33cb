"""The parameters that cut a continuous recording into windows, and their conversion to rows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from symnet.data.contents import InputSpec
from symnet.data.filtering import Band
from symnet.errors import Parameter, SymNetError
from symnet.messages import format_name

type Length = str | int
"""Seconds, as in "2.56s", or a number of rows or frames."""
type Interval = str | Sequence[Length | float | None]
"""Two values, as a pair or as text with a colon between them."""

MIN_WINDOW_LENGTH = 2
MAX_SET_WINDOWS = 5
STEPS_PER_SET, STEPS_PER_CLIP = 4, 8
"""For a model of cut sets. Once frames are described, further windows of them cost little."""
_NUMBER = r"\d{1,9}(?:\.\d*)?|\.\d+"


class Annotation(NamedTuple):
    """Text that applies to the rows from `start` to `end` (exclusive). An event is its `start`."""

    start: int
    end: int
    text: str


@dataclass(frozen=True)
class WindowOptions:
    """The parameters as given. They become part of an `InputSpec` once its rate is known."""

    label_column: str | None = None
    event_column: str | None = None
    window: Length | None = None
    step: Length | None = None
    epoch: Interval | None = None
    band: Interval | None = None

    def __post_init__(self) -> None:
        label, event, epoch = map(Parameter, ("label_column", "event_column", "epoch"))
        if self.label_column is not None and self.event_column is not None:
            raise SymNetError(t"Pass either {label} or {event}, not both.")
        if (self.event_column is None) != (self.epoch is None):
            raise SymNetError(t"{event} and {epoch} need each other, as in {_EPOCH_EXAMPLE}.")
        if self.epoch is not None and self.window is not None:
            raise SymNetError(t"{epoch} sets the window's length. Omit {Parameter('window')}.")

    @property
    def column(self) -> str | None:
        column = self.event_column if self.label_column is None else self.label_column
        return None if column is None else str(column)

    @property
    def cuts_recordings(self) -> bool:
        return self.column is not None or self.window is not None

    def apply(self, input_spec: InputSpec) -> InputSpec:
        """`input_spec` with the parameters that were given, in rows or frames at its rate."""
        rate, changes = input_spec.rate, dict[str, Any]()
        if self.column is not None:
            changes["annotation_column"] = self.column
        if self.window is not None:
            changes["length"] = _parse_length("window", self.window, rate, MIN_WINDOW_LENGTH)
        if self.step is not None:
            changes["step"] = _parse_length("step", self.step, rate, minimum=1)
        if self.epoch is not None:
            changes["epoch_start"], changes["length"] = _parse_epoch(self.epoch, rate)
        if self.band is not None:
            if input_spec.kind not in ("tables", "audio"):
                raise SymNetError(t"{Parameter('band')} cannot filter {input_spec.kind}.")
            changes["band"] = _parse_band(self.band, rate)
        return replace(input_spec, **changes)


_EPOCH_EXAMPLE = Parameter("epoch", "0.5s:3s")


def get_step(input_spec: InputSpec) -> int:
    step_count = STEPS_PER_CLIP if input_spec.kind == "images" else STEPS_PER_SET
    return input_spec.step or max(input_spec.length // step_count, 1)


def check_length(length: int | None, input_spec: InputSpec) -> list[str]:
    """The warning for a set of `length` rows or frames that is many windows long, if it is."""
    window = input_spec.length
    if window < MIN_WINDOW_LENGTH or (length or 0) < MAX_SET_WINDOWS * window:
        return []
    return [
        f"The input has {length:,} rows or frames, and the model's typical set has {window:,}. "
        "This is one result for all of it; its timeline (/classify/timeline) has one for each part."
    ]


def _parse_length(name: str, length: object, rate: float | None, minimum: int | None) -> int:
    """The number of rows or frames in `length`, which is the value of the parameter `name`."""
    text = str(length).strip()
    if re.fullmatch(r"[-+]?\d{1,9}", text):
        count = int(text)
    elif re.fullmatch(rf"[-+]?(?:{_NUMBER}) ?s", text):
        count = round(float(text[:-1]) * _require_rate(name, rate))
    else:
        raise SymNetError(
            t"{Parameter(name)} has the length {format_name(text)}. Expected seconds, such as "
            t"2.56s, or a whole number of rows or frames."
        )
    if minimum is not None and count < minimum:
        raise SymNetError(
            t"{Parameter(name, text)} is {count} rows or frames; the minimum is {minimum}."
        )
    return count


def _parse_epoch(epoch: Interval, rate: float | None) -> tuple[int, int]:
    """The epoch's first row relative to its event, and its length."""
    bounds = _split_interval(epoch, _EPOCH_EXAMPLE)
    start, end = (_parse_length("epoch", bound, rate, minimum=None) for bound in bounds)
    if end - start < MIN_WINDOW_LENGTH:
        raise SymNetError(
            t"{Parameter('epoch')} runs from row {start} to row {end} after each event. It must "
            t"end at least {MIN_WINDOW_LENGTH} rows after it starts."
        )
    return start, end - start


def _parse_band(band: Interval, rate: float | None) -> Band:
    example = Parameter("band", "1:45")
    bounds, nyquist = _split_interval(band, example), _require_rate("band", rate) / 2
    if any(bounds) and all(re.fullmatch(f"{_NUMBER}|", bound) for bound in bounds):
        low, high = float(bounds[0] or 0), float(bounds[1] or nyquist)
        if low < high <= nyquist and (low or high < nyquist):
            return low, high if high < nyquist else None
    raise SymNetError(
        t"{Parameter('band')} is {format_name(':'.join(bounds))}. Expected two ascending "
        t"frequencies within 0 to {nyquist:g} Hz (half the sampling rate), as in {example}."
    )


def _split_interval(interval: Interval, example: Parameter) -> list[str]:
    bounds = interval.split(":") if isinstance(interval, str) else interval
    if not isinstance(bounds, Sequence) or len(bounds) != 2:
        raise SymNetError(t"{Parameter(example.name)} needs a start and an end, as in {example}.")
    return ["" if bound is None else str(bound).strip() for bound in bounds]


def _require_rate(name: str, rate: float | None) -> float:
    if rate is None:
        raise SymNetError(
            t"{Parameter(name)} needs the sampling rate, which the training data does not state. "
            t"Train with a time column or {Parameter('rate')}."
        )
    return rate
