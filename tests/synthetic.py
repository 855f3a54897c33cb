"""Small seeded data sets whose classes differ in a known way."""

import numpy as np


def make_recordings(classes=3, each=6, channels=5, seed=0, steps=(40, 80)):
    """Noise through a mixing matrix that is the class's own, whatever the seed."""
    random = np.random.default_rng(seed)
    mixings = np.random.default_rng(99).normal(size=(classes, channels, channels))
    labels = np.repeat(np.arange(classes), each)
    sets = [random.normal(size=(random.integers(*steps), channels)) @ mixings[c] for c in labels]
    return sets, np.array([f"c{label}" for label in labels])


def make_matrices(**options):
    sets, labels = make_recordings(**options)
    return np.stack([np.cov(table.T) for table in sets]), labels


def make_blobs(color, seed, frames=8, side=32):
    """Discs of one colour at random positions on grey."""
    random = np.random.default_rng(seed)
    y, x = np.mgrid[:side, :side]
    centers = random.uniform(side / 4, 3 * side / 4, (frames, 2, 1, 1))
    inside = np.hypot(x - centers[:, 0], y - centers[:, 1]) < side / 5
    return np.where(inside[..., None], color, 60).astype(np.uint8)
