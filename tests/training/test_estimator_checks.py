"""scikit-learn's own checks. They pass rows of features, which an adapter turns into sets."""

import os

import numpy as np
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from symnet import SymNetClassifier

NOT_APPLICABLE = {
    "A set has no fixed number of features.": [
        "check_n_features_in",
        "check_n_features_in_after_fitting",
        "check_estimators_empty_data_messages",
        "check_fit2d_predict1d",
    ],
    "A sparse matrix cannot hold sets.": [
        "check_estimator_sparse_tag",
        "check_estimator_sparse_array",
        "check_estimator_sparse_matrix",
    ],
    "Gaps in a recording are filled.": ["check_estimators_nan_inf"],
    "Repeated sets are copies, and change the filters and the folds.": [
        "check_sample_weight_equivalence_on_dense_data"
    ],
}


def make_recordings(rows):
    """A recording for each row, with a channel for each feature."""
    rows = np.asarray(rows, float)
    if rows.ndim != 2:
        return rows
    steps = np.stack([rows, rows**2, np.sin(3 * rows), np.cos(rows), -rows, rows**0] * 3, axis=1)
    return steps[:, :17] * np.linspace(1, 2, 17)[:, None]


class RowClassifier(SymNetClassifier):
    def fit(self, X, y=None, groups=None, sample_weight=None):
        return super().fit(make_recordings(X), y, groups, sample_weight)

    def classify(self, X, embedding=False):
        return super().classify(make_recordings(X), embedding)

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = True
        return tags


@pytest.mark.filterwarnings("ignore::numpy.exceptions.ComplexWarning")
@parametrize_with_checks(
    [RowClassifier("cdl", descriptor="motion", layout="time-first")],
    expected_failed_checks=lambda _: {
        name: reason for reason, names in NOT_APPLICABLE.items() for name in names
    },
)
def test_estimator_check(estimator, check, request):
    if "check_classifiers_train" in request.node.name and not os.environ.get("SYMNET_FULL_TESTS"):
        pytest.skip("It trains on 300 sets many times. Set SYMNET_FULL_TESTS=1.")
    check(estimator)
