"""The default model on the research data, beside its peers: `python -m benchmarks.accuracy`."""

import argparse
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import compress
from time import process_time

import numpy as np
from sklearn.utils.class_weight import compute_sample_weight

from benchmarks.data import Dataset, load_dataset
from benchmarks.tables import print_header, print_row
from symnet import SymNetClassifier
from symnet.io import make_entries
from symnet.model import Model, Result
from symnet.spd import Array
from symnet.training.options import TrainingOptions
from symnet.training.train import fit_model, open_corpus

TITLES = {
    "eth80": "ETH-80",
    "eth80-photos": "ETH-80, five photos a class",
    "virus": "Virus",
    "ucf-sports": "UCF Sports",
    "gtsrb-tracks": "GTSRB tracks",
    "weizmann": "Weizmann",
    "esc10": "ESC-10",
    "pen-digits": "Pen digits",
    "racket-sports": "Racket sports",
    "libras": "Libras",
    "muse-p300": "Muse P300, balanced",
    "myo": "Myo",
    "msr-action3d": "MSR Action3D",
    "utkinect": "UTKinect",
    "japanese-vowels": "Japanese Vowels",
    "bci-iv-2a": "EEG matrices",
}
BALANCED_DATA = {"muse-p300"}
BIN_COUNT = 10
CACHE_BYTES = 2**31

type Run = tuple[SymNetClassifier, Dataset]
"""A split's model and its test sets."""


def load_splits(name: str, split_count: int | None = None) -> Dataset:
    """A data set with its first `split_count` splits. `NAME-photos` has one frame of each set."""
    dataset = load_dataset(name.removesuffix("-photos"))
    dataset = shorten_sets(dataset, 1) if name.endswith("-photos") else dataset
    return replace(dataset, masks=dataset.masks[:split_count])


def shorten_sets(dataset: Dataset, frame_count: int) -> Dataset:
    """Each set cut to frames that are drawn at random."""
    random = np.random.default_rng(0)
    return replace(dataset, sets=[random.permutation(each)[:frame_count] for each in dataset.sets])


@cache
def fit_default_models(name: str, split_count: int | None) -> list[Run]:
    splits = load_splits(name, split_count).make_splits()
    return [(SymNetClassifier().fit(t.sets, t.labels, t.groups), test) for t, test in splits]


def classify_test_sets(runs: Sequence[Run]) -> tuple[list[Result], Array]:
    """The results for all splits' test sets, and which of them are correct."""
    results = [result for model, test in runs for result in model.classify(test.sets)]
    labels = np.concatenate([test.labels for _, test in runs])
    return results, labels == [result["label"] for result in results]


def compute_calibration_error(
    results: Sequence[Result], correct: Array, weights: Array | float = 1
) -> float:
    """The mean gap between confidence and accuracy, in bins of equal width. `weights` average 1."""
    confidence = np.array([result["confidence"] for result in results])
    bins = np.minimum(confidence * BIN_COUNT, BIN_COUNT - 1).astype(int)
    return float(abs(np.bincount(bins, weights * (confidence - correct))).sum() / len(correct))


def compute_unknown_rate(results: Sequence[Result]) -> float:
    return float(np.mean([result["unknown"] for result in results]))


def weigh_test_sets(name: str, dataset: Dataset) -> tuple[Array, Array]:
    """The labels of all splits' test sets, and their weights in the protocol's score."""
    labels = np.concatenate([dataset.labels[~mask] for mask in dataset.masks])
    return labels, compute_sample_weight("balanced" if name in BALANCED_DATA else None, labels)


def run_splits(dataset: Dataset) -> Iterator[tuple[Model, float, list[Result]]]:
    """Each split's default model, the CPU seconds of its training, and its test sets' results.

    As in `symnet evaluate`, the splits share one corpus, so a backbone sees each frame once.
    """
    options, first = TrainingOptions(), dataset.masks[0]
    entries = make_entries(dataset.sets, dataset.labels, dataset.groups)
    corpus = open_corpus(
        list(compress(entries, first)), options, tests=list(compress(entries, ~first))
    )
    corpus = replace(corpus, cache_bytes=CACHE_BYTES)
    corpus.scan()
    indices = np.argsort(~first, kind="stable").argsort()
    for mask in dataset.masks:
        started = process_time()
        model = fit_model(corpus.select(indices[mask]), options).model
        seconds, specs = process_time() - started, model.pipeline.encoder.frame_specs
        results = corpus.read_stacks(indices[~mask], specs, model.classify_stack, "Testing")
        yield model, seconds, list(results.values())


def measure_symnet(dataset: Dataset, labels: Array, weights: Array) -> list[str]:
    models, seconds, result_lists = zip(*run_splits(dataset), strict=True)
    results = [result for each in result_lists for result in each]
    correct = labels == [result["label"] for result in results]
    recipes = (dict.fromkeys(b.descriptor.name for b in m.pipeline.recipe.branches) for m in models)
    winners = Counter(" + ".join(f"`{name}`" for name in names) for names in recipes).most_common(2)
    return [
        f"{100 * np.average(correct, weights=weights):.2f}",
        f"{100 * np.mean([model.pipeline.accuracy for model in models]):.1f}",
        f"{compute_calibration_error(results, correct, weights):.3f}",
        f"{compute_unknown_rate(results):.1%}",
        f"{max(seconds):.0f}",
        ", ".join(names + f" ({count})" * (len(models) > 1) for names, count in winners),
    ]


def measure_peers(name: str, dataset: Dataset, labels: Array, weights: Array) -> str:
    from benchmarks.peers import score_peers

    scores = score_peers(name, dataset, lambda found: np.average(found == labels, weights=weights))
    return "; ".join(f"{title} {100 * score:.1f}" for title, score in scores.items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", choices=TITLES, metavar="DATA", help="default: all")
    parser.add_argument("--splits", type=int, metavar="N", help="only the first N splits")
    only = parser.add_mutually_exclusive_group()
    only.add_argument("--alone", action="store_true", help="only SymNet")
    only.add_argument("--peers", action="store_true", help="only the peers")
    options = parser.parse_args()
    titles = ["SymNet", "Reported", "ECE", "Unknown", "Training (CPU s)", "Chosen"]
    print_header("Data", *titles * (not options.peers), *["Peers"] * (not options.alone))
    for name in options.names or TITLES:
        dataset = load_splits(name, options.splits)
        labels, weights = weigh_test_sets(name, dataset)
        cells = [] if options.peers else measure_symnet(dataset, labels, weights)
        if not options.alone:
            cells.append(measure_peers(name, dataset, labels, weights))
        print_row(TITLES[name], *cells)


if __name__ == "__main__":
    main()
