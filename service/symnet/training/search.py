"""Choosing a recipe by its left-out log-loss on the training sets, from cheap tiers to costly."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from symnet.config import KdaConfig
from symnet.descriptors.base import DescriptorConfig
from symnet.errors import Message, SymNetError, unwrap_outcome
from symnet.parallel import map_parallel
from symnet.recipe import BranchRecipe, Recipe
from symnet.spd import Array
from symnet.training.fusion import find_family_winners, propose_fusion
from symnet.training.sample import Sample
from symnet.training.selection import choose_trial, estimate_selection_bias, has_remaining_errors
from symnet.training.trials import CrossValidator, Trial, compute_kernel

UNTUNED_CLASSIFIER = KdaConfig(ridge=0.1, decision="regression")
TUNED_BRANCH_COUNT = 3
# Below 16 frames, accuracy on new sets falls by more than a small gallery's left-out loss shows.
FRAME_BUDGETS = (64, 32, 16)
FRAME_BUDGET_MARGIN = 0.06
"""How much a budget may raise the loss, at one standard error above its estimate."""


class Choice(NamedTuple):
    """A recipe, and the trials that it was chosen from. Without left-out sets there are none."""

    recipe: Recipe
    trials: Sequence[Trial] = ()
    selection_bias: float = 0


@dataclass(frozen=True)
class Search:
    """`typical_length` counts a set's frames or rows. `notes` names the tiers that cannot run."""

    sample: Sample
    validator: CrossValidator
    typical_length: int
    notes: list[Message] = field(default_factory=list)
    _kernels: dict[BranchRecipe, Array] = field(default_factory=dict)
    _trials: dict[tuple[tuple[BranchRecipe, ...], bool], list[Trial]] = field(default_factory=dict)

    def choose_set_recipe(self) -> Choice:
        is_scored = bool(self.validator.scored)
        # A photo, or one set a class, is too little to show what a cheap descriptor lacks.
        is_images = self.validator.kind == "images"
        prefers_backbone = is_images and (self.typical_length == 1 or not is_scored)
        first, *costlier = self.sample.candidates.tiers
        configs = self.sample.add_descriptors(first) or first
        if not is_scored:
            usable = (self._load_tier(tier) for tier in reversed(costlier) if prefers_backbone)
            return self._choose_untested(next(filter(None, usable), configs))
        trials = self._try_descriptors(configs, [])
        winner = choose_trial(trials, self.validator, prefers_backbone)
        while prefers_backbone or has_remaining_errors(winner):
            if len(branches := propose_fusion(trials, self.validator)) > 1:
                trials = list(dict.fromkeys(trials + self._try_branches(tuple(branches), True)))
                winner = choose_trial(trials, self.validator, prefers_backbone)
            if not costlier or not (prefers_backbone or has_remaining_errors(winner)):
                break
            trials = self._try_descriptors(self._load_tier(costlier.pop(0)), trials)
            winner = choose_trial(trials, self.validator, prefers_backbone)
        bias = estimate_selection_bias(winner, trials, self.validator)
        if all(getattr(b.descriptor, "tunes_frames", False) for b in winner.recipe.branches):
            trials.append(winner := self._lower_frame_budget(winner))
        return Choice(winner.recipe, trials, bias)

    def choose_matrix_recipe(self) -> Choice:
        configs = self.sample.candidates.plain_configs
        if not self.validator.scored:
            return self._choose_untested(configs)
        winner = choose_trial(trials := self._try_descriptors(configs, []), self.validator, False)
        return Choice(
            winner.recipe, trials, estimate_selection_bias(winner, trials, self.validator)
        )

    def _choose_untested(self, configs: Sequence[DescriptorConfig]) -> Choice:
        branches = self.sample.candidates.propose_branches(configs)
        branch = min(branches, key=self.validator.compute_penalty)
        return Choice(Recipe(branches=(branch,), classifier=UNTUNED_CLASSIFIER))

    def _load_tier(self, configs: Sequence[DescriptorConfig]) -> list[DescriptorConfig]:
        """Describe the sample by those of `configs` that can run here."""
        available, failed = list[DescriptorConfig](), set()
        for config in configs:
            try:
                if config.name not in failed:
                    available += self.sample.candidates.fit_descriptors([config])
            except SymNetError as error:
                failed.add(config.name)
                self.notes.append(t"The search went on without `{config.name}`. {error}")
        return self.sample.add_descriptors(available)

    def _try_descriptors(
        self, configs: Sequence[DescriptorConfig], earlier: list[Trial]
    ) -> list[Trial]:
        """Screen every network by regression, which is cheap. The best then try every decision."""
        branches = self.sample.candidates.propose_branches(configs)
        trials = self._collect_trials(branches, all_decisions=False)
        best_branches = [
            t.recipe.branches[0] for t in find_family_winners(trials)[:TUNED_BRANCH_COUNT]
        ]
        tuned = self._collect_trials(best_branches, all_decisions=True)
        return earlier + [t for t in trials if t.recipe.branches[0] not in best_branches] + tuned

    def _collect_trials(self, branches: Sequence[BranchRecipe], all_decisions: bool) -> list[Trial]:
        title = "Tuning" if all_decisions else "Searching"
        lists = self._map_with_progress(
            lambda b: self._try_branches((b,), all_decisions), branches, title
        )
        return [trial for trials in lists for trial in trials]

    def _try_branches(self, branches: tuple[BranchRecipe, ...], all_decisions: bool) -> list[Trial]:
        classifiers = self.validator.list_classifiers(all_decisions)
        key = branches, any(config.decision != "regression" for config in classifiers)
        if key not in self._trials:
            kernel = self._compute_kernel(branches)
            self._trials[key] = self.validator.run_trials(branches, kernel, classifiers)
        return self._trials[key]

    def _compute_kernel(self, branches: Sequence[BranchRecipe]) -> Array:
        unweighted = [branch.copy_with(weight=1) for branch in branches]
        for branch in unweighted:
            if branch not in self._kernels:
                encoded = self.sample.fit_encoder(Recipe(branches=(branch,)))
                self._kernels[branch] = compute_kernel(*encoded)
        kernels = [self._kernels[branch] for branch in unweighted]
        return np.tensordot([branch.weight for branch in branches], kernels, axes=1)

    def _lower_frame_budget(self, full: Trial) -> Trial:
        """The trial of the fewest frames down to which every budget is as good as all frames."""
        classifier, winner = full.recipe.classifier, full
        assert isinstance(classifier, KdaConfig)
        candidates = [
            [b.copy_with(descriptor=b.descriptor.copy_with(frames=n)) for b in full.recipe.branches]
            for n in FRAME_BUDGETS
            if 2 * n <= self.typical_length
        ]
        usable = self.sample.add_descriptors(
            [b.descriptor for branches in candidates for b in branches]
        )
        for branches in candidates:
            if any(branch.descriptor not in usable for branch in branches):
                break
            (trial,) = self.validator.run_trials(
                branches, self._compute_kernel(branches), [classifier]
            )
            if sum(self.validator.compare_losses(trial, full)) > FRAME_BUDGET_MARGIN:
                break
            winner = trial
        return winner

    def _map_with_progress[Item, Outcome](
        self, function: Callable[[Item], Outcome], items: Sequence[Item], title: str
    ) -> list[Outcome]:
        steps = map_parallel(function, items, local=True)
        outcomes = self.sample.corpus.progress(steps, len(items), title)
        return [unwrap_outcome(outcome) for outcome in outcomes]
