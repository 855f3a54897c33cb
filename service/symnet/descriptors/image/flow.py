"""One row a pixel and a pair of successive frames: where, when and which way the image moves."""

from collections.abc import Sequence
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from symnet.config import NetworkConfig
from symnet.data.contents import Content, FrameSpec, InputSpec
from symnet.descriptors.base import Descriptor
from symnet.descriptors.features import Scatter
from symnet.descriptors.image.filters import make_gaussian_filters
from symnet.descriptors.image.frames import ImageConfig, get_frames, scale_to_unit_range
from symnet.spd import Array

SIDE = 48
SCALES = (0.8, 1.6, 3.2)
HARMONICS = 2
COORDINATES = 3 + HARMONICS
FEATURES_PER_SCALE = 8
FEATURES = COORDINATES + FEATURES_PER_SCALE * len(SCALES)
FLOW_GAIN = 3
# As a share of the mean squared gradient. It keeps the flow of flat regions near zero.
DAMPING = 0.1
MIN_CHANGE = 1e-6
MIN_SET_LENGTH = 4

# A mirror negates x, and the horizontal flow at each scale.
_MIRROR_SIGNS = np.ones(FEATURES)
_MIRROR_SIGNS[[1, *range(COORDINATES + 1, FEATURES, FEATURES_PER_SCALE)]] = -1


class FlowConfig(ImageConfig):
    """`mirror` also counts the clip's mirror image, so that left and right are the same."""

    name: Literal["flow"] = "flow"
    frames: Annotated[int, Field(ge=2, le=256)] = 24
    mirror: bool = False
    tunes_frames = False
    selection_penalty = 0.02  # It fails where the training frames are in order only by accident.

    @property
    def cost_tier(self) -> int:
        return 1

    @property
    def ignores_mirroring(self) -> bool:
        return self.mirror


class FlowDescriptor(Descriptor[FlowConfig]):
    width = FEATURES

    @classmethod
    def propose_configs(cls, spec: InputSpec, _: Sequence[Content]) -> list[FlowConfig]:
        return [FlowConfig(), FlowConfig(mirror=True)] if spec.length >= MIN_SET_LENGTH else []

    @property
    def frame_specs(self) -> tuple[FrameSpec, ...]:
        return (FrameSpec(SIDE, frame_count=self.config.frames),)

    def describe(self, content: Content) -> Scatter:
        moment = compute_flow_moment(scale_to_unit_range(get_frames(content, self.frame_specs[0])))
        if self.config.mirror:
            moment *= (1 + np.outer(_MIRROR_SIGNS, _MIRROR_SIGNS)) / 2
        return Scatter(moment)

    def propose_networks(self) -> list[NetworkConfig]:
        return [self.make_whitened_network(1e-4)]


def compute_flow_moment(frames: Array) -> Array:
    """The second moment of the features of grey frames (n, side, side), weighted by |∂I/∂t|.

    It is zero where nothing moves.
    """
    images, changes = (frames[1:] + frames[:-1]) / 2, frames[1:] - frames[:-1]
    blur = make_gaussian_filters(SIDE, SCALES[0])[0]
    weights = abs(blur @ changes @ blur.T)
    if weights.max(initial=0) < MIN_CHANGE:
        return np.zeros((FEATURES, FEATURES))
    weights /= weights.sum()
    features = np.empty((FEATURES, *images.shape), np.float32)
    _write_coordinates(weights, features[:COORDINATES])
    for scale, out in zip(SCALES, np.split(features[COORDINATES:], len(SCALES)), strict=True):
        _write_motion(images, changes, weights, scale, out)
    features *= np.sqrt(weights)
    rows = features.reshape(FEATURES, -1)
    return np.asarray(rows @ rows.T, float)


def _write_coordinates(weights: Array, out: Array) -> None:
    """1; x and y from the centre of the motion, over its radius; cos πkt for t from 0 to 1."""
    line = np.linspace(-1, 1, SIDE, dtype=np.float32)
    columns, rows = weights.sum(axis=(0, 1)), weights.sum(axis=(0, 2))
    x, y = line - columns @ line, line - rows @ line
    radius = np.sqrt(columns @ x**2 + rows @ y**2)
    out[0], out[1], out[2] = 1, x / radius, y[:, None] / radius
    times = (np.arange(len(weights)) + 0.5) / len(weights)
    out[3:] = np.cos(np.pi * np.outer(range(1, HARMONICS + 1), times))[..., None, None]


def _write_motion(images: Array, changes: Array, weights: Array, scale: float, out: Array) -> None:
    """∂I/∂t and the normal flow u, v; then the roots of their magnitudes and of the gradient's."""
    blur, derivative, _ = make_gaussian_filters(SIDE, scale)
    dt, dx, dy = blur @ changes @ blur.T, blur @ images @ derivative.T, derivative @ images @ blur.T
    temporal, spatial = dt * dt, dx * dx + dy * dy
    energy = temporal + spatial
    speed = dt * -FLOW_GAIN / (energy + DAMPING * energy.mean())
    out[0] = dt / (np.sqrt(np.vdot(weights, temporal)) + MIN_CHANGE)
    out[1], out[2] = speed * dx, speed * dy
    out[3:6] = out[:3]
    gradient_rms = np.sqrt(np.vdot(weights, spatial)) + MIN_CHANGE
    out[6], out[7] = dx / gradient_rms, dy / gradient_rms
    np.sqrt(abs(out[3:]), out=out[3:])
