"""Any other vision model of Transformers. The only module that imports PyTorch."""

import threading
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from symnet.descriptors.backbones.architecture import SUPPORTED_ARCHITECTURES, Normalization
from symnet.descriptors.backbones.outputs import Outputs
from symnet.errors import RecipeError
from symnet.messages import format_name
from symnet.spd import Array

_load_lock = threading.Lock()


@dataclass(frozen=True)
class TorchBackbone:
    """Only its pooled output is known, which also stands for each feature map."""

    weights: str
    side: int
    normalization: Normalization

    def run(self, frame: Array) -> Outputs[Array]:
        standardized = (frame - self.normalization.mean) / self.normalization.deviation
        try:
            import torch

            with _load_lock:
                network = _load_network(self.weights)
            pixels = torch.from_numpy(standardized.astype(np.float32)).permute(2, 0, 1)
            with torch.inference_mode():
                pooled = network(pixel_values=pixels[None]).pooler_output.flatten().numpy()
        except ImportError:
            raise RecipeError(
                f"{format_name(self.weights)} is none of the built-in architectures: "
                f"{SUPPORTED_ARCHITECTURES}. For another, install SymNet with its `pretrained` "
                "extra."
            ) from None
        except (OSError, ValueError, TypeError, AttributeError, RuntimeError) as error:
            raise RecipeError(
                f"{format_name(self.weights)} is none of the built-in architectures "
                f"({SUPPORTED_ARCHITECTURES}), and Transformers cannot run it as a vision model on "
                f"{self.side}×{self.side} pixels: {str(error).splitlines()[0]}"
            ) from None
        row = pooled[None]
        return Outputs(row, row, row, row, pooled)


@cache
def _load_network(weights: str) -> Any:
    import torch
    from transformers import AutoModel

    network, report = AutoModel.from_pretrained(
        weights,
        use_safetensors=True,
        trust_remote_code=False,
        dtype=torch.float32,
        output_loading_info=True,
    )
    missing = sorted(report["missing_keys"])
    if any(not name.startswith("pooler.") for name in missing):
        raise ValueError(f"the checkpoint has no tensor {missing[0]}")
    if missing:
        # Transformers would leave this pooler random. Its input, the class token, replaces it.
        network.pooler.forward = lambda tokens: tokens[:, 0]
    return network.eval()
