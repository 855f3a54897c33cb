"""The last layer of a large pretrained network, DINOv2-small by default."""

from collections.abc import Sequence
from typing import Literal

from symnet.config import Count, NetworkConfig, Side, WhiteningConfig
from symnet.data.contents import Content, FrameSpec, InputSpec
from symnet.descriptors.backbones.outputs import Outputs
from symnet.descriptors.image.backbone import (
    PHOTO_SIDE,
    BackboneConfig,
    BackboneDescriptor,
    Fields,
    join_unit_vectors,
)
from symnet.descriptors.image.frames import get_frames, scale_to_unit_range
from symnet.spd import Array, normalize_length

THUMBNAIL_SIDE = 112
MAX_THUMBNAIL_RESOLUTION = 64
FRAME_BUDGET = 3


class PretrainedConfig(BackboneConfig):
    """`brightness` divides each frame by its own peak or, as format 1 did, by the set's."""

    name: Literal["pretrained"] = "pretrained"
    weights: str = "facebook/dinov2-small"
    side: Side = THUMBNAIL_SIDE
    frames: Count = 128
    pooling: Literal["moment", "mean", "patches"] = "moment"
    brightness: Literal["frame", "set"] = "frame"
    min_ridge = 0.3  # Left-out sets favour a weaker ridge, which is less accurate on new sets.

    @property
    def cost_tier(self) -> int:
        return 2

    @property
    def selection_penalty(self) -> float:  # type: ignore[override]
        """Patches also describe the background, which left-out sets often share with a class."""
        return 0.1 if self.pooling == "patches" else 0

    @property
    def yields_vector(self) -> bool:
        return self.pooling != "moment"


class PretrainedDescriptor(BackboneDescriptor[PretrainedConfig]):
    @classmethod
    def propose_configs(cls, spec: InputSpec, _: Sequence[Content]) -> list[PretrainedConfig]:
        """Resolution gains more than frames do, even where the frames are enlarged for it."""
        is_small = spec.length > 1 and spec.resolution <= MAX_THUMBNAIL_RESOLUTION
        side = THUMBNAIL_SIDE if is_small else PHOTO_SIDE
        config = PretrainedConfig(side=side, frames=FRAME_BUDGET)
        return [config.copy_with(pooling=pooling) for pooling in ("mean", "patches")]

    @staticmethod
    def select_fields(outputs: Outputs[Array]) -> Fields:
        pooled = normalize_length(outputs.pooled)
        patches = normalize_length(outputs.last.mean(axis=1))
        # The spread of the patches tells another kind of footage better than their mean does.
        deviations = outputs.late.std(axis=1), outputs.last.std(axis=1)
        signature = join_unit_vectors([*deviations, patches], (4, 4, 1))
        return {"moment": pooled, "mean": pooled, "patches": patches, "signature": signature}

    def propose_networks(self) -> list[NetworkConfig]:
        if self.config.yields_vector:
            return [NetworkConfig(layers=(WhiteningConfig(),), unit_length=True)]
        return super().propose_networks()

    @property
    def frame_specs(self) -> tuple[FrameSpec, ...]:
        if self.config.brightness == "set":
            return (FrameSpec(self.config.side, color=True),)
        return super().frame_specs

    def get_records(self, content: Content) -> Array:
        if self.config.brightness == "set":
            frames = get_frames(content, self.frame_specs[0], self.config.frames)
            return self.encoder.encode_scaled(scale_to_unit_range(frames))
        return super().get_records(content)
