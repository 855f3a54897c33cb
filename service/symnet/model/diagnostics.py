"""Detecting a probe whose matrix is in another unit, or has an unusual spectrum."""

from math import log

import numpy as np

from symnet.descriptors.features import Scatter
from symnet.errors import UnusableInputError
from symnet.spd import Array, add_to_diagonal

WARNING_SCALE_RATIO = 4
ERROR_SCALE_RATIO = 1000
MIN_FLATNESS_MARGIN = 0.5


def compute_spectral_flatness(scatter: Scatter, regularisation: float) -> Array:
    """Mean log eigenvalue minus log mean eigenvalue. It is near 0 for the identity."""
    values, trace = scatter.values, scatter.trace[..., None, None]
    size, width = values.shape[-2:]
    # FFᵀ has the non-zero eigenvalues of FᵀF.
    gram = values @ values.mT if scatter.factored else values
    shift = regularisation * width
    shifted = add_to_diagonal(gram * (width / (trace + (trace == 0))), shift)
    return np.asarray(
        np.linalg.slogdet(shifted).logabsdet / width + (1 - size / width) * log(shift)
    )


def check_scale(trace: float, lowest: float, highest: float) -> list[str]:
    """Warnings for a branch that depends on scale. A probe in another unit is refused."""
    ratio = max(trace / highest, lowest / trace) if trace > 0 and highest > 0 else 0
    if ratio <= WARNING_SCALE_RATIO:
        return []
    cause = (
        f"The scale of this input (trace {trace:.3g}) is far from that of the training sets "
        f"({lowest:.3g} to {highest:.3g}). Send it in the unit that they used."
    )
    if ratio >= ERROR_SCALE_RATIO:
        raise UnusableInputError(cause)
    return [cause]


def check_flatness(flatness: float, lowest: float, highest: float) -> list[str]:
    margin = max(MIN_FLATNESS_MARGIN, (highest - lowest) / 4)
    if flatness > highest + margin:
        return [
            "The eigenvalues are far more even than those of the training sets. The matrix may "
            "be shrunk or noisier, or come from a much longer recording."
        ]
    if flatness < lowest - margin:
        return [
            "The eigenvalues are far more spread than those of the training sets. The recording "
            "may be too short, or have a dead or dominant channel."
        ]
    return []
