"""Fitting a calibrated classifier to a gallery's embeddings, for training and enrolment alike."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from symnet.classifiers import nysksr
from symnet.classifiers.calibration import Calibration, compute_log_losses
from symnet.classifiers.kda import Kda, RidgePath
from symnet.classifiers.kernels import Block
from symnet.classifiers.nystrom import Nystrom
from symnet.classifiers.statistics import RidgeStatistics
from symnet.config import ClassifierConfig, KdaConfig
from symnet.data.labels import Labels
from symnet.data.metrics import compute_accuracy_interval
from symnet.spd import Array

MAX_EXPLICIT_SIZE = 3000
MIN_INCREMENTAL_SETS = 800
"""From this gallery size on, a refit costs more than solving the regression from its sums."""
MAX_GROWTH = 1.1
"""The factor by which a gallery may grow before its calibration and accuracy are fitted again."""


@dataclass(frozen=True)
class CrossValidationResult:
    """How a classifier does on the sets that can be left out: their losses, and which are right."""

    calibration: Calibration
    log_scores: Array
    losses: Array
    correct: Array
    weights: Array

    @classmethod
    def from_evidence(cls, config: ClassifierConfig, evidence: Array, labels: Labels) -> Self:
        evidence, labels = evidence[labels.evaluable_indices], labels[labels.evaluable_indices]
        regresses = isinstance(config, KdaConfig) and config.decision != "nearest"
        calibration = Calibration.fit(evidence, labels, fit_offsets=regresses)
        log_scores = calibration.compute_log_scores(evidence)
        correct = log_scores.argmax(axis=1) == labels.targets
        losses = compute_log_losses(log_scores, labels)
        return cls(calibration, log_scores, losses, correct, labels.weights)

    @property
    def loss(self) -> float:
        return float(np.average(self.losses, weights=self.weights))

    @property
    def accuracy(self) -> float:
        """The mean recall over classes."""
        return float(np.average(self.correct, weights=self.weights))


class LeftOutPredictions(NamedTuple):
    """For each set: a class index, or −1; its score; and its log-odds against the set's label."""

    predictions: Array
    confidences: Array
    margins: Array

    @classmethod
    def from_log_scores(cls, log_scores: Array, labels: Labels) -> Self:
        """`log_scores` has a row for each set that can be left out."""
        result = cls(np.full(len(labels), -1), np.zeros(len(labels)), np.zeros(len(labels)))
        scored, best = labels.evaluable_indices, log_scores.max(axis=1)
        result.predictions[scored] = log_scores.argmax(axis=1)
        result.confidences[scored] = np.exp(best)
        result.margins[scored] = best - log_scores[np.arange(len(scored)), labels.targets[scored]]
        return result


@dataclass(frozen=True)
class Head:
    """`accuracy` is the left-out one, and None where no set can be left out.

    `interval` is None in a file of format 1. So is `left_out`, which `add_sets` also discards.
    """

    classifier: Kda | nysksr.Nysksr
    calibration: Calibration
    accuracy: float | None = None
    interval: tuple[float, float] | None = None
    left_out: LeftOutPredictions | None = None
    statistics: RidgeStatistics | None = None

    @classmethod
    def fit(
        cls,
        config: ClassifierConfig,
        embeddings: Array,
        labels: Labels,
        blocks: Sequence[Block] = (),
    ) -> Self:
        classifier: Kda | nysksr.Nysksr
        scored, statistics = labels.evaluable_indices, None
        if isinstance(config, KdaConfig):
            classifier, path, statistics = _fit_kda(config, embeddings, labels, blocks)
        else:
            classifier = nysksr.Nysksr.fit(config, embeddings, labels, blocks)
        if not scored.size:
            evidence = classifier.compute_evidence(classifier.compute_coordinates(embeddings))
            return cls(classifier, Calibration.from_training_evidence(evidence))
        if isinstance(config, KdaConfig):
            by_rounds = config.leave_out == "round"
            (evidence,) = path.predict_left_out(config.ridge, [config.decision], by_rounds)
        else:
            evidence = nysksr.predict_left_out(config, embeddings, labels, blocks)
        result = CrossValidationResult.from_evidence(config, evidence, labels)
        interval = compute_accuracy_interval(
            result.correct, scored, labels.groups[scored], result.weights
        )
        left_out = LeftOutPredictions.from_log_scores(result.log_scores, labels)
        return cls(classifier, result.calibration, result.accuracy, interval, left_out, statistics)

    def add_sets(
        self, config: ClassifierConfig, embeddings: Array, labels: Labels, added_count: int
    ) -> Self | None:
        """The head after `added_count` sets of one class were appended, or None if a refit is due.

        The regression is solved again. The calibration's weights and the accuracy are kept.
        """
        if (
            not (isinstance(config, KdaConfig) and self.statistics)
            or len(labels) > MAX_GROWTH * self.statistics.set_count
        ):
            return None
        statistics = self.statistics.add_sets(embeddings, labels, added_count)
        center, slopes = statistics.solve_ridge(config.ridge, labels)
        classifier = Kda.from_regression(
            config.decision, statistics.feature_map, center, slopes, embeddings, labels.targets
        )
        target, counts = (
            labels.targets[-1],
            np.bincount(labels.targets[:-added_count], minlength=len(labels.classes)),
        )
        calibration = self.calibration.resize_class(counts, target, counts[target] + added_count)
        return type(self)(classifier, calibration, self.accuracy, self.interval, None, statistics)

    def compute_scores(self, coordinates: Array) -> Array:
        evidence = self.classifier.compute_evidence(coordinates)
        return np.asarray(np.exp(self.calibration.compute_log_scores(evidence)))


def _fit_kda(
    config: KdaConfig, embeddings: Array, labels: Labels, blocks: Sequence[Block]
) -> tuple[Kda, RidgePath, RidgeStatistics | None]:
    fit_map = partial(Nystrom.fit, config, embeddings, labels, blocks)
    feature_map = fit_map(min(len(labels), MAX_EXPLICIT_SIZE))
    features = feature_map.transform(embeddings)
    path = RidgePath.from_features(features, labels)
    slopes = path.compute_slopes(config.ridge)
    kda = Kda.from_regression(
        config.decision, feature_map, path.center, slopes, embeddings, labels.targets
    )
    if len(labels) < MIN_INCREMENTAL_SETS:
        return kda, path, None
    if feature_map.is_linear and len(labels) < embeddings.shape[1] <= MAX_EXPLICIT_SIZE:
        # The landmarks span this gallery, but not the sets that will be added.
        feature_map = fit_map(MAX_EXPLICIT_SIZE)
        features = feature_map.transform(embeddings)
    return kda, path, RidgeStatistics.fit(feature_map, features, labels)
