"""A synthetic accelerometer recording with a label column, for `symnet demo`."""

from pathlib import Path

import numpy as np

from symnet.spd import Array

RATE = 50
NOISE = 0.02
TRANSITION_ROWS = 75
ACTIVITIES = {
    # The direction of gravity, the stride frequency in Hz, and each axis's amplitude in g.
    "resting": ((0.1, 0.2, 1.0), 0.3, (0.01, 0.01, 0.02)),
    "walking": ((1.0, 0.1, 0.2), 1.8, (0.3, 0.15, 0.1)),
    "running": ((1.0, 0.2, 0.1), 2.8, (0.9, 0.3, 0.5)),
    "cycling": ((0.7, 0.1, 0.7), 1.2, (0.1, 0.4, 0.2)),
}


def simulate_activities(seed: int, repeats: int) -> tuple[Array, list[str]]:
    """Rows (n, 3) in which each activity occurs `repeats` times, and each row's label.

    An activity lasts 10 to 20 seconds. It fades in over `TRANSITION_ROWS`, whose label is empty.
    """
    rng = np.random.default_rng(seed)
    order = [str(label) for _ in range(repeats) for label in rng.permutation(list(ACTIVITIES))]
    parts, labels = [np.array([ACTIVITIES[order[0]][0]])], []
    for label in order:
        gravity, frequency, amplitudes = ACTIVITIES[label]
        row_count = int(rng.integers(10 * RATE, 20 * RATE))
        cycles = np.cumsum(rng.normal(rng.uniform(0.9, 1.1), 0.3, row_count)) * frequency / RATE
        angles = 2 * np.pi * cycles[:, None] + np.arange(3)
        motion = (np.sin(angles) + 0.4 * np.sin(2 * angles)) * amplitudes
        rows = motion * rng.uniform(0.8, 1.2) + rng.normal(gravity, 0.03)
        fade = np.minimum(np.arange(row_count) / TRANSITION_ROWS, 1)[:, None]
        parts.append(fade * rows + (1 - fade) * parts[-1][-1])
        labels += [""] * TRANSITION_ROWS + [label] * (row_count - TRANSITION_ROWS)
    return rng.normal(np.concatenate(parts[1:]), NOISE), labels


def write_recording(path: Path, rows: Array, labels: list[str] | None = None) -> None:
    """Write `rows` as CSV with a time column and, if `labels` are given, an `activity` column."""
    lines = ["time,x,y,z"]
    lines += (f"{i / RATE:.2f},{x:.4f},{y:.4f},{z:.4f}" for i, (x, y, z) in enumerate(rows))
    if labels is not None:
        lines = list(map(",".join, zip(lines, ["activity", *labels], strict=True)))
    path.write_text("\n".join(["# Synthetic data from symnet demo, not a measurement", *lines, ""]))
