"""What an expert builds from a pretrained network: its mean output, and logistic regression.

The networks run in float32, on graphs that the tests check against timm and Transformers.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from symnet.data.contents import FrameSpec
from symnet.descriptors.backbones.loading import load_exact_backbone
from symnet.descriptors.image.cnn import CnnConfig
from symnet.descriptors.image.pretrained import PretrainedConfig
from symnet.io import Entry, Source, infer_input_spec, read_set
from symnet.io.sources import make_array_source
from symnet.parallel import map_parallel
from symnet.spd import Array

IMAGE_PEERS = {
    "MobileNetV4": CnnConfig(side=128, frames=8),
    "DINOv2-small": PretrainedConfig(side=224, frames=3),
}


def compute_mean_features(title: str, sets: Sequence[Any]) -> Array:
    """One row for each set of frames or video file. It uses no label, so it serves all splits."""
    config = IMAGE_PEERS[title]
    backbone = load_exact_backbone(config.weights, config.side)
    spec = FrameSpec(config.side, color=True, frame_count=config.frames)
    sources = [item if isinstance(item, Source) else make_array_source(item) for item in sets]
    input_spec, _ = infer_input_spec([Entry(str(i), "", None, s) for i, s in enumerate(sources)])

    def compute_mean(source: Source) -> Array:
        frames = read_set(source, input_spec, [spec]).views[spec] / 255
        return np.mean([backbone.run(frame).pooled for frame in frames], axis=0)

    return np.stack(list(map_parallel(compute_mean, sources)))


def make_linear_probe() -> BaseEstimator:
    return make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
