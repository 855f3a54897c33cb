"""One row a pixel: its distance from the centre, and Gaussian derivatives at three scales."""

from collections.abc import Sequence
from functools import cache
from typing import Literal

import numpy as np

from symnet.config import Count, Side
from symnet.data.contents import Content, FrameSpec, InputSpec
from symnet.descriptors.base import Descriptor
from symnet.descriptors.features import Scatter, split_chunks
from symnet.descriptors.image.filters import make_gaussian_filters
from symnet.descriptors.image.frames import ImageConfig, get_frames, scale_to_unit_range
from symnet.spd import Array

SCALES = (0.7, 1.4, 2.8)
RINGS = 5
FEATURES = 1 + RINGS + 7 * len(SCALES)
FRAME_SIDE, PATCH_SIDE = 48, 32
MAX_PATCHES = 256
PATCHES_IN_CACHE = 4


class TextureConfig(ImageConfig):
    name: Literal["texture"] = "texture"
    side: Side = FRAME_SIDE
    zoom: Count = 1

    @property
    def ignores_mirroring(self) -> bool:
        return True


class TextureDescriptor(Descriptor[TextureConfig]):
    width = FEATURES

    @classmethod
    def propose_configs(cls, spec: InputSpec, _: Sequence[Content]) -> list[TextureConfig]:
        """The whole frame and, where that loses much detail, patches at half and full detail."""
        whole = TextureConfig(side=min(max(spec.resolution, 16), FRAME_SIDE))
        zooms = (spec.resolution // (2 * PATCH_SIDE), spec.resolution // PATCH_SIDE)
        return [whole, *(TextureConfig(side=PATCH_SIDE, zoom=zoom) for zoom in zooms if zoom >= 3)]

    @property
    def frame_specs(self) -> tuple[FrameSpec, ...]:
        config = self.config
        return (FrameSpec(config.side, zoom=config.zoom, frame_count=config.frames),)

    def describe(self, content: Content) -> Scatter:
        patches = get_frames(content, self.frame_specs[0], MAX_PATCHES)
        products, sums = np.zeros((FEATURES, FEATURES)), np.zeros(FEATURES)
        for chunk in split_chunks(patches, PATCHES_IN_CACHE):
            features = compute_pixel_features(scale_to_unit_range(chunk)).reshape(FEATURES, -1)
            products += features @ features.T
            sums += features.sum(axis=1)
        mean = sums / patches.size
        return Scatter(products / patches.size - np.outer(mean, mean))


def compute_pixel_features(patches: Array) -> Array:
    """Features (27, n, side, side) of grey patches (n, side, side)."""
    side = patches.shape[-1]
    rings, out_x, out_y = _make_geometry(side)
    gray = patches - patches.mean(axis=(1, 2), keepdims=True)
    # A flat patch has only rounding noise, which must not be stretched into texture.
    gray /= np.maximum(gray.std(axis=(1, 2), keepdims=True), 1e-4)
    features = np.empty((FEATURES, *gray.shape), np.float32)
    features[0], features[1 : 1 + RINGS] = gray, rings[:, None]
    for scale, out in zip(SCALES, np.split(features[1 + RINGS :], len(SCALES)), strict=True):
        blur, first, second = make_gaussian_filters(side, scale)
        smooth, slope, curvature = gray @ blur.T, gray @ first.T, gray @ second.T
        x, y = blur @ slope, first @ smooth
        xx, yy, xy = blur @ curvature, second @ smooth, first @ slope
        out[0] = blur @ smooth
        out[1] = np.sqrt(x * x + y * y)
        out[2] = xx + yy
        out[3] = np.abs(out[2])
        out[4] = np.sqrt((xx - yy) ** 2 + 4 * xy * xy)
        out[5] = x * out_x + y * out_y
        out[6] = np.abs(x * out_y - y * out_x)
        # Magnitudes have long tails, which would dominate the covariance. Roots shorten them.
        for magnitude in (out[1], out[3], out[4], out[6]):
            np.sqrt(magnitude, out=magnitude)
    return features


@cache
def _make_geometry(side: int) -> tuple[Array, Array, Array]:
    """Gaussian rings about the centre, and the two parts of the outward direction."""
    line = np.linspace(-1, 1, side, dtype=np.float32)
    x, y = np.meshgrid(line, line)
    radius = np.hypot(x, y)
    rings = np.exp(-((radius * (RINGS - 1) - np.arange(RINGS)[:, None, None]) ** 2))
    radius[radius == 0] = 1
    return rings.astype(np.float32), x / radius, y / radius
