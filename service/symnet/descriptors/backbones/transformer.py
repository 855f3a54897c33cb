"""The graph of a vision transformer: ViT, DeiT and DINOv2, as timm or Transformers names them."""

import math
from dataclasses import dataclass, replace

import numpy as np

from symnet.descriptors.backbones.graph import GraphBuilder
from symnet.descriptors.backbones.outputs import Outputs
from symnet.descriptors.backbones.quantization import SCALE_SUFFIX
from symnet.spd import Array


@dataclass(frozen=True)
class LayerNames:
    """Where a checkpoint keeps each part. Those from `norms` on are relative to a block."""

    class_token: str
    positions: str
    patches: str
    blocks: str
    final_norm: str
    norms: tuple[str, str]
    query_key_value: tuple[str, ...]
    projection: str
    mlp: tuple[str, str]
    layer_scales: tuple[str, str]


TIMM_NAMES = LayerNames(
    class_token="cls_token",
    positions="pos_embed",
    patches="patch_embed.proj",
    blocks="blocks",
    final_norm="norm",
    norms=("norm1", "norm2"),
    query_key_value=("attn.qkv",),
    projection="attn.proj",
    mlp=("mlp.fc1", "mlp.fc2"),
    layer_scales=("ls1.gamma", "ls2.gamma"),
)
DINOV2_NAMES = LayerNames(
    class_token="embeddings.cls_token",
    positions="embeddings.position_embeddings",
    patches="embeddings.patch_embeddings.projection",
    blocks="encoder.layer",
    final_norm="layernorm",
    norms=("norm1", "norm2"),
    query_key_value=tuple(f"attention.attention.{part}" for part in ("query", "key", "value")),
    projection="attention.output.dense",
    mlp=("mlp.fc1", "mlp.fc2"),
    layer_scales=("layer_scale1.lambda1", "layer_scale2.lambda1"),
)
VIT_NAMES = replace(
    DINOV2_NAMES,
    norms=("layernorm_before", "layernorm_after"),
    mlp=("intermediate.dense", "output.dense"),
)


@dataclass(frozen=True)
class TransformerBuilder:
    graph: GraphBuilder
    names: LayerNames
    head_size: int
    epsilon: float

    def build(self, pixels: str) -> Outputs[str]:
        graph, states = self.graph, [self._add_tokens(pixels)]
        for block in graph.list_layers(self.names.blocks):
            states.append(self._add_block(states[-1], block))
        depth = len(states) - 1
        normalized = [
            self._add_norm(states[depth * quarter // 4], self.names.final_norm)
            for quarter in (1, 2, 3, 4)
        ]
        early, middle, late, last = (graph.add_slice(each, 1, 1, 2**31) for each in normalized)
        class_token = graph.add_mean(graph.add_slice(normalized[-1], 1, 0, 1))
        return Outputs(early, middle, late, last, class_token)

    def _add_tokens(self, pixels: str) -> str:
        """The class token and the patches, plus position embeddings resampled to their grid."""
        graph, names = self.graph, self.names
        weights, bias = self._read_layer(names.patches)
        width, patch_side = len(weights), weights.shape[-1]
        positions = graph.read_tensor(names.positions)
        trained_side, side = math.isqrt(positions.shape[1] - 1), graph.side // patch_side
        grid = positions[:, 1:].mT.reshape(1, width, trained_side, trained_side)
        size = np.array([1, width, side, side])
        resampled = graph.add_node("Resize", grid, "", "", size, mode="cubic")
        patches = graph.add_node("Conv", pixels, weights, bias, strides=[patch_side] * 2)
        tokens = graph.add_positions(graph.add_node("Add", patches, resampled))
        class_token = graph.read_tensor(names.class_token) + positions[:, :1]
        return graph.add_node("Concat", class_token, tokens, axis=1)

    def _add_block(self, tokens: str, block: str) -> str:
        graph, names = self.graph, self.names
        attention_norm, mlp_norm = (f"{block}.{name}" for name in names.norms)
        attention_scale, mlp_scale = (f"{block}.{name}" for name in names.layer_scales)
        width = len(graph.read_stored(f"{attention_norm}.weight"))

        packed = self._add_linear(
            self._add_norm(tokens, attention_norm), [f"{block}.{n}" for n in names.query_key_value]
        )
        parts = (graph.add_slice(packed, 2, i * width, (i + 1) * width) for i in range(3))
        attended = graph.add_node(
            "MultiHeadAttention", *parts, domain="com.microsoft", num_heads=width // self.head_size
        )
        update = self._add_linear(attended, [f"{block}.{names.projection}"], attention_scale)
        tokens = graph.add_node("Add", tokens, update)

        hidden = self._add_linear(self._add_norm(tokens, mlp_norm), [f"{block}.{names.mlp[0]}"])
        hidden = graph.add_node("Gelu", hidden)
        update = self._add_linear(hidden, [f"{block}.{names.mlp[1]}"], mlp_scale)
        return graph.add_node("Add", tokens, update)

    def _add_norm(self, tokens: str, layer: str) -> str:
        gain, bias = self._read_layer(layer)
        return self.graph.add_node("LayerNormalization", tokens, gain, bias, epsilon=self.epsilon)

    def _add_linear(self, tokens: str, layers: list[str], layer_scale: str = "") -> str:
        """Several layers on one input as one product, with any layer scale folded in."""
        graph = self.graph

        def join_tensors(suffix: str) -> Array:
            return np.concatenate([graph.read_stored(layer + suffix) for layer in layers])

        gain = graph.read_tensor(layer_scale) if layer_scale in graph.tensors else np.float32(1)
        weights = join_tensors(".weight").T
        if weights.dtype == np.int8:
            scales = join_tensors(f".weight{SCALE_SUFFIX}") * gain
            product = self._add_integer_product(tokens, weights, scales)
        else:
            product = graph.add_node("MatMul", tokens, weights * gain)
        return graph.add_node("Add", product, join_tensors(".bias") * gain)

    def _add_integer_product(self, tokens: str, weights: Array, scales: Array) -> str:
        """Each token is divided by its own peak first: a few are far larger than the rest."""
        graph = self.graph
        peaks = graph.add_node("ReduceMax", graph.add_node("Abs", tokens), np.array([-1]))
        peaks = graph.add_node("Max", peaks, np.array(1e-12, np.float32))
        scaled = graph.add_node("Div", tokens, peaks)
        product = graph.add_node(
            "DynamicQuantizeMatMul", scaled, weights, scales, domain="com.microsoft"
        )
        return graph.add_node("Mul", product, peaks)

    def _read_layer(self, layer: str) -> tuple[Array, Array]:
        return self.graph.read_tensor(f"{layer}.weight"), self.graph.read_tensor(f"{layer}.bias")
