"""The plain covariance of a recording's channels."""

from collections.abc import Sequence
from typing import Literal, Self

import numpy as np

from symnet.config import NetworkConfig
from symnet.data.contents import Content, Frames, InputSpec, Matrix, TimeSeries
from symnet.descriptors.base import Descriptor
from symnet.descriptors.features import (
    Features,
    Scatter,
    compute_covariance,
    concatenate_features,
    iter_equal_stacks,
)
from symnet.descriptors.signal import projection
from symnet.descriptors.signal.base import SignalConfig, use_rbf_kernel
from symnet.spd import Array


class ChannelsConfig(SignalConfig):
    name: Literal["channels"] = "channels"
    input_kinds = ("tables", "audio", "matrices")

    @property
    def accepts_matrix(self) -> bool:
        return True


class ChannelsDescriptor(Descriptor[ChannelsConfig]):
    @classmethod
    def propose_configs(cls, spec: InputSpec, contents: Sequence[Content]) -> list[ChannelsConfig]:
        return [
            ChannelsConfig(standardise=standardise, components=projection.propose_components(spec))
            for standardise in projection.propose_standardization(contents)
        ]

    @classmethod
    def fit(cls, config: ChannelsConfig, spec: InputSpec, contents: Sequence[Content]) -> Self:
        state = projection.fit_projection(contents, config.components, config.standardise)
        if config.standardise and not state:
            deviations = projection.compute_channel_deviations(contents)
            state = {"units": projection.replace_zeros(deviations)}
        return cls(config, spec, state)

    @property
    def width(self) -> int:
        return projection.count_channels(self.input_spec, self.state)

    def describe(self, content: Content) -> Scatter:
        assert not isinstance(content, Frames)
        if isinstance(content, Matrix):
            return Scatter(self._transform_rows(self._transform_rows(content.values).mT))
        return compute_covariance(self._transform_rows(content.values))

    def describe_stack(self, contents: Sequence[Content]) -> Features:
        tables = [content.values for content in contents if isinstance(content, TimeSeries)]
        if len(tables) < len(contents):
            return super().describe_stack(contents)
        stacks = map(self._transform_rows, iter_equal_stacks(tables))
        return concatenate_features(list(map(compute_covariance, stacks)))

    def propose_networks(self) -> list[NetworkConfig]:
        scale_free = super().propose_networks()
        scaled = [n.copy_with(scaling="gallery") for n in scale_free if not n.unit_length]
        # A single channel has nothing but its scale.
        return list(map(use_rbf_kernel, scale_free + scaled if self.width > 1 else scaled[:1]))

    def _transform_rows(self, rows: Array) -> Array:
        if "axes" in self.state:
            return np.asarray(rows @ self.state["axes"])
        return rows / self.state["units"] if self.state else rows
