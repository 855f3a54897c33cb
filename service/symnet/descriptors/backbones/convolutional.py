"""The graphs of MobileNetV4 and ResNet. Widths, depths and kernel sizes come from the tensors."""

import numpy as np

from symnet.descriptors.backbones.graph import GraphBuilder
from symnet.descriptors.backbones.outputs import Outputs

BATCH_NORM_EPSILON = 1e-5
RESNET_STAGES = 4

type Convolution = tuple[str, str]
"""The names of a convolution and of the batch normalization that follows it."""


def build_mobilenet_v4(graph: GraphBuilder, pixels: str) -> Outputs[str]:
    """timm's `mobilenetv4_conv_*`. Every stage but the last halves the resolution."""
    value = _add_convolution(graph, pixels, ("conv_stem", "bn1"), stride=2)
    stages = graph.list_layers("blocks")
    outputs: list[list[str]] = [[] for _ in stages]
    for stage, stage_outputs in zip(stages, outputs, strict=True):
        for index, block in enumerate(graph.list_layers(stage)):
            stride = 2 if index == 0 and stage != stages[-1] else 1
            value = _add_mobilenet_block(graph, value, block, stride)
            stage_outputs.append(value)
    return _add_outputs(graph, outputs)


def build_timm_resnet(graph: GraphBuilder, pixels: str) -> Outputs[str]:
    value = _add_resnet_stem(graph, pixels, ("conv1", "bn1"))
    outputs: list[list[str]] = [[] for _ in range(RESNET_STAGES)]
    for stage, stage_outputs in enumerate(outputs):
        for index, block in enumerate(graph.list_layers(f"layer{stage + 1}")):
            path = [(f"{block}.conv{number}", f"{block}.bn{number}") for number in (1, 2, 3)]
            shortcut = (f"{block}.downsample.0", f"{block}.downsample.1")
            value = _add_resnet_block(graph, value, path, shortcut, stage > 0 and index == 0)
            stage_outputs.append(value)
    return _add_outputs(graph, outputs)


def build_transformers_resnet(graph: GraphBuilder, pixels: str) -> Outputs[str]:
    def name_convolution(layer: str) -> Convolution:
        return f"{layer}.convolution", f"{layer}.normalization"

    value = _add_resnet_stem(graph, pixels, name_convolution("embedder.embedder"))
    outputs: list[list[str]] = [[] for _ in range(RESNET_STAGES)]
    for stage, stage_outputs in enumerate(outputs):
        for index, block in enumerate(graph.list_layers(f"encoder.stages.{stage}.layers")):
            path = [name_convolution(layer) for layer in graph.list_layers(f"{block}.layer")]
            shortcut = name_convolution(f"{block}.shortcut")
            value = _add_resnet_block(graph, value, path, shortcut, stage > 0 and index == 0)
            stage_outputs.append(value)
    return _add_outputs(graph, outputs)


def _add_mobilenet_block(graph: GraphBuilder, value: str, block: str, stride: int) -> str:
    """A plain convolution, a fused inverted bottleneck, or a universal inverted bottleneck."""
    if graph.has_layer(f"{block}.conv"):
        return _add_convolution(graph, value, (f"{block}.conv", f"{block}.bn1"), stride)
    if graph.has_layer(f"{block}.conv_exp"):
        output = _add_convolution(graph, value, (f"{block}.conv_exp", f"{block}.bn1"), stride)
        output = _add_convolution(graph, output, (f"{block}.conv_pwl", f"{block}.bn2"), relu=False)
    else:
        output = value
        for part in ("dw_start", "pw_exp", "dw_mid", "pw_proj"):
            if graph.has_layer(layer := f"{block}.{part}"):
                output = _add_convolution(
                    graph,
                    output,
                    (f"{layer}.conv", f"{layer}.bn"),
                    stride=stride if part == "dw_mid" else 1,
                    relu=part in ("pw_exp", "dw_mid"),
                    depthwise=part.startswith("dw"),
                )
    return graph.add_node("Add", output, value) if stride == 1 else output


def _add_resnet_stem(graph: GraphBuilder, pixels: str, convolution: Convolution) -> str:
    value = _add_convolution(graph, pixels, convolution, stride=2)
    return graph.add_node("MaxPool", value, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)


def _add_resnet_block(
    graph: GraphBuilder,
    value: str,
    path: list[Convolution],
    shortcut: Convolution,
    downsample: bool,
) -> str:
    """A basic block (two convolutions) or a bottleneck (three). The next to last has the stride."""
    path = [convolution for convolution in path if graph.has_layer(convolution[0])]
    output, stride = value, 2 if downsample else 1
    for convolution in path:
        own_stride = stride if convolution == path[-2] else 1
        output = _add_convolution(graph, output, convolution, own_stride, convolution != path[-1])
    if graph.has_layer(shortcut[0]):
        value = _add_convolution(graph, value, shortcut, stride, relu=False)
    return graph.add_node("Relu", graph.add_node("Add", output, value))


def _add_convolution(
    graph: GraphBuilder,
    value: str,
    convolution: Convolution,
    stride: int = 1,
    relu: bool = True,
    depthwise: bool = False,
) -> str:
    """One operator, with the batch normalization folded into its weights and bias."""
    layer, norm = convolution
    weights = graph.read_tensor(f"{layer}.weight")
    gain, bias, mean, variance = (
        graph.read_tensor(f"{norm}.{name}")
        for name in ("weight", "bias", "running_mean", "running_var")
    )
    gain = gain / np.sqrt(variance + BATCH_NORM_EPSILON)
    value = graph.add_node(
        "Conv",
        value,
        weights * gain[:, None, None, None],
        bias - mean * gain,
        strides=[stride] * 2,
        pads=[weights.shape[-1] // 2] * 4,
        group=len(weights) if depthwise else 1,
    )
    return graph.add_node("Relu", value) if relu else value


def _add_outputs(graph: GraphBuilder, outputs: list[list[str]]) -> Outputs[str]:
    """From each stage's block outputs: the end of stride 8, and early blocks of 16 and 32."""
    stride_8, stride_16, stride_32 = outputs[1:4]
    blocks = stride_8[-1], stride_16[:3][-1], stride_32[:2][-1], outputs[-1][-1]
    early, middle, late, last = map(graph.add_positions, blocks)
    return Outputs(early, middle, late, last, graph.add_mean(last))
