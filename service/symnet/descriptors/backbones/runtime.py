"""A backbone that runs on ONNX Runtime, from a graph that is built out of its tensors."""

import hashlib
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING, Self

import numpy as np

from symnet.descriptors.backbones.architecture import Architecture
from symnet.descriptors.backbones.outputs import Outputs
from symnet.errors import RecipeError
from symnet.spd import Array

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

MAX_CACHED_SESSIONS = 16

_session_lock = threading.Lock()


@dataclass(frozen=True)
class OnnxBackbone:
    """Backbones with the same tensors are equal, and share one session in each process."""

    architecture: Architecture
    side: int
    digest: bytes
    tensors: Mapping[str, Array] = field(compare=False, repr=False)

    @classmethod
    def from_tensors(
        cls, architecture: Architecture, side: int, tensors: Mapping[str, Array]
    ) -> Self:
        digest = hashlib.sha256()
        for name in sorted(tensors):
            digest.update(np.ascontiguousarray(tensors[name]).data)
        return cls(architecture, side, digest.digest(), tensors)

    def run(self, frame: Array) -> Outputs[Array]:
        """The outputs for an RGB frame (side, side, 3) from 0 to 1, on the calling thread.

        A batch would be no faster, and its quantization would depend on the other frames.
        """
        with _session_lock:
            session = _create_session(self)
        inputs = {session.get_inputs()[0].name: frame[None]}
        return Outputs(*(output[0] for output in session.run(None, inputs)))


@lru_cache(MAX_CACHED_SESSIONS)
def _create_session(backbone: OnnxBackbone) -> InferenceSession:
    import onnxruntime

    from symnet.descriptors.backbones.builders import build_graph

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    try:
        graph, outputs = build_graph(backbone.architecture, backbone.side, backbone.tensors)
        model = graph.serialize_model(outputs)
        return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors have no narrower base class.
        raise RecipeError(
            f"The weights do not form a {backbone.architecture.family} network for frames of "
            f"{backbone.side}×{backbone.side} pixels: {error}"
        ) from None
