"""Which trial wins, whether a costlier one is worth trying, and the bias of that choice."""

from collections.abc import Sequence

import numpy as np

from symnet.spd import Array
from symnet.training.fusion import compute_fusion_weights
from symnet.training.trials import CrossValidator, Trial

# Even a flawless model could not be told from one with so few errors: a sign test needs more.
NEGLIGIBLE_ERROR_COUNT = 3
NEGLIGIBLE_ERROR_RATE = 0.075
NEGLIGIBLE_LOSS = 0.35
# Few sets give a wide standard error, within which a cheap model may be clearly worse.
MAX_LOSS_FOR_SPEED = 0.03
BOOTSTRAP_COUNT = 200


def has_remaining_errors(trial: Trial) -> bool:
    limit = min(NEGLIGIBLE_ERROR_COUNT, NEGLIGIBLE_ERROR_RATE * len(trial.result.correct))
    return trial.error_count > (limit if trial.result.loss <= NEGLIGIBLE_LOSS else 0)


def choose_trial(
    trials: Sequence[Trial], validator: CrossValidator, prefers_backbone: bool
) -> Trial:
    """Of the trials within a standard error of the best, the cheapest that errs no more often.

    With `prefers_backbone`, the one of the highest tier instead. Branches for tables cost
    little, so there the best trial wins.
    """
    best = min(trials, key=lambda trial: trial.penalized_loss)
    if validator.kind in ("tables", "matrices"):
        return best
    tied = [trial for trial in trials if np.less_equal(*validator.compare_losses(trial, best))]
    if prefers_backbone:
        return min(tied, key=lambda trial: (-trial.cost[0], trial.penalized_loss))
    max_loss = best.penalized_loss + MAX_LOSS_FOR_SPEED
    tied = [t for t in tied if t.error_count <= best.error_count and t.penalized_loss <= max_loss]
    return min(tied, key=lambda trial: (trial.cost, trial.penalized_loss))


def estimate_selection_bias(
    winner: Trial, trials: Sequence[Trial], validator: CrossValidator
) -> float:
    """How much of the winner's left-out accuracy is due to its having been chosen.

    The choice is repeated on bootstrap samples of the groups, and each is scored on the groups
    that its sample missed. That needs no refitting: the left-out results are already there.
    """
    scored = validator.scored
    groups, indices = np.unique(scored.groups, return_inverse=True)
    uniform = np.full(len(groups), 1 / len(groups))
    counts = np.random.default_rng(0).multinomial(len(groups), uniform, BOOTSTRAP_COUNT)[:, indices]
    drawn, missed = counts * scored.weights, (counts == 0) * scored.weights
    losses = (
        drawn @ np.stack([t.result.losses for t in trials]).T / drawn.sum(axis=1, keepdims=True)
    )
    losses += [trial.penalty for trial in trials]
    correct = np.stack([trial.result.correct for trial in trials])[losses.argmin(axis=1)]
    bias = max((missed * winner.result.correct - missed * correct).sum(), 0)
    if any(len(trial.recipe.branches) > 1 for trial in trials):
        # The fused trials' branches were chosen on all sets, so that choice is repeated too.
        overall = np.array([[trial.penalized_loss for trial in trials]])
        fixed, repeated = (_simulate_fusion(trials, each, validator) for each in (overall, losses))
        is_fused = np.array([len(t.recipe.branches) > 1 for t in trials])[losses.argmin(axis=1)]
        bias += max((missed * fixed - missed * repeated)[is_fused].sum(), 0)
    return float(bias / (missed.sum() or 1))


def _simulate_fusion(trials: Sequence[Trial], losses: Array, validator: CrossValidator) -> Array:
    """Correctness (samples, sets) when each row of `losses` chooses the branches and weights.

    The weighted sum of the branches' log-scores stands in for a fit on their summed kernels.
    """
    families: dict[str, list[int]] = {}
    for index, trial in enumerate(trials):
        if len(trial.recipe.branches) == 1:
            families.setdefault(trial.recipe.branches[0].descriptor.family, []).append(index)
    correct = []
    for row in losses:
        winners = np.array([indices[row[indices].argmin()] for indices in families.values()])
        weights = compute_fusion_weights(row[winners], validator)
        scores = sum(w * trials[i].log_scores for i, w in zip(winners, weights, strict=True) if w)
        correct.append(np.argmax(scores, axis=1) == validator.scored.targets)
    return np.array(correct)
