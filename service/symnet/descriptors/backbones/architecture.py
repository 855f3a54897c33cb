"""The architectures that run on ONNX Runtime, as recognised from a checkpoint's configuration."""

import re
from typing import Any, Literal, NamedTuple

from symnet.config import Count, Positive, Settings

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_DEVIATION = (0.229, 0.224, 0.225)
SUPPORTED_ARCHITECTURES = (
    "timm's MobileNetV4 (conv), ResNet, ViT, DeiT and DINOv2, and Transformers' ResNet, ViT and "
    "DINOv2"
)

type Json = dict[str, Any]
type Family = Literal["timm-mobilenetv4", "timm-resnet", "timm-vit", "resnet", "vit", "dinov2"]

_TIMM_PATTERNS: dict[Family, str] = {
    "timm-mobilenetv4": r"mobilenetv4_conv_(small|medium|large)(_\d+)?",
    "timm-resnet": r"resnet\d+|wide_resnet\d+_2",
    "timm-vit": r"(vit|deit)_(tiny|small|base|large)_patch\d+_(224|384|dinov2)",
}
# Transformers' settings that change the graph, with the only values that the builders implement.
_REQUIRED_SETTINGS: dict[Family, Json] = {
    "resnet": {
        "hidden_act": "relu",
        "downsample_in_first_stage": False,
        "downsample_in_bottleneck": False,
    },
    "vit": {"hidden_act": "gelu", "qkv_bias": True},
    "dinov2": {"hidden_act": "gelu", "qkv_bias": True, "use_swiglu_ffn": False},
}


class Normalization(NamedTuple):
    """The statistics that a network's RGB input, from 0 to 1, is standardised with."""

    mean: tuple[float, ...] = IMAGENET_MEAN
    deviation: tuple[float, ...] = IMAGENET_DEVIATION


class Architecture(Settings):
    """What the graph needs beside the tensors' names and shapes. Its keys are in the model file."""

    family: Family
    normalization: Normalization
    head_size: Count = 64
    epsilon: Positive = 1e-6


def is_timm_config(config: Json) -> bool:
    return "pretrained_cfg" in config


def parse_normalization(config: Json, preprocessor: Json) -> Normalization:
    if is_timm_config(config):
        mean, deviation = (config["pretrained_cfg"].get(key) for key in ("mean", "std"))
    elif preprocessor.get("do_normalize", True):
        mean, deviation = (preprocessor.get(key) for key in ("image_mean", "image_std"))
    else:
        mean, deviation = (0, 0, 0), (1, 1, 1)
    return Normalization(tuple(mean or IMAGENET_MEAN), tuple(deviation or IMAGENET_DEVIATION))


def detect_architecture(config: Json, normalization: Normalization) -> Architecture | None:
    """None for a network that no builder implements."""
    if is_timm_config(config):
        for family, pattern in _TIMM_PATTERNS.items():
            if re.fullmatch(pattern, config["architecture"]) and not config.get("model_args"):
                return Architecture(family=family, normalization=normalization)
        return None
    required = _REQUIRED_SETTINGS.get(family := config.get("model_type", ""))
    if not required or any(config.get(key, value) != value for key, value in required.items()):
        return None
    if family == "resnet":
        return Architecture(family=family, normalization=normalization)
    return Architecture(
        family=family,
        normalization=normalization,
        head_size=config["hidden_size"] // config["num_attention_heads"],
        epsilon=config["layer_norm_eps"],
    )
