"""The default model's floors on the research data, measured as the benchmarks measure them.

Whole protocols that take minutes run only with SYMNET_FULL_TESTS=1.
"""

import os

import numpy as np
import pytest

from benchmarks import accuracy, robustness

pytestmark = pytest.mark.usefixtures("research")
FULL_TESTS = bool(os.environ.get("SYMNET_FULL_TESTS"))
ETH80_SPLIT_COUNT = None if FULL_TESTS else 3
full = pytest.mark.skipif(not FULL_TESTS, reason="It takes minutes. Set SYMNET_FULL_TESTS=1.")


def check_floors(name, split_count, floor):
    dataset = accuracy.load_splits(name, split_count)
    labels, weights = accuracy.weigh_test_sets(name, dataset)
    results = [result for *_, results in accuracy.run_splits(dataset) for result in results]
    correct = labels == [result["label"] for result in results]
    assert np.average(correct, weights=weights) >= floor
    assert accuracy.compute_unknown_rate(results) <= 0.1
    return accuracy.compute_calibration_error(results, correct, weights)


@pytest.mark.parametrize(
    ("name", "floor"),
    [
        ("utkinect", 0.97),
        ("japanese-vowels", 0.985),
        ("bci-iv-2a", 0.84),
        ("libras", 0.985),
        ("racket-sports", 0.89),
        pytest.param("msr-action3d", 0.92, marks=full),
        pytest.param("pen-digits", 0.98, marks=full),
        pytest.param("muse-p300", 0.69, marks=full),
        pytest.param("esc10", 0.91, marks=full),
    ],
)
def test_signal_accuracy_calibration_and_unknown_rate(name, floor):
    assert check_floors(name, None, floor) <= 0.08


@full
@pytest.mark.usefixtures("hub_weights")
@pytest.mark.parametrize(
    ("name", "floor"),
    [
        ("eth80", 0.986),
        ("virus", 0.97),
        ("ucf-sports", 0.55),
        ("gtsrb-tracks", 0.72),
        ("weizmann", 0.97),
    ],
)
def test_image_accuracy_calibration_and_unknown_rate(name, floor):
    assert check_floors(name, None, floor) <= 0.08


def test_eth80_takes_the_fast_path_with_a_frame_budget():
    runs = accuracy.fit_default_models("eth80", ETH80_SPLIT_COUNT)
    recipes = [
        [(b.descriptor.name, b.descriptor.frames) for b in m.recipe_.branches] for m, _ in runs
    ]
    assert recipes == [[("shape", 16)]] * len(runs)
    assert accuracy.classify_test_sets(runs)[1].mean() >= 0.975


def test_short_probes():
    correct_rate, calibration_error, unknown_rate = robustness.measure_short_probes(
        ETH80_SPLIT_COUNT
    )
    assert correct_rate >= 0.92
    assert calibration_error <= 0.08
    assert unknown_rate <= 0.1


@pytest.mark.parametrize("axis", [1, 2])
def test_other_proportions(axis):
    assert robustness.measure_widened_accuracy(axis, ETH80_SPLIT_COUNT) >= 0.9


@full
@pytest.mark.parametrize("factor", [0.5, 5])
def test_another_sampling_rate(factor):
    assert robustness.measure_resampled_accuracy("msr-action3d", factor) >= 0.92


def test_foreign_sets_and_other_units():
    assert robustness.measure_foreign_unknown_rate("eth80", "virus", ETH80_SPLIT_COUNT) >= 0.95
    assert robustness.measure_unit_robustness("utkinect", 1 / 9.81) == 1


@pytest.mark.parametrize("at_random", [True, False])
def test_a_rare_class(at_random):
    assert robustness.measure_rare_class_recalls(at_random).min() >= 0.8


@full
def test_accuracy_reported_over_groups_holds_for_new_people():
    assert np.ptp(robustness.measure_group_accuracies()) <= 0.05
