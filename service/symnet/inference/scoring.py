"""Classifying windows in stacked calls, for timelines and streams alike."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, TypedDict

from symnet.inference.batch import count_bytes, iter_stacks
from symnet.inference.sliding import Window
from symnet.inference.tracks import Position
from symnet.model import Model
from symnet.spd import Array

CONFIDENCE_DECIMALS = 6
"""Rounding removes the last digits, which depend on how windows were divided into batches."""


class Interval(TypedDict):
    """A window or a segment. `start` and `end` (exclusive) count the input's rows or frames.

    The seconds are null without a rate. `label` is null where nothing could be classified.
    """

    start: int
    end: int
    start_seconds: float | None
    end_seconds: float | None
    label: str | None
    confidence: float
    unknown: bool


class ScoredWindows(NamedTuple):
    """`scores` is (windows, classes), with zeros for a window that could not be classified."""

    intervals: list[Interval]
    scores: Array
    messages: list[str]
    """Each window's error or first warning, or an empty string."""

    def select(self, indices: list[int]) -> ScoredWindows:
        intervals = [self.intervals[index] for index in indices]
        return ScoredWindows(intervals, self.scores[indices], [self.messages[i] for i in indices])


def batch_windows(windows: Iterable[Window]) -> Iterator[list[Window]]:
    return iter_stacks(windows, lambda window: count_bytes(window.content))


def score_windows(model: Model, windows: Sequence[Window]) -> ScoredWindows:
    predictions = model.predict([window.content for window in windows])
    scores, unknown = predictions.scores, predictions.unknown.tolist()
    messages = []
    for index, (error, warnings) in enumerate(
        zip(predictions.errors, predictions.warnings, strict=True)
    ):
        if error:
            scores[index], unknown[index] = 0, True
        messages.append(str(error or next(iter(warnings), "")))
    columns = scores.argmax(axis=1).tolist(), scores.max(axis=1).tolist(), unknown
    intervals = [
        make_interval(window.position, model.classes[best], confidence, is_unknown)
        for window, best, confidence, is_unknown in zip(windows, *columns, strict=True)
    ]
    return ScoredWindows(intervals, scores, messages)


def make_interval(position: Position, label: str, confidence: float, unknown: bool) -> Interval:
    return {
        "start": position.start,
        "end": position.end,
        "start_seconds": position.start_seconds,
        "end_seconds": position.end_seconds,
        "label": label if confidence else None,
        "confidence": round(confidence, CONFIDENCE_DECIMALS),
        "unknown": unknown,
    }
