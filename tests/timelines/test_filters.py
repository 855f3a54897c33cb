"""The resampler and the band filter, against analytic signals and SciPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from symnet.data.filtering import BandFilter
from symnet.data.resampling import Resampler, resample
from symnet.errors import UnusableInputError

NOISE = np.random.default_rng(0).normal(5, 1, (400, 2))
split_indices = st.lists(st.integers(1, len(NOISE)), max_size=30).map(sorted)


def make_tone(frequency, rate, row_count):
    return np.sin(2 * np.pi * frequency * np.arange(row_count) / rate + 1)[:, None]


def push_chunks(stage, indices, rows=NOISE):
    outputs = [stage.push(chunk) for chunk in np.split(rows, indices)]
    return np.concatenate([*outputs, stage.push(rows[:0], is_last=True)])


@pytest.mark.parametrize(("rate", "new_rate"), [(100, 50), (50, 128), (44100, 8000), (49.7, 50)])
def test_resampling_keeps_a_tone_and_its_phase(rate, new_rate):
    frequency = min(rate, new_rate) / 5
    actual = resample(make_tone(frequency, rate, 3000), rate, new_rate)
    assert len(actual) == np.ceil(3000 * new_rate / rate)
    expected = make_tone(frequency, new_rate, len(actual))
    np.testing.assert_allclose(actual[25:-25], expected[25:-25], atol=3e-3)


@pytest.mark.parametrize(("rate", "new_rate"), [(44_100, 8000), (8000, 48_000), (48_000, 16_000)])
def test_long_audio_is_resampled_as_its_short_blocks_are(rate, new_rate):
    samples = np.random.default_rng(0).normal(size=(200_000 * rate // 48_000, 2))
    expected = push_chunks(Resampler(rate, new_rate), range(90, len(samples), 90), samples)
    np.testing.assert_allclose(resample(samples, rate, new_rate), expected, 0, 1e-13)


def test_downsampling_removes_what_would_alias():
    assert abs(resample(make_tone(40, 200, 2000), 200, 50)[20:-20]).max() < 3e-3


def test_a_constant_stays_constant_up_to_the_edges():
    assert (resample(np.full((50, 1), 0.1), 30, 47) == 0.1).all()
    assert (BandFilter((1, 20), 50, 20).push(np.full((50, 1), 0.1)) == 0).all()


def test_an_implausible_rate_is_refused():
    with pytest.raises(UnusableInputError, match=r"0\.05 Hz cannot be resampled to 50 Hz"):
        resample(NOISE, 0.05, 50)


@given(split_indices, st.floats(2, 3000))
def test_resampling_does_not_depend_on_the_chunks(indices, rate):
    expected = resample(NOISE, rate, 50)
    np.testing.assert_allclose(push_chunks(Resampler(rate, 50), indices), expected, 0, 1e-13)


@given(split_indices, st.sampled_from([(1, 20), (0, 10), (2, None)]))
def test_filtering_does_not_depend_on_the_chunks(indices, band):
    expected = BandFilter(band, 50, 64).push(NOISE)
    np.testing.assert_array_equal(push_chunks(BandFilter(band, 50, 64), indices), expected)


@pytest.mark.parametrize("frequency", [0.2, 1, 10, 45, 80])
def test_the_gain_is_that_of_a_butterworth_filter(frequency):
    output = BandFilter((1, 45), 256, 256).push(make_tone(frequency, 256, 256 * 60))
    _, response = signal.freqz_zpk(
        *signal.butter(4, (1, 45), "bandpass", output="zpk", fs=256), [frequency], fs=256
    )
    assert output[256 * 20 :].std() * np.sqrt(2) == pytest.approx(abs(response[0]), rel=0.01)


def test_an_offset_and_a_drift_cause_no_transient_at_the_start():
    rows = make_tone(10, 256, 512) + 5000 + np.linspace(0, 3, 512)[:, None]
    assert abs(BandFilter((1, 45), 256, 256).push(rows)).max() < 1.3


@given(st.integers(1, 200), st.integers(1, 32), st.integers(500, 9000))
def test_any_simple_ratio_is_resampled_as_its_short_blocks_are(rate, new_rate, row_count):
    samples = np.random.default_rng(0).normal(size=(row_count, 2))
    expected = push_chunks(Resampler(rate, new_rate), range(200, row_count, 200), samples)
    np.testing.assert_allclose(resample(samples, rate, new_rate), expected, 0, 1e-13)
