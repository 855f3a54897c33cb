"""Floors for the figures of docs/timelines.md, on the research data."""

import pytest

from benchmarks.timelines import accuracy
from tests.api.tools import FULL_TESTS

pytestmark = pytest.mark.usefixtures("research")


def test_activities_of_new_people():
    score = accuracy.score_hapt(**accuracy.HAPT_WINDOWS)
    assert score.accuracy >= 0.92
    assert score.unknown <= 0.1
    assert score.reported == pytest.approx(score.accuracy, abs=0.05)


@pytest.mark.skipif(not FULL_TESTS, reason="Set SYMNET_FULL_TESTS.")
def test_a_chosen_window_is_about_as_good():
    score = accuracy.score_hapt()
    assert score.accuracy >= accuracy.score_hapt(**accuracy.HAPT_WINDOWS).accuracy - 0.02
    assert score.reported == pytest.approx(score.accuracy, abs=0.05)


def test_flicker_epochs_with_hidden_markers():
    assert accuracy.score_ssvep().accuracy >= 0.95


@pytest.mark.parametrize("index", range(3 if FULL_TESTS else 1))
def test_joined_clips(research, index):
    assert accuracy.score_joined_clips(*research("weizmann").make_splits()[index]).accuracy >= 0.85
