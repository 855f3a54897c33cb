"""How often the default model says `unknown`: `python -m benchmarks.novelty [NAME...]`."""

import argparse
import logging
from collections.abc import Sequence
from typing import Any

import numpy as np

from benchmarks.accuracy import TITLES, compute_unknown_rate, fit_default_models
from benchmarks.data import load_dataset
from benchmarks.tables import print_header, print_row
from symnet import SymNetClassifier
from symnet.data.contents import FrameSpec, InputSpec
from symnet.io import Source, read_set
from symnet.spd import Array

IMAGE_DATA = ("eth80", "ucf-sports", "gtsrb-tracks")
SIGNAL_DATA = ("msr-action3d", "utkinect", "racket-sports", "japanese-vowels", "myo", "bci-iv-2a")
PROBE_COUNT = 60
NOISE_MATRIX_STEPS = 500


def draw_sets(sets: Sequence[Any]) -> list[Any]:
    return [sets[index] for index in np.random.default_rng(0).permutation(len(sets))[:PROBE_COUNT]]


def extract_middle_frame(item: Source | Array) -> Array:
    if isinstance(item, Source):
        spec = FrameSpec(96, color=True, frame_count=3)
        item = read_set(item, InputSpec("images", 400), [spec]).views[spec]
    return item[len(item) // 2][None].astype(np.uint8)


def make_signal_noise(item: Array, is_matrix: bool, random: np.random.Generator) -> Array:
    """White noise with each channel's mean and deviation in `item`, or its covariance."""
    if is_matrix:
        return np.cov(random.normal(0, np.sqrt(item.diagonal()), (NOISE_MATRIX_STEPS, len(item))).T)
    return random.normal(item.mean(axis=0), item.std(axis=0), item.shape)


def measure_unknown_rate(model: SymNetClassifier, sets: Sequence[Any]) -> float:
    return compute_unknown_rate(model.classify(sets))


def print_image_rates(names: Sequence[str], split_count: int) -> None:
    """Foreign sets are those of each of the other two data sets, and the lower rate is shown."""
    print_header("Data", "Own test sets", "Foreign sets", "Single foreign frames", "Noise")
    noise = np.random.default_rng(0).integers(0, 256, (20, 8, 64, 64, 3), np.uint8)
    for name in names:
        foreign = [draw_sets(load_dataset(other).sets) for other in IMAGE_DATA if other != name]
        frames = [list(map(extract_middle_frame, sets)) for sets in foreign]
        own, *rates = np.mean(
            [
                [measure_unknown_rate(model, s) for s in (test.sets, *foreign, *frames, noise)]
                for model, test in fit_default_models(name, split_count)
            ],
            axis=0,
        )
        cells = own, min(rates[:2]), min(rates[2:4]), rates[4]
        print_row(TITLES[name], *(f"{rate:.0%}" for rate in cells))


def print_signal_rates(names: Sequence[str]) -> None:
    print_header("Data", "Own test sets", "Noise of the same scale")
    random = np.random.default_rng(0)
    for name in names:
        ((model, test),) = fit_default_models(name, 1)
        is_matrix = model.model_.input_spec.kind == "matrices"
        noise = [make_signal_noise(item, is_matrix, random) for item in draw_sets(test.sets)]
        print_row(
            TITLES[name], *(f"{measure_unknown_rate(model, s):.0%}" for s in (test.sets, noise))
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[*IMAGE_DATA, *SIGNAL_DATA])
    parser.add_argument(
        "--splits", type=int, default=3, help="The splits of image data to average."
    )
    arguments = parser.parse_args()
    logging.getLogger("symnet").setLevel(logging.ERROR)
    if names := [name for name in arguments.names if name in IMAGE_DATA]:
        print_image_rates(names, arguments.splits)
    if names := [name for name in arguments.names if name not in IMAGE_DATA]:
        print_signal_rates(names)


if __name__ == "__main__":
    main()
