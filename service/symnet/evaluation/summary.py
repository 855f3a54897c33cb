"""A run's results, pooled over its splits into metrics. `evaluate --json` prints these."""

from collections import Counter, defaultdict
from statistics import fmean, stdev
from typing import Any

import numpy as np

from symnet.data import metrics
from symnet.evaluation.evaluator import Run
from symnet.spd import Array

type Summary = dict[str, Any]
"""A JSON object, whose fields docs/evaluation.md lists."""


def summarize_run(run: Run) -> Summary:
    labels, (indices, scores) = run.protocol.labels, stack_scores(run)
    targets, predictions = labels.targets[indices], scores.argmax(axis=1)
    correct, positive = predictions == targets, labels.make_indicators()[indices] > 0
    boundaries = np.cumsum([len(split.results) for split in run.splits])[:-1]
    split_accuracies = [float(part.mean()) for part in np.split(correct, boundaries)]
    confusion = metrics.compute_confusion(targets, predictions, len(labels.classes))
    outcomes = metrics.count_outcomes(confusion)
    set_counts = Counter(labels.targets[np.unique(indices)].tolist())
    tested = sorted(set_counts)
    areas = {target: _compute_auc(positive[:, target], scores[:, target]) for target in tested}
    defined_areas = [area for area in areas.values() if area is not None]
    macro = metrics.compute_rates(outcomes[tested])
    return {
        "method": run.name,
        "accuracy": float(correct.mean()),
        "interval": metrics.compute_accuracy_interval(correct, indices, labels.groups[indices]),
        "split_accuracies": split_accuracies,
        "deviation": stdev(split_accuracies) if len(run.splits) > 1 else None,
        "balanced_accuracy": macro["recall"],
        "micro": metrics.compute_rates(outcomes.sum(0)) | {"auc": _compute_auc(positive, scores)},
        "macro": macro | {"auc": fmean(defined_areas) if defined_areas else None},
        "classes": list(labels.classes),
        "by_class": {
            labels.classes[target]: metrics.compute_rates(outcomes[target])
            | {"auc": areas[target], "sets": set_counts[target]}
            for target in tested
        },
        "confusion": confusion.tolist(),
        "misclassified": _list_misclassified(run),
        "training_seconds": fmean(split.training_seconds for split in run.splits),
        "query_seconds": fmean(split.query_seconds for split in run.splits),
    }


def stack_scores(run: Run) -> tuple[Array, Array]:
    """The entry index of each prediction in all splits, and its scores (predictions, classes)."""
    indices, results = zip(*(p for split in run.splits for p in split.results.items()), strict=True)
    classes = run.protocol.labels.classes
    return np.array(indices), np.array([[r["scores"].get(c, 0) for c in classes] for r in results])


def _compute_auc(positive: Array, scores: Array) -> float | None:
    curve = metrics.compute_roc_curve(positive, scores)
    return curve.area if curve else None


def _list_misclassified(run: Run) -> list[dict[str, Any]]:
    """Each with its most frequent wrong answer, by descending error rate and confidence."""
    results_by_index = defaultdict(list)
    for split in run.splits:
        for index, result in split.results.items():
            results_by_index[index].append(result)
    rows: list[dict[str, Any]] = []
    for index, results in results_by_index.items():
        entry = run.protocol.entries[index]
        if error_counts := Counter(r["label"] for r in results if r["label"] != entry.label):
            predicted = error_counts.most_common(1)[0][0]
            confidence = fmean(r["confidence"] for r in results if r["label"] == predicted)
            counts = {
                "wrong": error_counts.total(),
                "tested": len(results),
                "confidence": confidence,
            }
            rows.append({"name": entry.name, "label": entry.label, "answer": predicted, **counts})
    return sorted(rows, key=lambda row: (-row["wrong"] / row["tested"], -row["confidence"]))
