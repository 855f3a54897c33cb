"""Neighbourhood-preserving sparse coding and dictionary learning. Vectors and atoms are rows."""

import numpy as np

from symnet.classifiers.kernels import compute_squared_distances
from symnet.spd import Array, add_to_diagonal, normalize_length

CHECK_INTERVAL = 10


def compute_sparse_codes(
    vectors: Array,
    atoms: Array,
    sparsity: float,
    coupling: Array | None = None,
    start: Array | None = None,
    steps: int = 200,
    tolerance: float = 1e-6,
) -> Array:
    """The codes A that minimise ‖Z − AD‖² + sparsity · ‖A‖₁ + tr(Aᵀ · coupling · A).

    Accelerated proximal gradient. Each vector's code is its own unless `coupling` joins them.
    """
    gram, correlations = atoms @ atoms.T, vectors @ atoms.T
    # The largest absolute row sum bounds the largest eigenvalue, and so gives a safe step.
    lipschitz = sum(abs(m).sum(axis=1).max() for m in (gram, coupling) if m is not None) or 1
    threshold = sparsity / 2 / lipschitz
    codes = extrapolated = np.zeros_like(correlations) if start is None else start
    for step in range(steps):
        gradient = extrapolated @ gram - correlations
        if coupling is not None:
            gradient += coupling @ extrapolated
        moved = extrapolated - gradient / lipschitz
        previous, codes = codes, moved - np.minimum(np.maximum(moved, -threshold), threshold)
        if step % CHECK_INTERVAL == 0 and abs(codes - extrapolated).max() * lipschitz <= tolerance:
            break
        extrapolated = codes + step / (step + 3) * (codes - previous)
    return codes


def compute_laplacian(vectors: Array, targets: Array, within: int, between: int) -> Array:
    """The Laplacian of same-class neighbours less that of other-class ones, shifted to be PSD."""
    distances = compute_squared_distances(vectors, vectors)
    np.fill_diagonal(distances, np.inf)
    same = targets[:, None] == targets
    weights = _link_neighbors(np.where(same, distances, np.inf), within)
    weights -= _link_neighbors(np.where(same, np.inf, distances), between)
    laplacian = np.diag(weights.sum(axis=1)) - weights
    return add_to_diagonal(laplacian, -np.linalg.eigvalsh(laplacian)[0])


def update_atoms(vectors: Array, codes: Array, atoms: Array) -> Array:
    """Replace each atom in turn by the unit vector that makes ‖Z − AD‖² least."""
    atoms = atoms.copy()
    overlaps, correlations = codes.T @ codes, codes.T @ vectors
    for atom in np.flatnonzero(overlaps.diagonal()):
        others = overlaps[atom] @ atoms - overlaps[atom, atom] * atoms[atom]
        atoms[atom] = normalize_length(correlations[atom] - others)
    return atoms


def _link_neighbors(distances: Array, count: int) -> Array:
    """1 where either of two sets is among the other's `count` nearest."""
    near = (distances.argsort(axis=1).argsort(axis=1) < count) & np.isfinite(distances)
    return np.asarray(near | near.T, dtype=float)
