"""Classification metrics, from integer targets, predictions and scores (probes, classes)."""

from typing import NamedTuple

import numpy as np

from symnet.spd import Array

CONFIDENCE = 0.95


class RocCurve(NamedTuple):
    false_positive_rates: Array
    true_positive_rates: Array

    @property
    def area(self) -> float:
        return float(np.trapezoid(self.true_positive_rates, self.false_positive_rates))


def compute_confusion(targets: Array, predictions: Array, class_count: int) -> Array:
    """Counts, with a row for each true class and a column for each predicted class."""
    counts = np.bincount(targets * class_count + predictions, minlength=class_count**2)
    return counts.reshape(class_count, class_count)


def count_outcomes(confusion: Array) -> Array:
    """(classes, 4): true positives, false positives, false negatives and true negatives."""
    true_positives = confusion.diagonal()
    predicted = confusion.sum(axis=0)
    actual = confusion.sum(axis=1)
    true_negatives = confusion.sum() - predicted - actual + true_positives
    return np.stack(
        [true_positives, predicted - true_positives, actual - true_positives, true_negatives],
        axis=1,
    )


def compute_rates(outcomes: Array) -> dict[str, float]:
    """The mean of each rate over `outcomes` (..., 4). A rate whose denominator is 0 is 0."""
    tp, fp, fn, tn = outcomes.T
    terms = {
        "precision": (tp, fp),
        "recall": (tp, fn),
        "specificity": (tn, fp),
        "f1": (2 * tp, fp + fn),
    }
    return {name: float(np.mean(a / np.maximum(a + b, 1))) for name, (a, b) in terms.items()}


def compute_roc_curve(positive: Array, scores: Array) -> RocCurve | None:
    """None without both positives and negatives. Tables (probes, classes) give the micro curve."""
    from sklearn.metrics import roc_curve

    if positive.all() or not positive.any():
        return None
    return RocCurve(*roc_curve(positive.ravel(), scores.ravel())[:2])


def compute_accuracy_interval(
    correct: Array, sets: Array, groups: Array, weights: Array | None = None
) -> tuple[float, float]:
    """Wilson's interval, over the effective number of independent trials.

    Predictions for one set or one group are correlated. So the trial count comes from the
    variance between groups (Kish's effective size), and never exceeds the distinct sets.
    """
    from scipy.special import stdtrit

    fractions = np.ones(len(correct)) / len(correct) if weights is None else weights / weights.sum()
    accuracy = float(np.average(correct, weights=weights))
    _, units = np.unique(groups if np.ptp(groups) else sets, return_inverse=True)
    if (count := int(units.max()) + 1) < 2:
        return 0, 1
    errors = np.bincount(units, fractions * (correct - accuracy))
    variance = errors @ errors * count / (count - 1)
    trial_count = accuracy * (1 - accuracy) / variance if variance > 1e-20 else count
    trial_count = min(trial_count, 1 / np.square(np.bincount(sets, fractions)).sum())
    shrinkage = stdtrit(count - 1, (1 + CONFIDENCE) / 2) ** 2 / trial_count
    radius = np.sqrt(shrinkage * accuracy * (1 - accuracy) + shrinkage**2 / 4)
    low, high = (accuracy + shrinkage / 2 + np.array([-radius, radius])) / (1 + shrinkage)
    return float(np.clip(low, 0, accuracy)), float(np.clip(high, accuracy, 1))
