"""The four pooling layers, each of which halves a map's size (SymNet, section III-C)."""

from collections.abc import Sequence

import numpy as np

from symnet.config import PoolingMethod
from symnet.network.maps import Maps, Tangent
from symnet.network.rectifying import rectify_eigenvalues
from symnet.spd import Array, compute_principal_axes

# Maxima of blocks need not be positive definite. This fraction of the trace restores that.
MANIFOLD_MAX_FLOOR = 1e-3
MAX_ITERATIONS = 50


def pool_blocks(method: PoolingMethod, maps: Maps) -> Maps:
    """2×2 maxima of the matrices (SMaP), or maxima or means of their logarithms (TMaP, TMeP)."""
    if method == "manifold-max":
        pooled = _split_corners(maps.to_matrices()).max(axis=0)
        return rectify_eigenvalues(pooled, MANIFOLD_MAX_FLOOR, relative=True)
    corners = _split_corners(maps.compute_logs())
    return Tangent(corners.mean(axis=0) if method == "tangent-mean" else corners.max(axis=0))


def fit_mean_projection(gallery: Sequence[Maps]) -> Array:
    """SMeP: the M for which MᵀXM keeps most variance about the Fréchet mean (eqs. 12–17)."""
    logs = np.concatenate([maps.compute_logs() for maps in gallery])
    deviations = logs - logs.mean(axis=0)
    half = (logs.shape[-1] + 1) // 2
    _, start = compute_principal_axes((deviations @ deviations).sum(axis=0), half)
    return maximize_variance(deviations, start)


def compute_variance(deviations: Array, projection: Array) -> float:
    """Σ ‖MᵀΘM‖² over deviations Θ (n, d, d): the usual stand-in for eq. 16."""
    return float(np.square(projection.T @ deviations @ projection).sum())


def compute_variance_gradient(deviations: Array, projection: Array) -> Array:
    """4 Σ ΘMMᵀΘM (eq. 17)."""
    half = deviations @ projection
    gradient: Array = 4 * (half @ (projection.T @ half)).sum(axis=0)
    return gradient


def maximize_variance(deviations: Array, start: Array) -> Array:
    """Raise `compute_variance` by conjugate gradient on the Grassmannian."""
    import pymanopt  # Only training needs it.

    scale = compute_variance(deviations, start)
    if scale == 0 or start.shape[0] == start.shape[1]:
        return np.ascontiguousarray(start)
    manifold = pymanopt.manifolds.Grassmann(*start.shape)
    on_manifold = pymanopt.function.numpy(manifold)
    problem = pymanopt.Problem(
        manifold,
        on_manifold(lambda m: -compute_variance(deviations, m) / scale),
        euclidean_gradient=on_manifold(lambda m: -compute_variance_gradient(deviations, m) / scale),
    )
    optimizer = pymanopt.optimizers.ConjugateGradient(max_iterations=MAX_ITERATIONS, verbosity=0)
    return np.ascontiguousarray(optimizer.run(problem, initial_point=start).point)


def _split_corners(matrices: Array) -> Array:
    """The four corners (4, ..., d/2, d/2) of each 2×2 block. An odd size repeats its last row."""
    size = matrices.shape[-1]
    halves = [np.minimum(np.arange(0, size, 2) + offset, size - 1) for offset in (0, 1)]
    return np.stack(
        [matrices[..., rows[:, None], columns] for rows in halves for columns in halves]
    )
