"""The peers of each data set, and pyRiemann's classifiers, set up as its documentation advises."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from pyriemann.classification import MDM, FgMDM
from pyriemann.tangentspace import TangentSpace
from sklearn.base import BaseEstimator
from sklearn.covariance import oas
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from benchmarks import image_peers, signal_peers
from benchmarks.data import Dataset, reduce_frames
from symnet.spd import Array

IMAGE_DATA = {"eth80", "eth80-photos", "virus", "ucf-sports", "gtsrb-tracks", "weizmann"}
NO_COVARIANCE_DATA = {"eth80-photos", "ucf-sports", "gtsrb-tracks", "weizmann", "esc10"}
MINIROCKET_DATA = {"esc10", "pen-digits", "racket-sports", "libras", "muse-p300", "myo"}
MAX_FGMDM_WIDTH = 64


def score_peers(name: str, dataset: Dataset, score: Callable[[Array], float]) -> dict[str, float]:
    """Each peer's `score` of the labels that it predicts for the test sets of all splits."""
    scores = {title: score(labels) for title, labels in _predict_with_peers(name, dataset)}
    if name not in NO_COVARIANCE_DATA:
        # Its best classifier is picked on the test sets, which favours it.
        riemann = {title: score(labels) for title, labels in _predict_with_riemann(name, dataset)}
        best = max(riemann, key=riemann.__getitem__)
        scores[f"pyRiemann ({best})"] = riemann[best]
    return scores


def make_tangent_space(metric: str = "riemann") -> BaseEstimator:
    return make_pipeline(TangentSpace(metric=metric), LogisticRegression(max_iter=1000))


def _predict_with_peers(name: str, dataset: Dataset) -> Iterator[tuple[str, Array]]:
    for title in image_peers.IMAGE_PEERS if name in IMAGE_DATA else ():
        features = image_peers.compute_mean_features(title, dataset.sets)
        yield title, _predict_splits(image_peers.make_linear_probe(), features, dataset)
    if name in MINIROCKET_DATA:
        yield "MiniRocket", signal_peers.predict_minirocket(*dataset.make_splits()[0])


def _predict_with_riemann(name: str, dataset: Dataset) -> Iterator[tuple[str, Array]]:
    matrices = np.stack(dataset.sets) if name == "bci-iv-2a" else _compute_covariances(dataset.sets)
    classifiers = {
        "tangent space": make_tangent_space(),
        "log-Euclidean tangent space": make_tangent_space("logeuclid"),
        "log-Euclidean SVM": make_pipeline(TangentSpace(metric="logeuclid"), SVC(kernel="linear")),
    }
    if (width := matrices.shape[1]) <= MAX_FGMDM_WIDTH:  # Its cost is quartic in the width.
        classifiers["MDM"] = MDM()
        if width * (width + 1) // 2 >= len(set(dataset.labels)) - 1:
            classifiers["FgMDM"] = FgMDM()
    for title, classifier in classifiers.items():
        yield title, _predict_splits(classifier, matrices, dataset)
    if name == "muse-p300":
        yield "ERP covariances, MDM", signal_peers.predict_erp_mdm(*dataset.make_splits()[0])


def _predict_splits(classifier: BaseEstimator, features: Array, dataset: Dataset) -> Array:
    fits = ((classifier.fit(features[m], dataset.labels[m]), ~m) for m in dataset.masks)
    return np.concatenate([fitted.predict(features[is_test]) for fitted, is_test in fits])


def _compute_covariances(sets: Sequence[Array]) -> Array:
    """The OAS covariance of each set of frames or table."""
    return np.stack([oas(item if item.ndim == 2 else reduce_frames(item))[0] for item in sets])
