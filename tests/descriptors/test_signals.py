"""The signal descriptors: their formulas against SciPy, and the invariances that they promise."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import fft, linalg, ndimage, signal

from symnet.data.contents import InputSpec, Matrix, TimeSeries
from symnet.descriptors.features import CHUNK_ROWS, Scatter
from symnet.descriptors.registry import fit_descriptor, propose_configs
from symnet.descriptors.signal import bands, spectra, timing, wavelets
from symnet.descriptors.signal.channels import ChannelsConfig
from symnet.descriptors.signal.motion import MotionConfig
from symnet.descriptors.signal.normalizer import normalize_signals
from symnet.descriptors.signal.patterns import CHUNK_STEPS, PatternsConfig
from symnet.descriptors.signal.rhythm import RhythmConfig
from symnet.descriptors.signal.spectrogram import SpectrogramConfig
from symnet.descriptors.signal.waveform import SHRINKAGE, WaveformConfig

SUMMARIES = "covariance", "modulation", "spectrum", "peaks", "envelope"
SPECTROGRAMS = [SpectrogramConfig(summary=name, window=64, bands=8) for name in SUMMARIES]
ORDERED = [
    MotionConfig(),
    MotionConfig(speeds=True, standardise=True),
    MotionConfig(components=2),
    RhythmConfig(),
    RhythmConfig(rich=False),
    RhythmConfig(uniform_time=True),
    PatternsConfig(),
    WaveformConfig(),
    WaveformConfig(evoked=True),
    *SPECTROGRAMS[:2],
]
SCALE_FREE = ORDERED + SPECTROGRAMS[2:]
CONFIGS = [*SCALE_FREE, ChannelsConfig(), ChannelsConfig(components=2, standardise=True)]


def make_walk(step_count, channel_count=4, seed=0):
    return np.random.default_rng(seed).normal(size=(step_count, channel_count)).cumsum(axis=0)


def fit_on_tables(config, tables=None, rate=None):
    tables = tables or [make_walk(300, seed=seed) for seed in range(4)]
    input_spec = InputSpec("tables", tables[0].shape[1], rate=rate)
    return fit_descriptor(config, input_spec, list(map(TimeSeries, tables)))


def to_array(features):
    return features.to_matrix() if isinstance(features, Scatter) else features.values


def describe_table(descriptor, table):
    return to_array(descriptor.describe(TimeSeries(table)))


@pytest.mark.parametrize("config", CONFIGS, ids=str)
@settings(max_examples=8, deadline=None, derandomize=True)
@given(lengths=st.sampled_from([(1, 1), (2, 2), (7, 7, 7), (200, 200), (5, 90), (9000,) * 3]))
def test_a_stack_equals_its_sets_described_one_by_one(config, lengths):
    descriptor = fit_on_tables(config)
    tables = [make_walk(length, seed=seed) * 10**seed for seed, length in enumerate(lengths)]
    tables.append(np.full_like(tables[0], 2.0))
    expected = np.stack([describe_table(descriptor, table) for table in tables])
    actual = to_array(descriptor.describe_stack(list(map(TimeSeries, tables))))
    assert actual.shape[1:] == (descriptor.width,) * (1 if config.yields_vector else 2)
    np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-3, equal_nan=False)


@pytest.mark.parametrize("config", SCALE_FREE, ids=str)
@pytest.mark.parametrize("gain", [1e-200, 1e90])
def test_features_do_not_depend_on_the_gain(config, gain):
    descriptor, table = fit_on_tables(config), make_walk(300, seed=9)
    expected = describe_table(descriptor, table)
    np.testing.assert_allclose(describe_table(descriptor, table * gain), expected, atol=1e-3)


@pytest.mark.parametrize("config", ORDERED, ids=str)
def test_features_depend_on_the_direction_of_time(config):
    descriptor, table = fit_on_tables(config), make_walk(300) * np.linspace(1, 0, 300)[:, None]
    forward, backward = (describe_table(descriptor, table[::step]) for step in (1, -1))
    assert abs(forward - backward).max() > 0.1 * abs(forward).max()


@pytest.mark.parametrize("config", [c for c in SCALE_FREE if not c.components], ids=str)
def test_standardise_makes_the_unit_of_each_channel_irrelevant(config):
    tables, units = [make_walk(300, seed=seed) for seed in range(4)], [1, 1e3, 1e-3, 7]
    config = config.copy_with(standardise=True)
    expected = describe_table(fit_on_tables(config, tables), tables[0])
    rescaled = [table * units for table in tables]
    actual = describe_table(fit_on_tables(config, rescaled), rescaled[0])
    np.testing.assert_allclose(actual, expected, atol=1e-3)


@pytest.mark.parametrize("config", CONFIGS, ids=str)
def test_a_constant_table_has_no_variation_or_is_valid(config):
    descriptor = fit_on_tables(config)
    features = descriptor.describe(TimeSeries(np.full((100, 4), 0.5)))
    assert np.isfinite(features.values).all()
    assert features.trace == 0 or not descriptor.requires_variation


@pytest.mark.parametrize("config", [MotionConfig(speeds=True), WaveformConfig()], ids=str)
def test_features_hardly_depend_on_the_sampling_rate(config):
    slow, fast = (np.sin(np.linspace(0, 3, n)[:, None] * [1, 2, 3, 4]) for n in (60, 600))
    descriptor = fit_on_tables(config, [slow])
    expected = describe_table(descriptor, slow)
    error = np.linalg.norm(describe_table(descriptor, fast) - expected)
    assert error < 0.06 * np.linalg.norm(expected)


def test_velocity_agrees_with_numpy():
    signals = make_walk(9).T
    np.testing.assert_allclose(timing.compute_velocity(signals), np.gradient(signals, axis=1))


def test_octaves_agree_with_scipy():
    blurred = signals = make_walk(100).T
    *details, residual = wavelets.decompose_signals(signals, 5)
    for octave, detail in enumerate(details):
        kernel = np.zeros(2 ** (octave + 1) + 1)
        kernel[:: 2**octave] = 0.25, 0.5, 0.25
        finer, blurred = blurred, ndimage.convolve1d(blurred, kernel, mode="nearest")
        np.testing.assert_allclose(detail, finer - blurred, atol=1e-10)
    np.testing.assert_allclose(residual, blurred, atol=1e-10)


def test_rhythm_is_continuous_across_the_chunks_of_a_long_recording():
    table = make_walk(2 * CHUNK_ROWS + 9)
    descriptor = fit_on_tables(RhythmConfig(octaves=6, rich=False), [table])
    details = wavelets.decompose_signals(normalize_signals(table.T, descriptor.state), 6)[:-1]
    rows = np.vstack(details / descriptor.state["band_rms"][:, None, None])
    actual = describe_table(descriptor, table)[4:28, 4:28]
    np.testing.assert_allclose(actual, rows @ rows.T / len(table), atol=1e-10)


@pytest.mark.parametrize("step_count", [5, 116, CHUNK_ROWS + 7])
def test_waveform_agrees_with_the_dct_of_scipy(step_count):
    table = make_walk(step_count)
    descriptor = fit_on_tables(WaveformConfig(coefficients=12))
    transform = fft.dct(normalize_signals(table.T, descriptor.state), norm="ortho")
    expected = np.pad(transform, ((0, 0), (0, 12)))[:, :12] / np.sqrt(step_count)
    np.testing.assert_allclose(describe_table(descriptor, table), expected.ravel(), atol=1e-10)


def test_evoked_waveform_agrees_with_its_definition():
    table = make_walk(116)
    covariance = np.cov(table.T, bias=True)
    shrunk = covariance + SHRINKAGE * covariance.diagonal().mean() * np.eye(4)
    whitened = np.linalg.solve(linalg.sqrtm(shrunk), signal.detrend(table.T, type="constant"))
    tapered = whitened * np.sqrt(signal.windows.cosine(116))
    expected = fft.dct(tapered, norm="ortho")[:, :40] / np.sqrt(116)
    actual = describe_table(fit_on_tables(WaveformConfig(evoked=True)), table)
    np.testing.assert_allclose(actual, expected.ravel(), atol=1e-10)


def test_patterns_agree_with_the_correlation_of_scipy():
    table = make_walk(CHUNK_STEPS + 50)
    descriptor = fit_on_tables(PatternsConfig(dilations=(3,), filters=5))
    state = descriptor.state
    kernels = np.zeros((5, 4, 25))
    kernels[..., ::3] = state["filters"].reshape(9, 4, 5).T
    padded = np.pad(normalize_signals(table.T, state), ((0, 0), (12, 12)), mode="edge")
    responses = np.vstack([signal.correlate(padded, kernel, "valid") for kernel in kernels]).T
    expected = [*(responses > state["thresholds"][0]).mean(axis=0), *responses.max(axis=0)]
    actual = describe_table(descriptor, table) * state["feature_deviation"] + state["feature_mean"]
    np.testing.assert_allclose(actual, expected, atol=1e-4)


def test_log_spectra_agree_with_welch():
    signals = signal.detrend(np.diff(make_walk(40_000).T), type="constant")
    _, powers = signal.welch(signals, nperseg=64, noverlap=48, detrend=False, return_onesided=False)
    expected = np.log(powers[:, :33] / powers[:, :33].mean() + spectra.SPECTRUM_FLOOR)
    actual = spectra.compute_log_spectra(signals, 64)
    np.testing.assert_allclose(actual, expected - expected.mean(), atol=1e-4)


@pytest.mark.parametrize("frequency", [300, 1000, 3300])
def test_a_tone_is_strongest_in_the_nearest_mel_band(frequency):
    tone = np.sin(2 * np.pi * frequency * np.arange(4000) / 8000)[None]
    powers = spectra.compute_band_powers(tone, spectra.make_mel_filters(256, 24, 8000, 4000), 256)
    mel, max_mel = 2595 * np.log10(1 + np.array([frequency, 4000]) / 700)
    assert powers.mean(axis=1).argmax() == round(mel / max_mel * 25) - 1


def test_silence_around_an_utterance_hardly_changes_the_band_covariance():
    times = np.arange(4000) / 8000
    chirp = (signal.chirp(times, 300, 0.5, 3000) * np.hanning(4000))[:, None]
    descriptor = fit_on_tables(SpectrogramConfig(), [chirp], rate=8000)
    short, long, reverse = (
        describe_table(descriptor, np.pad(sound, (padding, (0, 0))))
        for sound, padding in [(chirp, (640, 640)), (chirp, (6400, 640)), (chirp[::-1], (640, 640))]
    )
    short, long, reverse = (matrix / matrix.trace() for matrix in (short, long, reverse))
    assert np.linalg.norm(long - short) < 0.3 * np.linalg.norm(reverse - short)


def test_modulation_is_strongest_in_the_octave_of_the_tremolo():
    part_count = (bands.FREQUENCY_OCTAVES + 1) * bands.REGION_COUNT
    for octave, period in enumerate([2, 6, 12, 24]):
        levels = np.tile(1 + np.cos(2 * np.pi * np.arange(2000) / period), (8, 1))
        features = bands.compute_modulation_features(np.exp(levels))[3 * 8 :]
        log_rms = features.reshape(3, bands.TIME_OCTAVES + 1, part_count)[0, :-1]
        assert log_rms.max(axis=1).argmax() == octave


def test_envelope_peaks_at_the_rate_of_impacts():
    noise = np.random.default_rng(0).normal(size=(8192, 1))
    bursts = noise * (np.arange(8192)[:, None] % 64 < 16)
    descriptor = fit_on_tables(SpectrogramConfig(summary="envelope", window=1024), [bursts])
    assert describe_table(descriptor, bursts).argmax() == 1024 // 64


def test_components_span_the_subspace_in_which_wide_recordings_vary():
    mixing = np.linalg.qr(make_walk(500, 3))[0]
    tables = [make_walk(40, 3, seed) @ mixing.T for seed in range(6)]
    descriptor = fit_on_tables(ChannelsConfig(components=3), tables)
    covariance = np.cov(tables[0].T)
    from_rows = describe_table(descriptor, tables[0])
    np.testing.assert_allclose(linalg.eigvalsh(from_rows), linalg.eigvalsh(covariance)[-3:])
    np.testing.assert_allclose(descriptor.describe(Matrix(covariance)).values, from_rows, atol=1e-9)


def test_components_are_learned_from_matrices_too():
    mixing = np.linalg.qr(make_walk(300, 3))[0]
    matrices = [Matrix(np.cov(mixing @ make_walk(40, 3, seed).T)) for seed in range(3)]
    descriptor = fit_descriptor(ChannelsConfig(components=3), InputSpec("matrices", 300), matrices)
    assert descriptor.describe(matrices[0]).trace == pytest.approx(matrices[0].values.trace())


def test_the_width_of_every_candidate_is_bounded_whatever_the_channel_count():
    def get_widths(channel_count):
        contents = [TimeSeries(make_walk(80, channel_count, seed)) for seed in range(2)]
        input_spec = InputSpec("tables", channel_count)
        configs = propose_configs(input_spec, contents)
        return [fit_descriptor(config, input_spec, contents).width for config in configs]

    assert get_widths(100) == get_widths(1000)
