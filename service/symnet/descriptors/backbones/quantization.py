"""A backbone's tensors in the compact form that the model file stores."""

from collections.abc import Mapping

import numpy as np

from symnet.spd import Array

SCALE_SUFFIX = "_scale"
# Without VNNI, x86 adds pairs of 8-bit products in 16 bits, which saturates past this weight.
MAX_INTEGER = 63


def quantize_tensors(tensors: Mapping[str, Array]) -> dict[str, Array]:
    """Matrices as int8 with a scale for each row, kernels as float16, and vectors as they are."""
    quantized = {}
    for name, tensor in tensors.items():
        if tensor.ndim == 2:
            scales = np.maximum(abs(tensor).max(axis=1) / MAX_INTEGER, np.finfo(np.float32).tiny)
            quantized[name] = np.rint(tensor / scales[:, None]).astype(np.int8)
            quantized[name + SCALE_SUFFIX] = scales
        else:
            quantized[name] = tensor.astype(np.float16) if tensor.ndim > 2 else tensor
    return quantized
