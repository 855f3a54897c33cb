"""The graph of each architecture, with the normalization of its input in front."""

from collections.abc import Mapping

import numpy as np

from symnet.descriptors.backbones import convolutional, transformer
from symnet.descriptors.backbones.architecture import Architecture
from symnet.descriptors.backbones.graph import INPUT, GraphBuilder
from symnet.descriptors.backbones.outputs import Outputs
from symnet.spd import Array

CONVOLUTIONAL_BUILDERS = {
    "timm-mobilenetv4": convolutional.build_mobilenet_v4,
    "timm-resnet": convolutional.build_timm_resnet,
    "resnet": convolutional.build_transformers_resnet,
}
TRANSFORMER_NAMES = {
    "timm-vit": transformer.TIMM_NAMES,
    "vit": transformer.VIT_NAMES,
    "dinov2": transformer.DINOV2_NAMES,
}


def build_graph(
    architecture: Architecture, side: int, tensors: Mapping[str, Array]
) -> tuple[GraphBuilder, Outputs[str]]:
    graph = GraphBuilder(tensors, side)
    mean, deviation = np.array(architecture.normalization, np.float32)
    # Broadcasting is fast over whole planes, and slow over the three values of each pixel.
    planes = graph.add_node("Transpose", INPUT, perm=[0, 3, 1, 2])
    centered = graph.add_node("Sub", planes, mean[:, None, None])
    pixels = graph.add_node("Mul", centered, 1 / deviation[:, None, None])
    if build := CONVOLUTIONAL_BUILDERS.get(architecture.family):
        return graph, build(graph, pixels)
    names = TRANSFORMER_NAMES[architecture.family]
    builder = transformer.TransformerBuilder(
        graph, names, architecture.head_size, architecture.epsilon
    )
    return graph, builder.build(pixels)
