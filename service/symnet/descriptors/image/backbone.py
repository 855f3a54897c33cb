"""What `cnn` and `pretrained` share: one forward pass a frame, kept as one record a frame."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Self

import numpy as np

from symnet.config import Side
from symnet.data.contents import Content, FrameSpec, InputSpec
from symnet.descriptors.backbones.loading import Backbone, create_backbone_state, open_backbone
from symnet.descriptors.backbones.outputs import Outputs
from symnet.descriptors.base import Descriptor
from symnet.descriptors.features import Features, Scatter, Vector, split_chunks
from symnet.descriptors.image.frames import (
    ImageConfig,
    get_frames,
    scale_to_unit_range,
    select_signature_frames,
)
from symnet.spd import Array, normalize_length

PHOTO_SIDE = 224
BATCH_SIZE = 4

type Fields = dict[str, Array]


class BackboneConfig(ImageConfig):
    """`weights` is a hub name or a directory. `pooling` says how the outputs become features."""

    weights: str
    side: Side
    pooling: str
    tunes_frames = False

    @property
    def family(self) -> str:
        return f"{self.name}-{self.pooling}"


@dataclass(frozen=True)
class FrameEncoder:
    """Frames to a structured array, with the fields of `select_fields`."""

    backbone: Backbone
    select_fields: Callable[[Outputs[Array]], Fields]

    def __call__(self, frames: Array) -> Array:
        return self.encode_scaled(scale_to_unit_range(frames, per_frame=True))

    def encode_scaled(self, frames: Array) -> Array:
        return np.concatenate(list(map(self._encode_batch, split_chunks(frames, BATCH_SIZE))))

    def _encode_batch(self, frames: Array) -> Array:
        """A pass evicts the processor's cache, so what follows it is shared by several frames."""
        outputs = zip(*map(self.backbone.run, frames), strict=True)
        fields = self.select_fields(Outputs(*map(np.array, outputs)))
        records = np.empty(len(frames), [(k, np.float32, v.shape[1:]) for k, v in fields.items()])
        for name, values in fields.items():
            records[name] = values
        return records


class BackboneDescriptor[Config: BackboneConfig](Descriptor[Config]):
    """Its poolings have an equal `FrameSpec`, and so share the forward pass."""

    @classmethod
    def fit(cls, config: Config, spec: InputSpec, _: Sequence[Content]) -> Self:
        descriptor = cls(config, spec, create_backbone_state(config.weights, config.side))
        descriptor.load_resources()
        return descriptor

    @staticmethod
    @abstractmethod
    def select_fields(outputs: Outputs[Array]) -> Fields:
        """What is kept of a stack of frames: their `signature`, and a field for each pooling."""

    @cached_property
    def encoder(self) -> FrameEncoder:
        backbone = open_backbone(self.config.weights, self.config.side, self.state)
        return FrameEncoder(backbone, self.select_fields)

    @property
    def frame_specs(self) -> tuple[FrameSpec, ...]:
        config = self.config
        # Few frames go one at a time, so that they spread over the threads.
        batch_size = BATCH_SIZE if (config.frames or 0) >= 2 * BATCH_SIZE else 1
        spec = FrameSpec(
            config.side,
            color=True,
            describe=self.encoder,
            frame_count=config.frames,
            batch_size=batch_size,
        )
        return (spec,)

    @cached_property
    def width(self) -> int:
        return int(_encode_blank_frame(self.encoder)[self.config.pooling].shape[-1])

    def load_resources(self) -> None:
        _ = self.width

    def describe(self, content: Content) -> Features:
        """The unit-length mean of the frames' vectors or the second moment of their rows."""
        values = self.get_records(content)[self.config.pooling]
        if self.config.yields_vector:
            return Vector(normalize_length(values.mean(axis=0)))
        return Scatter.from_chunks(split_chunks(values.reshape(-1, values.shape[-1])))

    def compute_signature(self, content: Content) -> Array:
        return select_signature_frames(self.get_records(content)["signature"])

    def get_records(self, content: Content) -> Array:
        return get_frames(content, self.frame_specs[0])


def join_unit_vectors(vectors: Sequence[Array], weights: Sequence[float]) -> Array:
    """Unit vectors (..., k), in which each part's length is proportional to its weight."""
    parts = [w * normalize_length(vector) for vector, w in zip(vectors, weights, strict=True)]
    return normalize_length(np.concatenate(parts, axis=-1))


@lru_cache(maxsize=2)
def _encode_blank_frame(encoder: FrameEncoder) -> Array:
    side = encoder.backbone.side
    return encoder(np.zeros((1, side, side, 3), np.float32))
