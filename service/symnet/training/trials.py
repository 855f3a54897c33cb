"""A recipe's left-out results, from the kernel matrix of its embeddings."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import get_args

import numpy as np

from symnet.classifiers.kda import RidgePath
from symnet.classifiers.kernels import compute_kernel_matrix, fit_kernel
from symnet.classifiers.nystrom import MIN_EIGENVALUE_RATIO
from symnet.config import Decision, KdaConfig
from symnet.data.contents import Kind
from symnet.data.labels import Labels
from symnet.model.encoder import EncodedSets, Encoder
from symnet.model.head import CrossValidationResult
from symnet.recipe import BranchRecipe, Recipe
from symnet.spd import Array, compute_principal_axes

RIDGES = (1e-3, 0.03, 0.3, 1.0, 3.0, 10.0, 30.0)
# Where a few sets of rare classes carry much of the weight, they are too few to choose by. The
# nearest set is nearly always of a common class, and a weak ridge overfits the rare sets, so
# neither is tried.
IMBALANCED_RIDGES = (10.0, 30.0)
IMBALANCED_MAX_SIZE = 80
IMBALANCED_MAX_FRACTION = 0.6
# A network that keeps each set's scale fails in another unit, so it must win by a margin in
# log-loss. Few sets can differ in scale by accident, so that is at least 2 over their number. A
# covariance matrix is sent for its powers, so there enough sets reverse the margin.
SCALE_PENALTY = 0.02
SCALE_PENALTY_NUMERATOR = 2
MATRIX_SCALE_BONUS = 0.03
# For image sets from one recording, the left-out loss of the nearest-set rule is too low.
NEAREST_PENALTY = 0.1


@dataclass(frozen=True, eq=False)
class Trial:
    """`penalty` is the margin in log-loss by which the recipe must win."""

    recipe: Recipe
    result: CrossValidationResult
    log_scores: Array
    penalty: float

    @cached_property
    def penalized_loss(self) -> float:
        return self.result.loss + self.penalty

    @property
    def error_count(self) -> int:
        return int(np.count_nonzero(~self.result.correct))

    @property
    def cost(self) -> tuple[int, int]:
        """Orders recipes by the time that they take for one set."""
        branches = self.recipe.branches
        return max(branch.descriptor.cost_tier for branch in branches), len(branches)


@dataclass(frozen=True)
class CrossValidator:
    """Leaves out each group of `labels`. The nearest-set rule is tried if `allows_nearest`."""

    labels: Labels
    kind: Kind
    allows_nearest: bool

    @cached_property
    def scored(self) -> Labels:
        return self.labels[self.labels.evaluable_indices]

    def list_classifiers(self, all_decisions: bool) -> list[KdaConfig]:
        limit = min(IMBALANCED_MAX_SIZE, IMBALANCED_MAX_FRACTION * len(self.scored))
        imbalanced = self._effective_size < limit
        tries_nearest = all_decisions and self.allows_nearest and not imbalanced
        decisions: Sequence[Decision] = get_args(Decision) if tries_nearest else ["regression"]
        return [
            KdaConfig(ridge=ridge, decision=decision, leave_out="each")
            for ridge in (IMBALANCED_RIDGES if imbalanced else RIDGES)
            for decision in decisions
        ]

    def run_trials(
        self, branches: Sequence[BranchRecipe], kernel: Array, classifiers: Sequence[KdaConfig]
    ) -> list[Trial]:
        path, trials = decompose_kernel(kernel, self.labels), []
        penalty = max(map(self.compute_penalty, branches))
        classifiers = [c for c in classifiers if c.ridge >= branches[0].descriptor.min_ridge]
        for ridge in dict.fromkeys(config.ridge for config in classifiers):
            configs = [config for config in classifiers if config.ridge == ridge]
            evidences = path.predict_left_out(ridge, [config.decision for config in configs])
            for config, evidence in zip(configs, evidences, strict=True):
                result = CrossValidationResult.from_evidence(config, evidence, self.labels)
                log_scores = result.log_scores.astype(np.float32)
                # Akaike's correction, for a calibration that fitted a second weight.
                correction = (result.calibration.weights.size - 1) / len(self.scored)
                if self.kind == "images" and config.decision != "regression":
                    correction += NEAREST_PENALTY
                recipe = Recipe(branches=tuple(branches), classifier=config)
                trials.append(Trial(recipe, result, log_scores, penalty + correction))
        return trials

    def compute_penalty(self, branch: BranchRecipe) -> float:
        sampling_margin = SCALE_PENALTY_NUMERATOR / self._effective_size
        is_matrix = self.kind == "matrices"
        scale_penalty = (
            sampling_margin - MATRIX_SCALE_BONUS
            if is_matrix
            else max(sampling_margin, SCALE_PENALTY)
        )
        return branch.descriptor.selection_penalty + (branch.scaling == "gallery") * scale_penalty

    def compare_losses(self, trial: Trial, reference: Trial) -> tuple[float, float]:
        """The excess of `trial`'s penalised loss, and its paired standard error over groups."""
        differences = trial.result.losses - reference.result.losses
        fractions = self.scored.weights / len(self.scored)
        residuals = np.bincount(
            self.scored.groups, fractions * (differences - fractions @ differences)
        )
        return trial.penalized_loss - reference.penalized_loss, float(np.linalg.norm(residuals))

    @cached_property
    def _effective_size(self) -> float:
        """Kish's effective number of scored sets or, if there are none, of all."""
        weights = (self.scored or self.labels).weights
        return float(weights.sum() ** 2 / np.square(weights).sum())


def compute_kernel(encoder: Encoder, gallery: EncodedSets) -> Array:
    """The kernel matrix, scaled so that its centred form has a mean diagonal of 1."""
    centered = gallery.embeddings - gallery.embeddings.mean(axis=0, dtype=float).astype(np.float32)
    kernel = compute_kernel_matrix(fit_kernel(encoder.blocks, centered), centered, centered)
    return np.asarray(kernel / (kernel.diagonal().mean() - kernel.mean() or 1))


def decompose_kernel(kernel: Array, labels: Labels) -> RidgePath:
    """The ridge path of the kernel's rows, by one eigendecomposition where features need two."""
    fractions, roots = labels.weights / len(labels), np.sqrt(labels.weights)[:, None]
    center = fractions @ kernel
    centered = kernel - center - center[:, None] + fractions @ center
    variances, vectors = compute_principal_axes(roots * centered * roots.T)
    kept = variances > MIN_EIGENVALUE_RATIO * variances[0]
    axes = roots * vectors[:, kept] / np.sqrt(variances[kept])
    return RidgePath(center, axes, centered @ axes, variances[kept], labels)
