from itertools import product

import numpy as np
import pytest

from symnet.inference.segments import MIN_PROBABILITY, SWITCH_PENALTY, find_runs


def smooth_labels(text, step_ratio=0.5):
    """Each character is a window: a confident `a` or `b`, or `?` for unknown."""
    scores = np.array([[0.02, 0.98] if label == "b" else [0.98, 0.02] for label in text])
    runs = find_runs(scores, np.array([label == "?" for label in text]), step_ratio)
    return "".join(("?" if r.unknown else "ab"[r.class_index]) * (r.end - r.first) for r in runs)


@pytest.mark.parametrize(
    ("windows", "expected"),
    [
        ("aaaabaaaa", "aaaaaaaaa"),
        ("aaaa?aaaa", "aaaaaaaaa"),
        ("aaaabbaaa", "aaaabbaaa"),
        ("aa???a???bb", "aa???????bb"),
        ("b", "b"),
    ],
)
def test_isolated_windows_are_smoothed_away(windows, expected):
    assert smooth_labels(windows) == expected


def test_smoothing_depends_on_duration_and_not_on_the_step():
    assert smooth_labels("a" * 16 + "bbbb" + "a" * 16, 1 / 8) == "a" * 36
    assert smooth_labels("aabaa", 1) == "aabaa"


@pytest.mark.parametrize("seed", range(5))
def test_the_runs_are_the_best_of_all_label_sequences(seed):
    scores = np.random.default_rng(seed).dirichlet([0.2] * 3, 7)
    evidence = np.log(np.maximum(scores, MIN_PROBABILITY))

    def score_sequence(states):
        return evidence[range(7), states].sum() - SWITCH_PENALTY * np.count_nonzero(np.diff(states))

    runs = find_runs(scores, np.zeros(7, bool), 1)
    actual = [run.class_index for run in runs for _ in range(run.first, run.end)]
    best = max(map(score_sequence, product(range(3), repeat=7)))
    assert score_sequence(actual) == pytest.approx(best)
