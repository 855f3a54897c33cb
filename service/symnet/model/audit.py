"""What the left-out predictions say about a model's gallery."""

from collections import defaultdict
from typing import TypedDict

import numpy as np

from symnet.data.metrics import compute_confusion
from symnet.model.head import Head, LeftOutPredictions
from symnet.model.model import Model, make_labels
from symnet.model.result import ModelIdentity


class SetReference(TypedDict):
    name: str
    label: str


class Suspect(SetReference):
    """A set that the model, fitted without it, puts in the class `predicted`."""

    predicted: str
    confidence: float


class Confusion(TypedDict):
    """`counts` has a row for each true class, and a column for each predicted class."""

    classes: list[str]
    counts: list[list[int]]


class Audit(TypedDict):
    """The likeliest wrong label is first. A class that cannot be left out has no recall."""

    suspects: list[Suspect]
    duplicates: list[list[SetReference]]
    recall: dict[str, float | None]
    confusion: Confusion
    model: ModelIdentity


def audit_model(model: Model) -> Audit:
    pipeline, labels = model.pipeline, make_labels(model.entries)
    head, embeddings = pipeline.head, pipeline.gallery.embeddings
    if head.left_out is None:
        head = Head.fit(pipeline.recipe.classifier, embeddings, labels, pipeline.encoder.blocks)
    left_out = head.left_out or LeftOutPredictions.from_log_scores(np.empty((0, 1)), labels)
    predictions, confidences, margins = left_out
    scored = np.flatnonzero(predictions >= 0)
    misclassified = scored[predictions[scored] != labels.targets[scored]]
    confusion = compute_confusion(labels.targets[scored], predictions[scored], len(labels.classes))
    clusters = defaultdict(list)
    for entry in model.entries:
        if entry.copy_cluster is not None:
            clusters[entry.copy_cluster].append(SetReference(name=entry.name, label=entry.label))
    return {
        "suspects": [
            {
                "name": model.entries[index].name,
                "label": model.entries[index].label,
                "predicted": labels.classes[predictions[index]],
                "confidence": float(confidences[index]),
            }
            for index in misclassified[np.argsort(-margins[misclassified], kind="stable")]
        ],
        "duplicates": [cluster for cluster in clusters.values() if len(cluster) > 1],
        "recall": {
            label: float(row[index] / row.sum()) if row.any() else None
            for index, (label, row) in enumerate(zip(labels.classes, confusion, strict=True))
        },
        "confusion": {"classes": list(labels.classes), "counts": confusion.tolist()},
        "model": {"name": model.name, "version": model.version},
    }
