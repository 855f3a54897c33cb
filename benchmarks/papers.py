"""The papers' tables on ETH-80 and Virus: `python -m benchmarks.papers`."""

import argparse
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from itertools import product
from typing import get_args

import numpy as np
from PIL import Image, ImageOps
from pyriemann.geometry.distance import pairwise_distance
from scipy.optimize import linear_sum_assignment

from benchmarks import data, peers
from benchmarks.paper_methods import (
    Method,
    list_ablations,
    list_methods,
    list_poolings,
    list_variations,
)
from benchmarks.processes import measure_seconds
from benchmarks.tables import print_header, print_row
from symnet import SymNetClassifier, config
from symnet.data.contents import InputSpec
from symnet.data.labels import Labels
from symnet.data.metrics import compute_confusion
from symnet.data.splits import Split, make_fold_splits
from symnet.descriptors.features import Scatter, compute_covariance
from symnet.descriptors.image.pixels import PixelsConfig, PixelsDescriptor
from symnet.evaluation.clustering import cluster_sets
from symnet.io import make_entries, read_set
from symnet.io.sources import make_array_source
from symnet.model.head import Head
from symnet.network import Network
from symnet.parallel import map_parallel
from symnet.presets import PaperMethod, Preset
from symnet.recipe import Recipe
from symnet.spd import Array, add_to_diagonal
from symnet.training.options import TrainingOptions
from symnet.training.train import open_corpus

NAMES: tuple[Preset, ...] = ("eth80", "virus")
NETWORKS: tuple[PaperMethod, ...] = ("symnet-v1", "symnet-v2")
BASELINES = (
    ("Affine-invariant", "riemann", None, (87.50, 27.00)),
    ("Stein", "logdet", None, (88.00, 25.80)),
    ("Log-Euclidean", "logeuclid", None, (89.25, 27.67)),
    ("Log-Euclidean, frames equalised", "logeuclid", "Histogram equalisation", None),
)
REDUCTIONS: dict[str, Callable[[Image.Image], Image.Image]] = {
    "Bicubic resampling": lambda image: image.resize((20, 20)),
    "Nearest-pixel resampling": lambda image: image.resize((20, 20), Image.Resampling.NEAREST),
    "Histogram equalisation": lambda image: ImageOps.equalize(image.resize((20, 20))),
}
INNER_FOLDS = 3

load_dataset = cache(data.load_dataset)


@cache
def compute_scatters(name: str, reduction: str | None = None) -> list[Scatter]:
    """Each set's covariance, from frames reduced as SymNet does, or in one of Pillow's ways."""
    if reduction is None:
        input_spec = InputSpec("images", PixelsDescriptor.width)
        pixels = PixelsDescriptor.fit(PixelsConfig(), input_spec, [])
        return [
            pixels.describe(read_set(make_array_source(s), input_spec, pixels.frame_specs))
            for s in load_dataset(name).sets
        ]
    gray = ([Image.fromarray(frame).convert("L") for frame in s] for s in load_dataset(name).sets)
    reduced = (np.array([REDUCTIONS[reduction](image) for image in images]) for images in gray)
    return [compute_covariance(frames.reshape(len(frames), -1)) for frames in reduced]


@cache
def make_labels(name: str) -> Labels:
    return Labels.encode(load_dataset(name).labels.tolist(), [None] * len(load_dataset(name).sets))


def make_splits(name: str, inner: bool = False) -> list[Split]:
    """The protocol's splits or, if `inner`, folds within each one's training sets."""
    splits = [
        Split(np.flatnonzero(mask), np.flatnonzero(~mask)) for mask in load_dataset(name).masks
    ]
    if not inner:
        return splits
    return [
        Split(gallery[fold.gallery], gallery[fold.probes])
        for gallery, _ in splits
        for fold in make_fold_splits(make_labels(name)[gallery], INNER_FOLDS, seed=0)
    ]


@cache
def measure_accuracies(
    name: str,
    recipe: Recipe,
    classifiers: tuple[config.ClassifierConfig, ...] = (),
    reduction: str | None = None,
    inner: bool = False,
) -> Array:
    """Percent correct (splits, classifiers), after one network. The default is the recipe's own."""
    scatters, labels = compute_scatters(name, reduction), make_labels(name)

    def measure_split(split: Split) -> list[float]:
        network, gallery = Network.fit(
            recipe.branches[0], [scatters[index] for index in split.gallery]
        )
        probes = np.stack([network.embed(scatters[index]) for index in split.probes])
        accuracies = []
        for settings in classifiers or [recipe.classifier]:
            head = Head.fit(settings, gallery, labels[split.gallery])
            scores = head.compute_scores(head.classifier.compute_coordinates(probes))
            predictions = scores.argmax(axis=1)
            accuracies.append(100 * np.mean(predictions == labels.targets[split.probes]))
        return accuracies

    return np.array(list(map_parallel(measure_split, make_splits(name, inner))))


def measure_nearest_neighbor(metric: str, reduction: str | None, name: str) -> Array:
    targets = make_labels(name).targets
    distances = pairwise_distance(
        regularize_scatters(compute_scatters(name, reduction)), metric=metric
    )
    nearest = ((g[distances[np.ix_(p, g)].argmin(axis=1)], p) for g, p in make_splits(name))
    return np.array([100 * np.mean(targets[match] == targets[p]) for match, p in nearest])


def regularize_scatters(scatters: Sequence[Scatter]) -> Array:
    return np.stack([add_to_diagonal(s.to_matrix(), 1e-3 * s.trace) for s in scatters])


def measure_clustering(name: str, options: TrainingOptions) -> float:
    """Percent correct under the best pairing of clusters with classes."""
    labels = make_labels(name)
    entries = make_entries(load_dataset(name).sets, [""] * len(labels))
    clusters = list(
        cluster_sets(open_corpus(entries, options), len(labels.classes), options).values()
    )
    counts = compute_confusion(labels.targets, np.array(clusters), len(labels.classes))
    return float(100 * counts[linear_sum_assignment(-counts)].sum() / len(labels))


def print_beside_paper(
    title: str, measured: Iterable[Array], published: Sequence[float] | None
) -> None:
    measured_cells = [f"{each.mean():.2f} ± {each.std(ddof=1):.2f}" for each in measured]
    published_cells = [f"{each:.2f}" for each in published] if published else ["", ""]
    print_row(title, measured_cells[0], published_cells[0], measured_cells[1], published_cells[1])


def print_method_table(title: str, list_rows: Callable[[Preset], Iterable[Method]]) -> None:
    print_header(title, "ETH-80", "Paper", "Virus", "Paper")
    for pair in zip(*map(list_rows, NAMES), strict=True):
        measured = map(measure_accuracies, NAMES, (method.recipe for method in pair), strict=False)
        print_beside_paper(pair[0].title, measured, pair[0].published)


def print_baseline_table() -> None:
    print_header("Nearest neighbour", "ETH-80", "Paper", "Virus", "Paper")
    for title, metric, reduction, published in BASELINES:
        measured = map_parallel(partial(measure_nearest_neighbor, metric, reduction), NAMES)
        print_beside_paper(title, map(np.asarray, measured), published)


def print_clustering_table() -> None:
    print_header("Clustering ETH-80", "Accuracy", "Paper")
    print_row("auto", f"{measure_clustering('eth80', TrainingOptions()):.2f}", "")
    for method, published in zip(NETWORKS, ("92.50", "93.75"), strict=True):
        print_row(
            method,
            f"{measure_clustering('eth80', TrainingOptions(method=method, preset='eth80')):.2f}",
            published,
        )


def print_variation_table(method: PaperMethod) -> None:
    def print_variation(title: str, pair: Sequence[Method], reduction: str | None = None) -> None:
        means = (
            measure_accuracies(name, each.recipe, (), reduction, inner).mean()
            for name, each in zip(NAMES, pair, strict=True)
            for inner in (False, True)
        )
        print_row(title, *(f"{mean:.2f}" for mean in means))

    print_header(method, "ETH-80", "Training folds", "Virus", "Training folds")
    pairs = list(zip(*(list_variations(method, name) for name in NAMES), strict=True))
    for pair in pairs:
        print_variation(pair[0].title, pair)
    for reduction in REDUCTIONS:
        print_variation(reduction, pairs[0], reduction)


def print_oracle_table() -> None:
    """What settings picked on the test sets would reach. These are not fair figures."""
    kernels = [
        config.KdaConfig(),
        *(config.KdaConfig(kernel="rbf", width=w) for w in (0.25, 0.5, 1, 2)),
    ]
    grid = product(kernels, (1e-3, 0.1), ("nearest", "regression"))
    classifiers = tuple(kda.copy_with(ridge=ridge, decision=rule) for kda, ridge, rule in grid)
    print_header(
        "Picked on the test sets", "Settings", "ETH-80", "Each split", "Virus", "Each split"
    )
    for method in NETWORKS:
        best = []
        for name in NAMES:
            varied = (each.recipe for each in list_variations(method, name))
            networks = dict.fromkeys(recipe.copy_with(classifier=kernels[0]) for recipe in varied)
            table = np.hstack(
                [measure_accuracies(name, recipe, classifiers) for recipe in networks]
            )
            best += [table.mean(axis=0).max(), table.max(axis=1).mean()]
        print_row(method, table.shape[1], *(f"{each:.2f}" for each in best))


def print_timing_table() -> None:
    """SymNet starts from frames, and pyRiemann from covariances that are already computed."""

    mask = load_dataset("eth80").masks[0]
    sets = load_dataset("eth80")[mask]
    matrices = regularize_scatters(compute_scatters("eth80"))[mask]
    peer = measure_seconds(partial(peers.make_tangent_space().fit, matrices, sets.labels), 1)
    print_header("Training on 40 sets of ETH-80", "Seconds", "Share of pyRiemann's")
    print_row("pyRiemann, tangent space", f"{peer:.2f}", "")
    for method in get_args(PaperMethod):
        for preset in (None, "eth80") if method in NETWORKS else (None,):
            fit = partial(SymNetClassifier(method, preset).fit, sets.sets, sets.labels)
            own = measure_seconds(fit, 1)
            print_row(method + ", preset" * bool(preset), f"{own:.2f}", f"{own / peer:.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--alone", action="store_true", help="skip pyRiemann, which is slow")
    modes = parser.add_mutually_exclusive_group()
    modes.add_argument("--variations", action="store_true", help="vary the unstated settings")
    modes.add_argument("--timing", action="store_true", help="time training against pyRiemann")
    options = parser.parse_args()
    if options.timing:
        print_timing_table()
    elif options.variations:
        print_variation_table("symnet-v2")
        print_oracle_table()
    else:
        print_method_table("Method", list_methods)
        print_method_table("Pooling", list_poolings)
        print_method_table("Layers", list_ablations)
        print_clustering_table()
        if not options.alone:
            print_baseline_table()


if __name__ == "__main__":
    main()
