"""Mapping layers, WᵀXW, whose filters W are learned without labels."""

from collections.abc import Sequence

import numpy as np

from symnet.config import MappingConfig
from symnet.errors import RecipeError
from symnet.network.maps import Factored, Maps
from symnet.spd import Array, add_to_diagonal, compute_exp_map, compute_principal_axes

MAX_DEFAULT_SIZE = 64
PRIOR_SET_COUNT = 3


def fit_mapping(layer: MappingConfig, gallery: Sequence[Maps]) -> Array:
    """(2D)²PCA: the leading eigenvectors of Σ (Xᵢ − X̄)², one block a map (SymNet, eqs. 4–7).

    All incoming maps share the filters, and are all samples for learning them.
    """
    scatter = compute_deviation_scatter(gallery)
    width = scatter.shape[-1]
    size = layer.size or max(min(width // layer.maps, MAX_DEFAULT_SIZE), 1)
    if size * layer.maps > width:
        raise RecipeError(
            f"A mapping layer asks for {layer.maps} maps of size {size}, but its input is "
            f"only {width}×{width}. Use smaller sizes, or no preset."
        )
    _, filters = compute_principal_axes(scatter, size * layer.maps)
    # Rectifying and pooling depend on each eigenvector's sign, which LAPACK leaves undefined.
    peaks = np.take_along_axis(filters, abs(filters).argmax(axis=0)[None], axis=0)
    return np.ascontiguousarray(filters * np.sign(peaks))


def fit_whitening(gallery: Sequence[Maps]) -> Array:
    """W = G^(−1/2), with G the Log-Euclidean mean of the gallery."""
    total = gallery[0].compute_logs() + sum(maps.compute_logs() for maps in gallery[1:])
    return compute_exp_map(-total / len(gallery) / 2)


def fit_standardization(vectors: Array) -> Array:
    """Each feature's mean and deviation (2, d). With few sets, deviations shrink to their mean."""
    variances = vectors.var(axis=0)
    variances += PRIOR_SET_COUNT / len(vectors) * variances.mean() or 1
    return np.stack([vectors.mean(axis=0), np.sqrt(variances)])


def compute_deviation_scatter(gallery: Sequence[Maps]) -> Array:
    """Σ (Xᵢ − X̄)² = Σ Xᵢ² − (Σ Xᵢ)² / N over the N maps of all sets, as (d, d).

    Factored maps are joined into two long products: X² = Zᵀ(ZZᵀ + 2·shift)Z + shift².
    """
    total: Array = np.zeros_like(gallery[0].to_matrices())
    squares = np.zeros_like(total)
    for matrices in (maps.to_matrices() for maps in gallery if not isinstance(maps, Factored)):
        total += matrices
        squares += matrices @ matrices
    if factored := [maps for maps in gallery if isinstance(maps, Factored)]:
        rows = np.hstack([maps.rows for maps in factored])
        weighted = np.hstack(
            [add_to_diagonal(m.rows @ m.rows.mT, 2 * m.shift) @ m.rows for m in factored]
        )
        total += add_to_diagonal(rows.mT @ rows, sum(maps.shift for maps in factored))
        squares += add_to_diagonal(rows.mT @ weighted, sum(maps.shift**2 for maps in factored))
    mean = total.mean(axis=0) / len(gallery)
    scatter: Array = squares.sum(axis=0) - total.sum(axis=0) @ mean
    return scatter
