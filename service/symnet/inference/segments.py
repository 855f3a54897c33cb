"""Smoothing the scores of sliding windows into runs of one label."""

import math
from collections.abc import Iterable, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from symnet.inference.scoring import Interval, ScoredWindows, make_interval
from symnet.inference.sliding import SlidingWindow
from symnet.inference.tracks import Position
from symnet.spd import Array

MIN_PROBABILITY = 0.01
CONFIDENCE_POWER = 8
SWITCH_PENALTY = 1.5
"""In log-probability per window length. A confident run needs two thirds of a window to stand."""


class Run(NamedTuple):
    """The windows from `first` to `end` (exclusive), and their best class with its mean score."""

    first: int
    end: int
    class_index: int
    confidence: float
    unknown: bool


def make_segments(
    scored: ScoredWindows,
    classes: Sequence[str],
    sliding: SlidingWindow,
    first: Position,
    end: int,
) -> list[Interval]:
    """Segments from the row at `first` to the track's row `end`. They meet between centres."""
    windows, last = scored.intervals, sliding.track.locate(end - 1, end)
    step_ratio = sliding.step / sliding.length
    runs = find_runs(scored.scores, np.array([w["unknown"] for w in windows]), step_ratio)
    is_reversed = last.start < first.start
    edges = [
        (first.end if is_reversed else first.start, first.start_seconds),
        *(_find_midpoint(windows[run.first - 1], windows[run.first]) for run in runs[1:]),
        (last.start if is_reversed else last.end, last.end_seconds),
    ]
    return [
        make_interval(
            Position(min(start, end), max(start, end), start_seconds, end_seconds),
            classes[run.class_index],
            run.confidence,
            run.unknown,
        )
        for run, ((start, start_seconds), (end, end_seconds)) in zip(
            runs, pairwise(edges), strict=True
        )
    ]


def merge_segments(segments: Iterable[Interval]) -> list[Interval]:
    """Join neighbours that have one label, or are all unknown, as the longest among them."""
    merged = []
    for _, group in groupby(segments, lambda segment: segment["unknown"] or segment["label"]):
        parts = list(group)
        segment = max(parts, key=lambda part: part["end"] - part["start"]).copy()
        segment["start"], segment["start_seconds"] = parts[0]["start"], parts[0]["start_seconds"]
        segment["end"], segment["end_seconds"] = parts[-1]["end"], parts[-1]["end_seconds"]
        merged.append(segment)
    return merged


def find_runs(scores: Array, unknown: NDArray[np.bool_], step_ratio: float) -> list[Run]:
    """The most probable runs, for `scores` (windows, classes) and one more state, unknown.

    `step_ratio` is the step over the window length. Overlapping windows repeat their evidence, so
    each counts by that ratio, and the result hardly depends on the step.
    """
    probabilities = _average_overlapping_scores(
        np.column_stack([scores * ~unknown[:, None], unknown]), step_ratio
    )
    evidence = min(step_ratio, 1) * np.log(np.maximum(probabilities, MIN_PROBABILITY))
    states = _decode_states(evidence)
    boundaries = [0, *(np.flatnonzero(np.diff(states)) + 1).tolist(), len(states)]
    runs = []
    for first, end in pairwise(boundaries):
        mean_scores, is_unknown = scores[first:end].mean(axis=0), states[first] == scores.shape[1]
        best = int(mean_scores.argmax() if is_unknown else states[first])
        runs.append(Run(first, end, best, float(mean_scores[best]), bool(is_unknown)))
    return runs


def _average_overlapping_scores(probabilities: Array, step_ratio: float) -> Array:
    """For each window's centre, the mean over the windows that hold it.

    Confident ones count far more, since a window across a boundary tends to be unsure.
    """
    radius = min(math.ceil(0.5 / step_ratio) - 1, len(probabilities))
    kernel = np.hanning(2 * radius + 3)[1:-1]
    weighted = probabilities * probabilities.max(axis=1, keepdims=True) ** CONFIDENCE_POWER
    sums = np.column_stack([np.convolve(column, kernel) for column in weighted.T])
    sums = sums[radius : radius + len(probabilities)]
    return np.asarray(sums / sums.sum(axis=1, keepdims=True))


def _decode_states(evidence: Array) -> list[int]:
    """Viterbi's algorithm, with one penalty for every change of state."""
    totals = np.zeros(evidence.shape[1])
    switched = np.empty(evidence.shape, bool)
    best_states = []
    for index, row in enumerate(evidence):
        best_states.append(best_state := int(totals.argmax()))
        after_switch = totals[best_state] - SWITCH_PENALTY
        switched[index] = totals < after_switch
        totals = np.maximum(totals, after_switch) + row
    states = [int(totals.argmax())]
    for index in range(len(evidence) - 1, 0, -1):
        states.append(best_states[index] if switched[index, states[-1]] else states[-1])
    return states[::-1]


def _find_midpoint(before: Interval, after: Interval) -> tuple[int, float | None]:
    row = (before["end"] + after["start"]) // 2
    if before["end_seconds"] is None or after["start_seconds"] is None:
        return row, None
    return row, round((before["end_seconds"] + after["start_seconds"]) / 2, 6)
