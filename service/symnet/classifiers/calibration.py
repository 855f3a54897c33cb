"""Evidence to calibrated probabilities, fitted on left-out sets."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from symnet.data.labels import Labels
from symnet.spd import Array

# Weights are in units of the evidence's deviation. Some weight is always kept, so that the best
# class stays the best even where the left-out sets say that it means little.
MIN_WEIGHT = 0.01
DEFAULT_WEIGHT = 1.0
STANDARD_ERRORS = 2
MAX_ITERATIONS = 30
MAX_STEP = 4


@dataclass(frozen=True)
class Calibration:
    """Scores are softmax(weights · evidence − offsets), for evidence (sets, kinds, classes).

    The offsets favour a class of n sets by `margin` / √n.
    """

    weights: Array
    offsets: Array
    margin: float = 0

    @classmethod
    def fit(cls, evidence: Array, labels: Labels, fit_offsets: bool) -> Self:
        """Minimise the log-loss of left-out evidence, with all classes weighing the same."""
        evidence = evidence - evidence.mean(axis=-1, keepdims=True)
        offsets, margins = np.zeros(evidence.shape[1:]), np.zeros(evidence.shape[1])
        if fit_offsets:
            offsets, margins = _fit_offsets(evidence, labels)
        evidence -= offsets
        deviations = _compute_deviations(evidence)
        weights = _minimize_loss(evidence / deviations[:, None], labels) / deviations
        # A left-out set met a class of k − 1 sets, where a probe meets k, and answers more clearly.
        size = max(np.median(np.unique(labels.targets, return_counts=True)[1]), 2)
        weights *= np.sqrt(size / (size - 1))
        return cls(weights, weights @ offsets, float(weights @ margins))

    @classmethod
    def from_training_evidence(cls, evidence: Array) -> Self:
        """For a gallery from which nothing can be left out, given its own evidence."""
        return cls(DEFAULT_WEIGHT / _compute_deviations(evidence), np.zeros(evidence.shape[-1]))

    def resize_class(self, counts: Array, target: int, new_count: int) -> Self:
        """For a class that grew from `counts[target]` sets, which is 0 if it is new."""
        offsets = np.insert(self.offsets, target, 0) if not counts[target] else self.offsets.copy()
        if new_count > 1 and (fitted := counts > 1).any():
            midpoints = offsets + self.margin / np.sqrt(np.maximum(counts, 1))
            midpoint = midpoints[target] if fitted[target] else midpoints[fitted].mean()
            offsets[target] = midpoint - self.margin / np.sqrt(new_count)
        return replace(self, offsets=offsets)

    def compute_log_scores(self, evidence: Array) -> Array:
        return _apply_log_softmax(self.weights @ evidence - self.offsets)


def compute_log_losses(log_scores: Array, labels: Labels) -> Array:
    """Each set's cross-entropy with Platt's targets, which never ask for certainty."""
    smoothing = 1 / (len(labels) + 2)
    own = log_scores[np.arange(len(labels)), labels.targets]
    others = (log_scores.sum(axis=1) - own) / (log_scores.shape[1] - 1)
    losses: Array = -(1 - smoothing) * own - smoothing * others
    return losses


def _fit_offsets(evidence: Array, labels: Labels) -> tuple[Array, Array]:
    """Offsets (kinds, classes) that put boundaries midway between left-out sets, and margins.

    A rare class has weaker outputs than a common one, and would lose every ambiguous set to it.
    Its few sets also understate its variance, so it is given a margin.
    """
    seen, indices, counts = np.unique(labels.targets, return_inverse=True, return_counts=True)
    own = evidence[np.arange(len(labels)), :, labels.targets]
    means = np.stack([np.bincount(indices, kind) / counts for kind in own.T], axis=1)
    margins = STANDARD_ERRORS * (own - means[indices]).std(axis=0)
    midpoints = np.tensordot(labels.weights / len(labels), evidence, 1)[:, seen]
    midpoints -= margins[:, None] / np.sqrt(counts)
    offsets = np.zeros(evidence.shape[1:])
    offsets[:, seen] = midpoints - midpoints.mean(axis=1, keepdims=True)
    return offsets, margins


def _minimize_loss(evidence: Array, labels: Labels) -> Array:
    """Projected Newton's method, halving any step that does not lower the (convex) loss."""
    fractions = labels.weights / len(labels)
    # The loss is linear in the log-scores, so this is the evidence that its targets expect.
    expected = -np.array(
        [fractions @ compute_log_losses(kind, labels) for kind in evidence.swapaxes(0, 1)]
    )
    weights = trial = np.ones(evidence.shape[1])
    loss, step = np.inf, np.zeros_like(weights)
    for _ in range(MAX_ITERATIONS):
        log_scores = _apply_log_softmax(trial @ evidence)
        if (trial_loss := float(fractions @ compute_log_losses(log_scores, labels))) < loss:
            weights, loss = trial, trial_loss
            weighted = evidence * np.exp(log_scores)[:, None]
            means = weighted.sum(axis=-1)
            covariances = weighted @ evidence.mT - means[:, :, None] * means[:, None]
            hessian = np.tensordot(fractions, covariances, 1) + 1e-6 * np.eye(len(weights))
            gradient = fractions @ means - expected
            # A weight that is merely near its bound would otherwise spoil the step of the others.
            free = (weights > 2 * MIN_WEIGHT) | (gradient < 0)
            step = weights - MIN_WEIGHT
            step[free] = np.linalg.solve(hessian[np.ix_(free, free)], gradient[free])
            step /= max(abs(step).max() / MAX_STEP, 1)
        else:
            step = step / 2
        trial = np.maximum(weights - step, MIN_WEIGHT)
        if abs(trial - weights).max() < 1e-3:
            break
    return weights


def _compute_deviations(evidence: Array) -> Array:
    deviations = np.sqrt(evidence.var(axis=-1).mean(axis=0))
    return np.where(deviations > 0, deviations, 1)


def _apply_log_softmax(logits: Array) -> Array:
    shifted = logits - logits.max(axis=-1, keepdims=True)
    log_scores: Array = shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))
    return log_scores
