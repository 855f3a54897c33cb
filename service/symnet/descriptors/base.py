"""The descriptor interface. A descriptor is one module with two subclasses, and a registry line."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from symnet.config import (
    LayerConfig,
    LogConfig,
    MappingConfig,
    NetworkConfig,
    Settings,
    WhiteningConfig,
)
from symnet.data.contents import Content, FrameSpec, InputSpec, Kind
from symnet.descriptors.features import Features, stack_features
from symnet.spd import Array

# (2D)²PCA loses accuracy on small matrices, and large ones cost too much without it.
MAX_UNMAPPED_WIDTH = 200
MAPPING = MappingConfig(size=48, maps=2)
SIGNATURE_FRAMES = 8

type State = Mapping[str, Array]
"""What a descriptor learned. Its keys are part of the model file; a scalar is a 0-d array."""


class DescriptorConfig(Settings):
    """A descriptor's recipe keys, and what the search must know before it is fitted."""

    name: str
    input_kinds: ClassVar[tuple[Kind, ...]]
    selection_penalty: ClassVar[float] = 0
    """The margin in log-loss by which it must win, for a weakness that left-out sets hide."""
    min_ridge: ClassVar[float] = 0
    """The weakest ridge that the search tries where this descriptor has the largest weight."""

    @property
    def cost_tier(self) -> int:
        """The search tries a higher tier only while left-out errors remain."""
        return 0

    @property
    def family(self) -> str:
        """Configs of one family are alternatives, and those of different families can be fused."""
        return self.name

    @property
    def yields_vector(self) -> bool:
        return False

    @property
    def ignores_mirroring(self) -> bool:
        """Whether a set and its mirror image have the same features."""
        return False

    @property
    def accepts_matrix(self) -> bool:
        """Whether it starts from the covariance that `numpy.cov` gives."""
        return False


@dataclass(frozen=True)
class Descriptor[Config: DescriptorConfig](ABC):
    """Turns a set into features. The model file holds its three fields, and nothing else.

    Descriptors with an equal `FrameSpec` share one decoding and one call of its `describe`, and an
    array object that is in several states is stored once.
    """

    config: Config
    input_spec: InputSpec
    state: State

    @classmethod
    def propose_configs(cls, input_spec: InputSpec, contents: Sequence[Content], /) -> list[Config]:
        """The configs that the default search tries. `contents` is empty for images."""
        return []

    @classmethod
    def fit(cls, config: Config, input_spec: InputSpec, contents: Sequence[Content], /) -> Self:
        return cls(config, input_spec, {})

    @property
    def frame_specs(self) -> tuple[FrameSpec, ...]:
        return ()

    @property
    def requires_variation(self) -> bool:
        """Whether features of zero trace mean that the set cannot be classified."""
        return True

    @property
    @abstractmethod
    def width(self) -> int:
        """The number of features in a row, or in the vector."""

    @abstractmethod
    def describe(self, content: Content) -> Features: ...

    def describe_stack(self, contents: Sequence[Content]) -> Features:
        """The features of several sets, along a leading axis."""
        return stack_features([self.describe(content) for content in contents])

    def compute_signature(self, content: Content) -> Array | None:
        """Unit rows (`SIGNATURE_FRAMES`, d) of single frames, on which novelty is measured."""
        return None

    def load_resources(self) -> None:  # noqa: B027
        """Called as a model is opened. Raise a `SymNetError` if the descriptor cannot run here."""

    def propose_networks(self) -> list[NetworkConfig]:
        """The networks that the search tries after this descriptor."""
        if self.config.yields_vector:
            return [NetworkConfig(layers=())]
        relative = [self.make_relative_network(value) for value in (1e-4, 1e-3)]
        if self.width > MAX_UNMAPPED_WIDTH and self.input_spec.kind == "images":
            return relative
        return [*relative, *(self.make_whitened_network(value) for value in (1e-4, 1e-6))]

    def make_relative_network(self, regularisation: float) -> NetworkConfig:
        """Its embeddings hardly depend on a set's length, so that short probes still match."""
        layers = (*self._mapping, LogConfig(relative=True))
        return NetworkConfig(regularisation=regularisation, unit_length=True, layers=layers)

    def make_whitened_network(self, regularisation: float) -> NetworkConfig:
        layers = (*self._mapping, WhiteningConfig(), LogConfig())
        return NetworkConfig(regularisation=regularisation, layers=layers)

    @property
    def _mapping(self) -> tuple[LayerConfig, ...]:
        return (MAPPING,) if self.width > MAX_UNMAPPED_WIDTH else ()


type AnyDescriptor = Descriptor[Any]


def collect_frame_specs(descriptors: Iterable[AnyDescriptor]) -> tuple[FrameSpec, ...]:
    return tuple(dict.fromkeys(spec for each in descriptors for spec in each.frame_specs))
