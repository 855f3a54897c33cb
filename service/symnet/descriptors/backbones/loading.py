"""From the name of a network to a descriptor's state, and from that state to a backbone.

The state holds a built-in architecture's weights. For any other network, and in a model of format
1, it holds a fingerprint of weights that stay outside the model file.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file

from symnet.descriptors.backbones.architecture import (
    SUPPORTED_ARCHITECTURES,
    Architecture,
    Json,
    Normalization,
    detect_architecture,
    is_timm_config,
    parse_normalization,
)
from symnet.descriptors.backbones.checkpoint import find_file, read_json
from symnet.descriptors.backbones.pytorch import TorchBackbone
from symnet.descriptors.backbones.quantization import quantize_tensors
from symnet.descriptors.backbones.runtime import OnnxBackbone
from symnet.descriptors.base import State
from symnet.errors import RecipeError
from symnet.messages import format_name
from symnet.spd import Array, normalize_length

MIN_FINGERPRINT_SIMILARITY = 0.999
TENSOR_PREFIX = "weights."
ANY_SIDE = 224

type Backbone = OnnxBackbone | TorchBackbone


def create_backbone_state(weights: str, side: int) -> State:
    with _explain_errors(weights):
        normalization = _read_normalization(weights)
        if checkpoint := _find_checkpoint(weights, normalization):
            architecture, path = checkpoint
            return _embed_weights(architecture, path, path.stat().st_mtime_ns)
    fingerprint = compute_fingerprint(TorchBackbone(weights, side, normalization))
    return {"fingerprint": fingerprint, "normalization": np.array(normalization)}


def open_backbone(weights: str, side: int, state: State) -> Backbone:
    with _explain_errors(weights):
        if "fingerprint" not in state:
            architecture = Architecture.model_validate_json(state["architecture"].tobytes())
            names = (name for name in state if name.startswith(TENSOR_PREFIX))
            tensors = {name.removeprefix(TENSOR_PREFIX): state[name] for name in names}
            return OnnxBackbone.from_tensors(architecture, side, tensors)
        normalization = Normalization(*map(tuple, state["normalization"].tolist()))
        backbone = load_exact_backbone(weights, side, normalization)
    actual, expected = compute_fingerprint(backbone), state["fingerprint"]
    if actual.shape != expected.shape or actual @ expected < MIN_FINGERPRINT_SIMILARITY:
        raise RecipeError(
            f"The weights at {format_name(weights)} are not those that the model was trained with. "
            "Restore them, or train again."
        )
    return backbone


def load_exact_backbone(
    weights: str, side: int, normalization: Normalization | None = None
) -> Backbone:
    """The network in float32, by default with its own normalization."""
    normalization = normalization or _read_normalization(weights)
    if checkpoint := _find_checkpoint(weights, normalization):
        return OnnxBackbone.from_tensors(checkpoint[0], side, _read_tensors(*checkpoint))
    return TorchBackbone(weights, side, normalization)


def compute_fingerprint(backbone: Backbone) -> Array:
    """The pooled output for a fixed image, at unit length."""
    side = backbone.side
    image = np.arange(side * side * 3, dtype=np.float32).reshape(side, side, 3) % 97 / 97
    return normalize_length(backbone.run(image).pooled)


def _read_config(weights: str) -> Json:
    if (config := read_json(weights, "config.json")) is None:
        raise ValueError("it has no config.json")
    return config


def _read_normalization(weights: str) -> Normalization:
    config = _read_config(weights)
    preprocessor = {} if is_timm_config(config) else read_json(weights, "preprocessor_config.json")
    return parse_normalization(config, preprocessor or {})


def _find_checkpoint(
    weights: str, normalization: Normalization
) -> tuple[Architecture, Path] | None:
    """The architecture and the tensor file of a built-in network."""
    architecture = detect_architecture(_read_config(weights), normalization)
    if architecture is None:
        return None
    if (path := find_file(weights, "model.safetensors")) is None:
        raise ValueError("it has no model.safetensors")
    return architecture, path


def _read_tensors(architecture: Architecture, path: Path) -> dict[str, Array]:
    """The tensors that the graph uses, which leaves out any classification head."""
    from symnet.descriptors.backbones.builders import build_graph

    # Transformers puts the network under its model type when a head is saved with it.
    prefix = f"{architecture.family}."
    tensors = {
        name.removeprefix(prefix): tensor.astype(np.float32, copy=False)
        for name, tensor in load_file(path).items()
    }
    graph, _ = build_graph(architecture, ANY_SIDE, tensors)
    return {name: tensors[name] for name in sorted(graph.used)}


@lru_cache(maxsize=2)
def _embed_weights(architecture: Architecture, path: Path, modified_ns: int) -> State:
    """Cached, so that a model's branches hold the same arrays, which its file stores once."""
    tensors = quantize_tensors(_read_tensors(architecture, path))
    state = {TENSOR_PREFIX + name: tensor for name, tensor in tensors.items()}
    return state | {
        "architecture": np.frombuffer(architecture.model_dump_json().encode(), np.uint8)
    }


@contextmanager
def _explain_errors(weights: str) -> Iterator[None]:
    try:
        yield
    except RecipeError:
        raise
    except (OSError, ValueError, TypeError, LookupError, SafetensorError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else str(error).splitlines()[0]
        raise RecipeError(
            f"{format_name(weights)} is not a vision model in safetensors format: {cause}. The "
            f"built-in architectures are {SUPPORTED_ARCHITECTURES}."
        ) from None
