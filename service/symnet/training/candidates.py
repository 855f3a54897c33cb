"""The descriptors and networks that the options allow. Where data cannot choose, the first wins."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from symnet.data.contents import Content, InputSpec
from symnet.descriptors.base import AnyDescriptor, DescriptorConfig
from symnet.descriptors.registry import fit_descriptor, get_config_types, propose_configs
from symnet.presets import build_paper_recipe
from symnet.recipe import BranchRecipe, Recipe
from symnet.training.options import TrainingOptions


@dataclass(frozen=True)
class Candidates:
    """Descriptors learn their units from `contents`, which is empty for images."""

    options: TrainingOptions
    input_spec: InputSpec
    contents: Sequence[Content]
    _descriptors: dict[DescriptorConfig, AnyDescriptor] = field(default_factory=dict)

    @cached_property
    def fixed_recipe(self) -> Recipe | None:
        """The recipe, unless the search is to choose it."""
        if (method := self.options.method) == "auto":
            return self.options.recipe
        config = self._make_config(self.options.descriptor_name or self._proposed_plain[0].name)
        width = self.fit_descriptors([config])[config].width
        return build_paper_recipe(method, self.options.preset, config, width)

    @cached_property
    def tiers(self) -> list[list[DescriptorConfig]]:
        """The descriptors for sets, by ascending cost of describing one."""
        if self.fixed_recipe:
            return [[branch.descriptor for branch in self.fixed_recipe.branches]]
        configs = self._proposed
        if name := self.options.descriptor_name:
            variants = [c.copy_with(**self._weights) for c in configs if c.name == name]
            configs = variants or [self._make_config(name)]
        costs = sorted({config.cost_tier for config in configs})
        return [[config for config in configs if config.cost_tier == cost] for cost in costs]

    @cached_property
    def plain_configs(self) -> list[DescriptorConfig]:
        """The descriptors for a plain covariance matrix."""
        return [config for config in self.tiers[0] if config.accepts_matrix] or self._proposed_plain

    def fit_descriptors(
        self, configs: Iterable[DescriptorConfig]
    ) -> dict[DescriptorConfig, AnyDescriptor]:
        configs = list(configs)
        for config in configs:
            if config not in self._descriptors:
                self._descriptors[config] = fit_descriptor(config, self.input_spec, self.contents)
        return {config: self._descriptors[config] for config in configs}

    def propose_branches(self, configs: Iterable[DescriptorConfig]) -> list[BranchRecipe]:
        return [
            BranchRecipe(descriptor=config, **dict(network))
            for config, descriptor in self.fit_descriptors(configs).items()
            for network in descriptor.propose_networks()
        ]

    @cached_property
    def _proposed(self) -> list[DescriptorConfig]:
        return propose_configs(self.input_spec, self.contents)

    @property
    def _proposed_plain(self) -> list[DescriptorConfig]:
        return [config for config in self._proposed if config.accepts_matrix]

    @property
    def _weights(self) -> dict[str, str]:
        return {"weights": self.options.weights} if self.options.weights else {}

    def _make_config(self, name: str) -> DescriptorConfig:
        return get_config_types()[name].model_validate(self._weights)
