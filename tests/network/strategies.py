"""Random SPD matrices, from well to badly conditioned and in any unit."""

import numpy as np
from hypothesis import strategies as st

seeds = st.integers(0, 2**32 - 1)


def make_spd_stack(random, count, size, rows=None):
    factors = random.normal(size=(count, rows or 2 * size, size)) * random.uniform(0.2, 3, size)
    return factors.mT @ factors + 1e-3 * np.eye(size)


@st.composite
def draw_stacks(draw, least=1):
    random = np.random.default_rng(draw(seeds))
    count, size, rows = (draw(st.integers(*ends)) for ends in ((least, 8), (2, 9), (1, 20)))
    return make_spd_stack(random, count, size, rows) * 10.0 ** draw(st.integers(-12, 6))
