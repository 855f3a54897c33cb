"""The rectifying layer and its two functions (SymNet, eqs. 9–11)."""

import numpy as np

from symnet.network.maps import Spectral
from symnet.spd import Array


def rectify_entries(matrices: Array, eta: float) -> Array:
    """Off-diagonal entries in (−η, 0] become −η. The diagonal is positive, so it is kept."""
    return np.where((matrices > -eta) & (matrices <= 0), -eta, matrices)


def rectify_eigenvalues(matrices: Array, epsilon: float, relative: bool) -> Spectral:
    """U max(εI, Σ) Uᵀ. With `relative`, ε is a fraction of each matrix's trace."""
    values, vectors = np.linalg.eigh(matrices)
    floor = epsilon * values.sum(axis=-1, keepdims=True) if relative else epsilon
    return Spectral(np.maximum(values, floor), vectors)
