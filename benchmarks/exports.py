"""Accuracy on whole data sets that are written as devices write them.

Usage: python -m benchmarks.exports [DATASET...]
"""

import logging
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.data import Dataset, load_dataset
from benchmarks.export_kinds import KINDS, LOSSY_KINDS, export_recording
from benchmarks.tables import print_header, print_row
from symnet.errors import SymNetError
from symnet.io import discover_entries
from symnet.model.model import Model
from symnet.training.options import TrainingOptions
from symnet.training.train import train_model

DATASETS = ("japanese-vowels", "racket-sports", "utkinect")
TOLERANCE, LOSSY_TOLERANCE = 3, 8


def write_sets(dataset: Dataset, kind: str, style: int, directory: Path) -> Path:
    """Write CLASS/SET, as if the sets had been recorded class after class."""
    codes = np.unique(dataset.labels, return_inverse=True)[1]
    for index, row in enumerate(np.argsort(codes, kind="stable").tolist()):
        files = export_recording(dataset.sets[row], [kind], style, index, codes[row] + 1)
        for suffix, data in files.items():
            path = directory / dataset.labels[row] / f"{index}{suffix}"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
    return directory


def measure_accuracy(model: Model, directory: Path) -> float:
    """In percent. A refused set counts as wrong."""
    correct = []
    for entry in discover_entries(directory):
        try:
            correct.append(model.classify(model.read(entry.source))["label"] == entry.label)
        except SymNetError:
            correct.append(False)
    return 100 * float(np.mean(correct))


def report_dataset(name: str, style: int, root: Path) -> bool:
    """Print a row for each kind, and return whether all are within their tolerance."""
    ((train, test),) = load_dataset(name).make_splits()
    entries = discover_entries(write_sets(train, "clock", 0, root / "train"))
    clean = train_model(entries, TrainingOptions()).model
    baseline = measure_accuracy(clean, write_sets(test, "clock", 0, root / "test"))
    print_row(name, "clean", f"{baseline:.1f}", f"{baseline:.1f}", "")
    # One recipe for all kinds keeps the search's own variance out of the comparison.
    options, are_within = TrainingOptions(recipe=clean.pipeline.recipe), []
    for kind in KINDS:
        entries = discover_entries(write_sets(train, kind, style, root / kind / "train"))
        probes = write_sets(test, kind, style, root / kind / "test")
        scores = [measure_accuracy(m, probes) for m in (train_model(entries, options).model, clean)]
        tolerance = LOSSY_TOLERANCE if kind in LOSSY_KINDS else TOLERANCE
        are_within.append(min(scores) >= baseline - tolerance)
        print_row(
            name, kind, *(f"{score:.1f}" for score in scores), "" if are_within[-1] else "low"
        )
    return all(are_within)


def main() -> None:
    logging.disable()
    print_header("Data set", "Kind", "Trained on the kind", "Trained on clean files", "")
    are_within = []
    for style, name in enumerate(sys.argv[1:] or DATASETS):
        with TemporaryDirectory() as directory:
            are_within.append(report_dataset(name, style, Path(directory)))
    sys.exit(not all(are_within))


if __name__ == "__main__":
    main()
