"""The channels' scales and principal axes, as the training sets show them."""

from collections.abc import Sequence

import numpy as np

from symnet.data.contents import Content, Frames, InputSpec, Matrix
from symnet.descriptors.base import MAX_UNMAPPED_WIDTH, State
from symnet.spd import Array

# Channels whose deviations differ by more than this factor are probably in different units.
MIXED_UNITS_RATIO = 30
# Three features a component, as in `motion`, still fit in an unmapped matrix.
MAX_COMPONENTS = 64
MAX_SAMPLED_ROWS = 2048


def compute_channel_deviations(contents: Sequence[Content]) -> Array:
    """Each channel's standard deviation within a set, as a root mean square over the sets."""
    variances = [
        abs(content.values.diagonal()) if isinstance(content, Matrix) else content.values.var(0)
        for content in contents
        if not isinstance(content, Frames)
    ]
    return np.asarray(np.sqrt(np.mean(variances, axis=0)))


def replace_zeros(deviations: Array) -> Array:
    """Channels that are constant up to rounding are given the largest deviation."""
    largest = deviations.max() or 1
    return np.where(deviations > 1e-14 * largest, deviations, largest)


def propose_standardization(contents: Sequence[Content]) -> tuple[bool, ...]:
    """The values of `standardise` that the search tries."""
    deviations = compute_channel_deviations(contents)
    mixed = (deviations > 0) & (deviations * MIXED_UNITS_RATIO < deviations.max())
    return (True, False) if mixed.any() else (False,)


def propose_components(spec: InputSpec) -> int | None:
    """A bound on the width, past which the cost of training grows linearly with the channels."""
    max_width = MAX_UNMAPPED_WIDTH if spec.kind == "matrices" else MAX_COMPONENTS
    return MAX_COMPONENTS if spec.width > max_width else None


def fit_projection(contents: Sequence[Content], components: int | None, standardise: bool) -> State:
    """The state `axes` (channels, components), or no state without `components`."""
    if components is None:
        return {}
    from sklearn.utils.extmath import randomized_svd

    units = replace_zeros(compute_channel_deviations(contents)) if standardise else np.ones(1)
    sets = [content.values for content in contents if not isinstance(content, Frames)]
    if isinstance(contents[0], Matrix):
        rows = sum(matrix / (matrix.trace() or 1) for matrix in sets) / units[:, None]
    else:
        stride = -(-sum(map(len, sets)) // MAX_SAMPLED_ROWS)
        rows = np.concatenate([table[::stride] for table in sets])
        rows -= rows.mean(axis=0)
    rows /= units
    rows /= abs(rows).max() or 1
    *_, axes = randomized_svd(rows, components, n_iter=3, random_state=0)
    return {"axes": axes.T / units[:, None]}


def count_channels(spec: InputSpec, state: State) -> int:
    return int(state["axes"].shape[1]) if "axes" in state else spec.width
