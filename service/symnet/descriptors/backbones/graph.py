"""Building an ONNX graph from a checkpoint's tensors, one operator at a time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import onnx

from symnet.spd import Array

OPSET = 21
INPUT = "pixels"


@dataclass
class GraphBuilder:
    """Values are referred to by name. `used` collects the tensors that the graph has read."""

    tensors: Mapping[str, Array]
    side: int
    used: set[str] = field(default_factory=set)
    nodes: list[onnx.NodeProto] = field(default_factory=list)
    constants: list[onnx.TensorProto] = field(default_factory=list)

    def has_layer(self, layer: str) -> bool:
        return any(name.startswith(f"{layer}.") for name in self.tensors)

    def list_layers(self, prefix: str) -> list[str]:
        """The numbered children of a layer: `prefix.0`, `prefix.1` and so on."""
        layers: list[str] = []
        while self.has_layer(layer := f"{prefix}.{len(layers)}"):
            layers.append(layer)
        return layers

    def read_stored(self, name: str) -> Array:
        self.used.add(name)
        return self.tensors[name]

    def read_tensor(self, name: str) -> Array:
        return self.read_stored(name).astype(np.float32)

    def add_node(self, operator: str, *inputs: str | Array, **attributes: Any) -> str:
        """Append an operator, whose array inputs become constants, and return its output's name."""
        names = [each if isinstance(each, str) else self._add_constant(each) for each in inputs]
        output = f"value{len(self.nodes)}"
        self.nodes.append(onnx.helper.make_node(operator, names, [output], **attributes))
        return output

    def add_positions(self, planes: str) -> str:
        """(1, channels, height, width) to (1, positions, channels)."""
        flat = self.add_node("Reshape", planes, np.array([0, 0, -1]))
        return self.add_node("Transpose", flat, perm=[0, 2, 1])

    def add_mean(self, positions: str) -> str:
        """(1, positions, channels) to (1, channels)."""
        return self.add_node("ReduceMean", positions, np.array([1]), keepdims=0)

    def add_slice(self, value: str, axis: int, start: int, end: int) -> str:
        return self.add_node("Slice", value, *np.array([[start], [end], [axis]]))

    def serialize_model(self, outputs: Sequence[str]) -> bytes:
        """The graph from `INPUT`, one RGB frame (1, side, side, 3), to `outputs`."""
        helper, dtype = onnx.helper, onnx.TensorProto.FLOAT
        graph = helper.make_graph(
            self.nodes,
            "backbone",
            [helper.make_tensor_value_info(INPUT, dtype, [1, self.side, self.side, 3])],
            [helper.make_tensor_value_info(name, dtype, None) for name in outputs],
            self.constants,
        )
        opsets = [helper.make_opsetid("", OPSET), helper.make_opsetid("com.microsoft", 1)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=10)
        return bytes(model.SerializeToString())

    def _add_constant(self, values: Array) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(onnx.numpy_helper.from_array(values, name))
        return name
