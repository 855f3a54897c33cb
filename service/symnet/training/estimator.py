"""SymNet as a scikit-learn classifier and transformer."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import compress
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.base import ClassNamePrefixFeaturesOutMixin as FeatureNamesMixin
from sklearn.utils import assert_all_finite
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

from symnet.data.contents import Layout
from symnet.data.windowing import Interval, Length
from symnet.errors import SymNetError, format_message, unwrap_outcome
from symnet.inference.batch import classify_all
from symnet.inference.timeline import Timeline, compute_timelines
from symnet.io import Entry, make_entries
from symnet.io.datasets.entries import make_source, require_list
from symnet.io.datasets.recordings import discover_recordings
from symnet.io.readers.mne_objects import get_epoch_labels, is_mne_epochs, split_epochs
from symnet.limits import DEFAULT_CONTEXT
from symnet.model import Model, Result, load_model, save_model
from symnet.presets import Preset
from symnet.recipe import Recipe, read_recipe
from symnet.spd import Array
from symnet.training.corpus import Corpus
from symnet.training.options import Method, TrainingOptions
from symnet.training.train import fit_model, open_corpus

log = logging.getLogger(__name__)


class SymNetClassifier(ClassifierMixin, FeatureNamesMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Classifies sets. `X` is a list or a stack, with one of these for each set:

    - frames, (n, height, width) or (n, height, width, 3);
    - a recording, (steps, channels), or (channels, steps) with `layout="channels-first"`;
    - a covariance matrix;
    - the path of a file or a directory.

    `X` may also be MNE's `Epochs`. With `label_column` or `event_column`, `fit` takes continuous
    recordings and no `y`: a path, a data frame, an MNE `Raw`, or a list of them.

    The parameters are the options of `symnet train`. After `fit`, `recipe_` holds the chosen
    settings, and `accuracy_` their cross-validated accuracy.
    """

    model_: Model

    def __init__(
        self,
        method: Method = "auto",
        preset: Preset | None = None,
        recipe: Recipe | str | PathLike[str] | None = None,
        descriptor: str | None = None,
        weights: str | None = None,
        layout: Layout | None = None,
        columns: Sequence[str] | None = None,
        rate: float | None = None,
        label_column: str | None = None,
        event_column: str | None = None,
        window: Length | None = None,
        step: Length | None = None,
        epoch: Interval | None = None,
        band: Interval | None = None,
    ) -> None:
        self.method = method
        self.preset = preset
        self.recipe = recipe
        self.descriptor = descriptor
        self.weights = weights
        self.layout = layout
        self.columns = columns
        self.rate = rate
        self.label_column = label_column
        self.event_column = event_column
        self.window = window
        self.step = step
        self.epoch = epoch
        self.band = band

    def fit(self, X: Any, y: Any = None, groups: Any = None, sample_weight: Any = None) -> Self:
        """Sets that share one of `groups` (a person, a patient) are left out together.

        `sample_weight` weighs the sets of each class against each other. A weight of 0 omits one.
        """
        options, sets = self._parse_options(), _expand_epochs(X)
        if options.windowing.cuts_recordings and sample_weight is not None:
            raise SymNetError("sample_weight cannot be used for recordings that are cut.")
        if options.windowing.column is not None:
            if y is not None:
                raise SymNetError("The labels are in a column of the recordings. Omit y.")
            model = _fit_corpus(open_corpus(_list_recordings(X, groups), options), options)
            return self._set_model(model, np.array(model.classes))
        y = _validate_labels(get_epoch_labels(X) if y is None and is_mne_epochs(X) else y)
        entries = make_entries(sets, y, groups, self.layout)
        labels = {entry.label: label for entry, label in zip(entries, y, strict=True)}
        weights = _validate_weights(sample_weight, len(entries))
        corpus = open_corpus(list(compress(entries, weights)), options)
        if sample_weight is not None:
            corpus = replace(corpus, sample_weights=weights[weights > 0])
        label_type = y.dtype.name if y.dtype.kind in "biuf" else None
        model = replace(_fit_corpus(corpus, options), label_type=label_type)
        return self._set_model(model, np.array([labels[label] for label in model.classes], y.dtype))

    def classify(self, X: Any, embedding: bool = False) -> list[Result]:
        """For each set, what the service would answer: scores, neighbours, `unknown`."""
        check_is_fitted(self)
        require_list(X := _expand_epochs(X))
        # Neighbouring arrays of one shape share each stacked call.
        items = sorted(enumerate(X), key=lambda item: getattr(item[1], "shape", ())[:1])
        sources = [make_source(item, f"X[{index}]") for index, item in items]
        outcomes = classify_all(self.model_, sources, embedding=embedding)
        by_index = dict(zip((index for index, _ in items), outcomes, strict=True))
        return [unwrap_outcome(by_index[index]) for index in range(len(items))]

    def predict_proba(self, X: Any) -> Array:
        scores = [[r["scores"][label] for label in self._labels] for r in self.classify(X)]
        return np.array(scores).reshape(-1, len(self.classes_))

    def predict(self, X: Any) -> Array:
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def predict_timeline(
        self, recording: Any, window: Length | None = None, step: Length | None = None
    ) -> Timeline:
        """The windows and segments of one long recording or video, as the service gives them."""
        check_is_fitted(self)
        source = make_source(recording, "the recording")
        (timeline,) = compute_timelines(self.model_, [source], window, step)
        return unwrap_outcome(timeline)

    def transform(self, X: Any) -> Array:
        """The sets' coordinates in the discriminant space."""
        return np.array([result["embedding"] for result in self.classify(X, embedding=True)])

    def save(self, path: str | PathLike[str], drop_enrolled: bool = False) -> None:
        """Write a model file. One that is there is replaced, unless enrolled sets would be lost."""
        check_is_fitted(self)
        self.model_ = save_model(self.model_, Path(path), force=True, drop_enrolled=drop_enrolled)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = True
        return tags

    def _parse_options(self) -> TrainingOptions:
        values = self.get_params(deep=False)
        if isinstance(self.recipe, str | PathLike):
            values["recipe"] = read_recipe(Path(self.recipe))
        if self.weights is not None:
            values["weights"] = str(self.weights)
        return TrainingOptions.parse(**values)

    def _set_model(self, model: Model, classes: Array) -> Self:
        """`classes` are the model's labels as the user knows them."""
        order = np.argsort(classes)
        self.model_ = model
        self.classes_ = classes[order]
        self.recipe_ = model.pipeline.recipe
        self.accuracy_ = model.pipeline.accuracy
        self._labels = [model.classes[index] for index in order]
        pipeline = model.pipeline
        coordinates = pipeline.head.classifier.compute_coordinates(pipeline.gallery.embeddings[:1])
        self._n_features_out = coordinates.shape[1]
        return self


def _fit_corpus(corpus: Corpus, options: TrainingOptions) -> Model:
    training = fit_model(corpus, options)
    for note in training.notes:
        log.warning("%s", format_message(note))
    return training.model


def _expand_epochs(X: Any) -> Any:
    return split_epochs("X", X) if is_mne_epochs(X) else X


def _list_recordings(X: Any, groups: Any) -> list[Entry]:
    if isinstance(X, str | PathLike) and groups is None:
        return discover_recordings(Path(X), None, DEFAULT_CONTEXT)
    recordings = X if isinstance(X, list | tuple) else [X]
    return make_entries(recordings, [""] * len(recordings), groups)


def _validate_labels(y: Any) -> Array:
    if y is None:
        raise SymNetError("fit requires y to be passed, but the target y is None.")
    labels: Array = column_or_1d(y, warn=True)
    assert_all_finite(labels, allow_nan=True, input_name="y")
    if any(label is None or label != label for label in labels):
        raise SymNetError(
            "Input y contains NaN or None: labels are missing. Give one for each set."
        )
    check_classification_targets(labels)
    return labels


def _validate_weights(sample_weight: Any, set_count: int) -> Array:
    weights = np.ones(set_count) if sample_weight is None else np.asarray(sample_weight, float)
    if weights.shape != (set_count,):
        raise SymNetError(f"sample_weight has the shape {weights.shape}; expected ({set_count},).")
    if not (np.isfinite(weights) & (weights >= 0)).all() or (set_count and not weights.any()):
        raise SymNetError("sample_weight must be finite and non-negative, and not all zero.")
    return weights


def load(path: str | PathLike[str]) -> SymNetClassifier:
    """Open a model file as a fitted estimator."""
    model = load_model(Path(path))
    classes = np.array(model.classes)
    if model.label_type == "bool":
        classes = classes == "True" if set(classes) == {"False", "True"} else classes
    elif model.label_type:
        with suppress(ValueError, OverflowError):  # A class with a word for its label was enrolled.
            classes = classes.astype(model.label_type)
    spec = model.input_spec
    columns = None if spec.picks is None else list(spec.columns or (str(i + 1) for i in spec.picks))
    estimator = SymNetClassifier(
        recipe=model.pipeline.recipe,
        layout=spec.layout,
        columns=columns,
        rate=spec.rate,
        band=spec.band,
    )
    return estimator._set_model(model, classes)
