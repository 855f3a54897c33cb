import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn import metrics as reference

from symnet.data import metrics

pairs = st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=2, max_size=60)


@pytest.mark.filterwarnings("ignore:A single label")
@given(pairs)
def test_rates_match_scikit_learn(pairs):
    targets, predictions = np.array(pairs).T
    confusion = metrics.compute_confusion(targets, predictions, 5)
    assert (confusion == reference.confusion_matrix(targets, predictions, labels=range(5))).all()
    outcomes = metrics.count_outcomes(confusion)
    for average, counts, labels in (
        ("micro", outcomes.sum(axis=0), range(5)),
        ("macro", outcomes[np.unique(targets)], np.unique(targets)),
        ("macro", outcomes[2], [2]),
    ):
        rates = metrics.compute_rates(counts)
        options = {"average": average, "labels": labels, "zero_division": 0}
        expected = reference.precision_recall_fscore_support(targets, predictions, **options)[:3]
        assert [rates["precision"], rates["recall"], rates["f1"]] == pytest.approx(expected)
        others = (side[:, None] != np.arange(5) for side in (targets, predictions))
        assert rates["specificity"] == pytest.approx(reference.recall_score(*others, **options))


def test_the_area_matches_scikit_learn_and_needs_both_sides():
    random = np.random.default_rng(0)
    positive = random.integers(3, size=50)[:, None] == np.arange(3)
    scores = (positive + random.normal(size=(50, 3))).round(1)
    expected = reference.roc_auc_score(positive, scores, average="micro")
    assert metrics.compute_roc_curve(positive, scores).area == pytest.approx(expected)
    assert metrics.compute_roc_curve(np.ones(50, bool), scores[:, 0]) is None


@pytest.mark.parametrize("correct_count", [0, 700, 990, 1000])
def test_independent_sets_get_wilsons_interval(correct_count):
    sets = np.arange(1000)
    expected = binomtest(correct_count, 1000).proportion_ci(method="wilson")
    assert metrics.compute_accuracy_interval(sets < correct_count, sets, sets) == pytest.approx(
        expected, abs=2e-4
    )


@pytest.mark.parametrize("correct_count", [30, 40])
def test_testing_the_same_sets_again_does_not_narrow_the_interval(correct_count):
    once, often = np.arange(40), np.tile(np.arange(40), 10)
    expected = metrics.compute_accuracy_interval(once < correct_count, once, once)
    assert metrics.compute_accuracy_interval(often < correct_count, often, often) == pytest.approx(
        expected
    )


def test_the_interval_covers_when_groups_differ_in_difficulty():
    random, sets = np.random.default_rng(0), np.arange(300)
    groups, covered = sets // 25, []
    for _ in range(400):
        correct = random.uniform(size=300) < random.beta(4, 1, 12)[groups]
        intervals = (
            metrics.compute_accuracy_interval(correct, sets, units) for units in (groups, sets)
        )
        covered.append([low <= 0.8 <= high for low, high in intervals])
    by_group, by_set = np.mean(covered, axis=0)
    assert by_set < 0.8 < 0.92 < by_group < 0.99
