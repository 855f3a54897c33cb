"""The papers' descriptor: one row a frame, its 20×20 grey pixels."""

from collections.abc import Sequence
from typing import Literal

from symnet.data.contents import PLAIN_SIDE, Content, FrameSpec, InputSpec, Matrix
from symnet.descriptors.base import Descriptor
from symnet.descriptors.features import Scatter, compute_covariance, split_chunks
from symnet.descriptors.image.frames import ImageConfig, get_frames
from symnet.spd import normalize_length

FULL_SCALE = 255


class PixelsConfig(ImageConfig):
    """`centre` subtracts the set's mean frame, or gives each frame zero mean and unit length."""

    name: Literal["pixels"] = "pixels"
    centre: Literal["set", "frame"] = "set"

    @property
    def accepts_matrix(self) -> bool:
        return self.centre == "set"


class PixelsDescriptor(Descriptor[PixelsConfig]):
    width = PLAIN_SIDE**2

    @classmethod
    def propose_configs(cls, _: InputSpec, __: Sequence[Content]) -> list[PixelsConfig]:
        return [PixelsConfig(), PixelsConfig(centre="frame")]

    @property
    def frame_specs(self) -> tuple[FrameSpec, ...]:
        return (FrameSpec(PLAIN_SIDE, frame_count=self.config.frames),)

    def describe(self, content: Content) -> Scatter:
        if isinstance(content, Matrix):
            # Pixels of 0–1 cannot have a variance above ½, and those of 0–255 nearly always do.
            values = content.values
            return Scatter(values * FULL_SCALE**2 if values.diagonal().max() <= 0.5 else values)
        rows = get_frames(content, self.frame_specs[0]).reshape(-1, self.width)
        if self.config.centre == "set":
            return compute_covariance(rows)
        return Scatter.from_chunks(
            normalize_length(chunk - chunk.mean(axis=1, keepdims=True, dtype=float))
            for chunk in split_chunks(rows)
        )
