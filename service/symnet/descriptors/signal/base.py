"""What the signal descriptors share: the projection of wide inputs, and stacks of equal length."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar, Self

import numpy as np
from pydantic import Field

from symnet.config import Count, NetworkConfig
from symnet.data.contents import Content, InputSpec, Kind, TimeSeries
from symnet.descriptors.base import Descriptor, DescriptorConfig, State
from symnet.descriptors.features import Features, concatenate_features, iter_equal_stacks
from symnet.descriptors.signal import projection
from symnet.spd import Array

RBF_WIDTH = 2.0
# For descriptors that fail at another sampling rate, which a table need not state.
RATE_PENALTY = 0.005


class SignalConfig(DescriptorConfig):
    """`standardise` brings the channels to one scale, for sensors in different units.

    `components` replaces the channels by that many principal components.
    """

    standardise: bool = False
    components: Count | None = Field(default=None, exclude_if=lambda count: count is None)
    input_kinds: ClassVar[tuple[Kind, ...]] = ("tables", "audio")


class SignalDescriptor[Config: SignalConfig](Descriptor[Config]):
    """Subclasses see signals (..., channels, steps), so that one call describes a whole stack."""

    @classmethod
    @abstractmethod
    def propose_variants(cls, spec: InputSpec, channel_count: int, step_count: int) -> list[Config]:
        """The configs that suit signals of this typical shape, after any projection."""

    @classmethod
    def fit_state(cls, config: Config, spec: InputSpec, signals: Sequence[Array]) -> State:
        return {}

    @abstractmethod
    def describe_signals(self, signals: Array) -> Features: ...

    @classmethod
    def propose_configs(cls, spec: InputSpec, contents: Sequence[Content]) -> list[Config]:
        components = projection.propose_components(spec)
        step_count = int(np.median([len(_get_table(content)) for content in contents]))
        return [
            variant.copy_with(standardise=standardise, components=components)
            for standardise in projection.propose_standardization(contents)
            for variant in cls.propose_variants(spec, components or spec.width, step_count)
        ]

    @classmethod
    def fit(cls, config: Config, spec: InputSpec, contents: Sequence[Content]) -> Self:
        state = projection.fit_projection(contents, config.components, config.standardise)
        signals = [_project_tables(_get_table(content), state) for content in contents]
        # The projection has standardised the channels. Repeating it would amplify weak components.
        remaining = config.copy_with(standardise=False) if state else config
        return cls(config, spec, {**state, **cls.fit_state(remaining, spec, signals)})

    @property
    def channel_count(self) -> int:
        return projection.count_channels(self.input_spec, self.state)

    @property
    def requires_variation(self) -> bool:
        return self.input_spec.kind != "audio"

    def describe(self, content: Content) -> Features:
        return self.describe_signals(_project_tables(_get_table(content), self.state))

    def describe_stack(self, contents: Sequence[Content]) -> Features:
        stacks = iter_equal_stacks(map(_get_table, contents))
        return concatenate_features(
            [self.describe_signals(_project_tables(stack, self.state)) for stack in stacks]
        )


def use_rbf_kernel(network: NetworkConfig) -> NetworkConfig:
    """Classes of signals have several modes (subjects, styles), which a linear kernel averages."""
    return network.copy_with(kernel="rbf", width=RBF_WIDTH)


def _get_table(content: Content) -> Array:
    assert isinstance(content, TimeSeries)
    return content.values


def _project_tables(tables: Array, state: State) -> Array:
    """Tables (..., steps, channels) as signals (..., channels, steps)."""
    if "axes" in state:
        return np.asarray(state["axes"].T @ tables.mT)
    return np.ascontiguousarray(tables.mT)
