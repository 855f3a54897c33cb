"""Weights for summing the kernels of several descriptors."""

from collections.abc import Sequence

import numpy as np

from symnet.recipe import BranchRecipe
from symnet.spd import Array
from symnet.training.trials import CrossValidator, Trial

MAX_BRANCH_COUNT = 3
MIN_WEIGHT = 0.15
# Weights are a fixed function of each branch's own loss. Weights that are fitted to the left-out
# loss of the sum, or chosen greedily, overfit galleries of a few sets a class.
IMAGE_EXPONENT, SIGNAL_EXPONENT = 8, 3


def find_family_winners(trials: Sequence[Trial]) -> list[Trial]:
    """The best single-branch trial of each family of descriptors, best first."""
    winners: dict[str, Trial] = {}
    for trial in sorted(trials, key=lambda trial: trial.penalized_loss):
        if len(trial.recipe.branches) == 1:
            winners.setdefault(trial.recipe.branches[0].descriptor.family, trial)
    return list(winners.values())


def compute_fusion_weights(losses: Array, validator: CrossValidator) -> Array:
    """A weight for each family's loss. The best has 1, and those that are not fused have 0."""
    losses = np.maximum(losses, 1e-3)
    exponent = IMAGE_EXPONENT if validator.kind == "images" else SIGNAL_EXPONENT
    # Near chance all losses are alike, so a weight also follows the information that is gained.
    gains = np.maximum(np.log(len(validator.labels.classes)) - losses, 1e-9)
    weights = (losses.min() / losses) ** exponent * gains / gains.max()
    ranks = losses.argsort(kind="stable").argsort()
    return np.asarray(weights * ((weights >= MIN_WEIGHT) & (ranks < MAX_BRANCH_COUNT)))


def propose_fusion(trials: Sequence[Trial], validator: CrossValidator) -> list[BranchRecipe]:
    """The branches to fuse, with their weights. There may be only one."""
    winners = find_family_winners(trials)
    weights = compute_fusion_weights(
        np.array([trial.penalized_loss for trial in winners]), validator
    )
    return [
        trial.recipe.branches[0].copy_with(weight=round(float(weight), 2))
        for trial, weight in zip(winners, weights, strict=True)
        if weight
    ]
