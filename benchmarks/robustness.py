"""The default model where data is awkward: `python -m benchmarks.robustness`."""

import logging
import re
from dataclasses import replace
from itertools import permutations

import numpy as np
from sklearn.metrics import balanced_accuracy_score, recall_score, roc_auc_score

from benchmarks import data
from benchmarks.accuracy import (
    TITLES,
    classify_test_sets,
    compute_calibration_error,
    compute_unknown_rate,
    fit_default_models,
    load_splits,
    shorten_sets,
)
from benchmarks.tables import print_header, print_row
from symnet import SymNetClassifier
from symnet.spd import Array

COMMON_COUNT, RARE_COUNT = 72, 7
SHORT_FRAME_COUNT = 5


def measure_foreign_unknown_rate(name: str, foreign: str, split_count: int | None = None) -> float:
    """The fraction of the first split's test sets of `foreign` that the models of `name` flag."""
    sets = load_splits(foreign, 1).make_splits()[0][1].sets
    runs = fit_default_models(name, split_count)
    return float(np.mean([compute_unknown_rate(model.classify(sets)) for model, _ in runs]))


def measure_short_probes(split_count: int | None = None) -> tuple[float, float, float]:
    """The accuracy, calibration error and unknown rate on a few random frames of ETH-80's sets."""
    runs = fit_default_models("eth80", split_count)
    results, correct = classify_test_sets(
        [(m, shorten_sets(t, SHORT_FRAME_COUNT)) for m, t in runs]
    )
    return (
        correct.mean(),
        compute_calibration_error(results, correct),
        compute_unknown_rate(results),
    )


def measure_held_out_class_aurocs() -> Array:
    """Each ETH-80 class is kept out of training in turn. By distance, then by confidence."""
    aurocs = []
    dataset = data.load_dataset("eth80")
    for label, (train, test) in zip(np.unique(dataset.labels), dataset.make_splits(), strict=False):
        rest = train[train.labels != label]
        results = SymNetClassifier().fit(rest.sets, rest.labels).classify(test.sets)
        novelties = np.array([(r["neighbors"][0]["distance"], -r["confidence"]) for r in results])
        aurocs.append([roc_auc_score(test.labels == label, measure) for measure in novelties.T])
    return np.asarray(np.mean(aurocs, axis=0))


def measure_unit_robustness(name: str, factor: float) -> float:
    """The fraction of test sets that, in another unit, keep their label or are flagged."""
    ((model, test),) = fit_default_models(name, None)
    scaled = model.classify([item * factor for item in test.sets])
    pairs = zip(model.predict(test.sets), scaled, strict=True)
    return float(np.mean([after["unknown"] or after["label"] == label for label, after in pairs]))


def measure_shrunk_unknown_rate(shrinkage: float) -> float:
    ((model, test),) = fit_default_models("bci-iv-2a", None)
    spheres = (np.eye(len(matrix)) * matrix.diagonal().mean() for matrix in test.sets)
    shrunk = [m + shrinkage * (sphere - m) for m, sphere in zip(test.sets, spheres, strict=True)]
    return compute_unknown_rate(model.classify(shrunk))


def measure_rare_class_recalls(at_random: bool) -> Array:
    """The recalls of the common and the rare class, over every ordered pair of EEG classes."""
    ((train, test),) = data.load_dataset("bci-iv-2a").make_splits()
    random, recalls = np.random.default_rng(0), []
    for pair in permutations(np.unique(train.labels), 2):
        common, rare = (train[train.labels == label].sets for label in pair)
        if at_random:
            rare = list(random.permutation(rare))
        labels = np.repeat(pair, (COMMON_COUNT, RARE_COUNT))
        model = SymNetClassifier().fit(common[:COMMON_COUNT] + rare[:RARE_COUNT], labels)
        probes = test[np.isin(test.labels, pair)]
        predictions = model.predict(probes.sets)
        recalls.append(recall_score(probes.labels, predictions, labels=pair, average=None))
    return np.asarray(np.mean(recalls, axis=0))


def measure_group_accuracies() -> tuple[float, float]:
    """With MSR's people as groups: the reported accuracy, and that on the test people."""
    ((train, test),) = data.load_dataset("msr-action3d").make_splits()
    people = [re.findall(r"s\d+", name)[0] for name in train.names]
    model = SymNetClassifier().fit(train.sets, train.labels, groups=people)
    return model.accuracy_ or 0, balanced_accuracy_score(test.labels, model.predict(test.sets))


def measure_widened_accuracy(axis: int, split_count: int | None = None) -> float:
    """ETH-80 with the background carried on along one axis, to 16:9."""

    def widen_frames(frames: Array) -> Array:
        margins = np.zeros((frames.ndim, 2), int)
        margins[axis] = round(frames.shape[axis] * 7 / 18)
        return np.pad(frames, margins, mode="edge")

    runs = [
        (m, replace(test, sets=list(map(widen_frames, test.sets))))
        for m, test in fit_default_models("eth80", split_count)
    ]
    return float(classify_test_sets(runs)[1].mean())


def measure_resampled_accuracy(name: str, factor: float) -> float:
    """With the test recordings interpolated to `factor` times as many rows."""

    def resample_table(table: Array) -> Array:
        steps = np.arange(len(table))
        times = np.linspace(0, steps[-1], round(len(table) * factor))
        return np.column_stack([np.interp(times, steps, channel) for channel in table.T])

    runs = [
        (m, replace(test, sets=list(map(resample_table, test.sets))))
        for m, test in fit_default_models(name, None)
    ]
    return float(classify_test_sets(runs)[1].mean())


def measure_color_accuracy() -> float:
    """Every ETH-80 object as it is, against itself with its hues reversed and its grey kept."""

    def pair_hues(part: data.Dataset) -> tuple[list[Array], Array]:
        grays = (frames @ [[0.299], [0.587], [0.114]] for frames in part.sets)
        pairs = [(gray, (frames - gray) / 2) for gray, frames in zip(grays, part.sets, strict=True)]
        sets = [gray + sign * hue for sign in (1, -1) for gray, hue in pairs]
        return sets, np.repeat(["plain", "reversed"], len(pairs))

    train, test = data.load_dataset("eth80").make_splits()[0]
    return float(SymNetClassifier().fit(*pair_hues(train)).score(*pair_hues(test)))


def measure_covariance_accuracy() -> float:
    runs = [
        (model, replace(test, sets=[np.cov(data.reduce_frames(frames).T) for frames in test.sets]))
        for model, test in fit_default_models("eth80", None)
    ]
    return float(classify_test_sets(runs)[1].mean())


def main() -> None:
    logging.getLogger("symnet").setLevel(logging.ERROR)
    print_header("Case", "Result")
    print_row("ETH-80 as `numpy.cov` matrices: accuracy", f"{measure_covariance_accuracy():.2%}")
    wide, tall = measure_widened_accuracy(2), measure_widened_accuracy(1)
    print_row("ETH-80 widened to 16:9, and to 9:16: accuracy", f"{wide:.1%}, {tall:.1%}")
    print_row("Two classes that differ only in colour: accuracy", f"{measure_color_accuracy():.1%}")
    short = "{:.1%}, {:.3f}, {:.1%}".format(*measure_short_probes())
    print_row(f"ETH-80 probes of {SHORT_FRAME_COUNT} frames: accuracy, ECE, unknown", short)
    aurocs = "{:.2f}, {:.2f}".format(*measure_held_out_class_aurocs())
    print_row("A held-out ETH-80 class: AUROC by distance, and by confidence", aurocs)
    kept = measure_unit_robustness("utkinect", 1 / 9.81)
    print_row("UTKinect divided by 9.81: classified as before, or flagged", f"{kept:.1%}")
    for name in ("msr-action3d", "japanese-vowels"):
        slow, fast = (measure_resampled_accuracy(name, factor) for factor in (0.5, 5))
        print_row(
            f"{TITLES[name]} at half and at 5 times the rate: accuracy", f"{slow:.1%}, {fast:.1%}"
        )
    print_row("EEG probes shrunk by 5%: flagged", f"{measure_shrunk_unknown_rate(0.05):.1%}")
    for at_random, which in (
        (True, f"{RARE_COUNT} drawn at random"),
        (False, f"the first {RARE_COUNT}"),
    ):
        recalls = "{:.1%}, {:.1%}".format(*measure_rare_class_recalls(at_random))
        print_row(f"Two EEG classes, {COMMON_COUNT} trials against {which}: their recalls", recalls)
    accuracies = "{:.1%}, {:.1%}".format(*measure_group_accuracies())
    print_row("MSR with people as groups: accuracy reported, and on new people", accuracies)


if __name__ == "__main__":
    main()
