"""The feature maps of a small convolutional network, pooled in three ways from one pass."""

import math
from collections.abc import Sequence
from functools import cache
from typing import Literal, get_args

import numpy as np

from symnet.config import Count, NetworkConfig, Side
from symnet.data.contents import Content, InputSpec
from symnet.descriptors.backbones.outputs import Outputs
from symnet.descriptors.image.backbone import (
    PHOTO_SIDE,
    BackboneConfig,
    BackboneDescriptor,
    Fields,
    join_unit_vectors,
)
from symnet.spd import Array, normalize_length

SIDE = 128
SMALL_BUDGET, LARGE_BUDGET = 8, 32

Pooling = Literal["moment", "layout", "mean"]


class CnnConfig(BackboneConfig):
    name: Literal["cnn"] = "cnn"
    weights: str = "timm/mobilenetv4_conv_small.e2400_r224_in1k"
    side: Side = SIDE
    frames: Count = SMALL_BUDGET
    pooling: Pooling = "moment"

    @property
    def cost_tier(self) -> int:
        return 1 if self.frames <= SMALL_BUDGET else 2

    @property
    def selection_penalty(self) -> float:  # type: ignore[override]
        """At an equal left-out loss, the mean is less accurate than the moment on new sets."""
        return 0.1 if self.pooling == "mean" else 0

    @property
    def yields_vector(self) -> bool:
        return self.pooling != "moment"


class CnnDescriptor(BackboneDescriptor[CnnConfig]):
    @classmethod
    def propose_configs(cls, spec: InputSpec, _: Sequence[Content]) -> list[CnnConfig]:
        """The large budget is for sets of unrelated images, where each frame adds evidence."""
        side = PHOTO_SIDE if spec.length == 1 and spec.resolution >= SIDE else SIDE
        is_long = spec.length >= 2 * SMALL_BUDGET
        budgets = (SMALL_BUDGET, LARGE_BUDGET) if is_long else (SMALL_BUDGET,)
        return [
            CnnConfig(side=side, frames=frames, pooling=pooling)
            for frames in budgets
            for pooling in get_args(Pooling)
        ]

    @staticmethod
    def select_fields(outputs: Outputs[Array]) -> Fields:
        ones = np.ones_like(outputs.late[..., :1])
        layout = outputs.middle * _make_center_weights(outputs.middle.shape[1])
        # Early layers tell another kind of footage, and late layers another subject.
        means = [each.mean(axis=1) for each in (outputs.early, outputs.middle, outputs.late)]
        return {
            "signature": join_unit_vectors([*means, outputs.pooled], (1, 1, 1, 1)),
            "moment": np.concatenate([outputs.late, ones], axis=-1),
            "layout": normalize_length(layout.reshape(len(layout), -1)),
            "mean": normalize_length(outputs.pooled),
        }

    def propose_networks(self) -> list[NetworkConfig]:
        if self.config.yields_vector:
            return super().propose_networks()
        return [self.make_whitened_network(1e-3).copy_with(unit_length=True)]


@cache
def _make_center_weights(position_count: int) -> Array:
    """A Gaussian window (positions, 1): a subject that keeps its position is in the centre."""
    line = np.exp(-(np.linspace(-1, 1, math.isqrt(position_count), dtype=np.float32) ** 2))
    return np.outer(line, line).reshape(-1, 1)
