"""Audio files as recorders, editors and browsers write them."""

import io
import wave

import av
import numpy as np
import pytest
from scipy import signal
from scipy.io import wavfile

import symnet
from symnet.data.contents import InputSpec
from symnet.errors import LimitError, SymNetError, UnusableInputError
from symnet.io import read_set
from symnet.io.interpret.files import find_set
from symnet.io.readers.audio import BLOCK_SAMPLES
from symnet.io.sources import make_upload_source
from symnet.limits import Limits, ReadContext

RATE = 16_000
MONO, STEREO, SENSORS = (InputSpec("audio", width, rate=RATE) for width in (1, 2, 3))
# The container, the codec, and a rate and a layout that the encoder takes.
ENCODINGS = {
    "flac": ("flac", "flac", 44_100, "stereo"),
    "vorbis": ("ogg", "vorbis", 44_100, "stereo"),
    "opus": ("ogg", "libopus", 48_000, "mono"),
    "mp3": ("mp3", "libmp3lame", 22_050, "mono"),
    "m4a": ("ipod", "aac", 48_000, "stereo"),
    "aac": ("adts", "aac", 32_000, "mono"),
    "webm": ("webm", "libopus", 48_000, "mono"),
    "wav24": ("wav", "pcm_s24le", 96_000, "stereo"),
    "aiff": ("aiff", "pcm_s16be", 8000, "mono"),
}


class Pipe(io.BytesIO):
    """Unseekable, so that a muxer cannot go back to state the duration, as in a browser."""

    def seekable(self):
        return False


def make_sound(label, rate, seed=0, seconds=1.0):
    """A sweep up, a sweep down or a pulsed tone, at a random pitch and level, in noise."""
    random = np.random.default_rng(seed)
    times = np.arange(int(rate * seconds)) / rate
    low, high = random.uniform(0.8, 1.2) * np.array([400, 2400])
    sound = {
        "up": signal.chirp(times, low, seconds, high),
        "down": signal.chirp(times, high, seconds, low),
        "pulses": np.sin(2 * np.pi * 2 * low * times) * (times % 0.2 < 0.1),
    }[label]
    return random.uniform(0.1, 0.8) * (sound + random.normal(0, 0.01, len(times)))


def encode_sound(encoding, label="up", seed=0, seconds=1.0, buffer_type=io.BytesIO):
    container_name, codec, rate, layout = ENCODINGS[encoding]
    samples = make_sound(label, rate, seed, seconds).astype(np.float32)
    planes = np.tile(samples, (av.AudioLayout(layout).nb_channels, 1))
    with av.open(buffer := buffer_type(), "w", format=container_name) as container:
        track = container.add_stream(codec, rate, layout=layout, options={"strict": "-2"})
        frame = av.AudioFrame.from_ndarray(planes, format="fltp", layout=layout)
        frame.rate, frame.pts = rate, 0
        container.mux(track.encode(frame) + track.encode(None))
    return buffer.getvalue()


def encode_wav(samples, rate=RATE):
    wavfile.write(buffer := io.BytesIO(), rate, samples)
    return buffer.getvalue()


def read_bytes(data, input_spec=MONO, **limits):
    read_context = ReadContext(Limits(**limits))
    return read_set(make_upload_source("sound.bin", data), input_spec, read_context=read_context)


def write_sets(directory, encode_set, labels, count=5):
    for label in labels:
        (directory / label).mkdir()
        for seed in range(count):
            (directory / label / f"{seed}.dat").write_bytes(encode_set(label, seed))
    paths = sorted(directory.glob("*/*"))
    return paths, [path.parent.name for path in paths]


@pytest.fixture(scope="module")
def sound_model(tmp_path_factory):
    """Trained on mixed formats, rates and channel counts, with a class of digital silence."""

    def encode_set(label, seed):
        if label == "silence":
            return encode_wav(np.zeros(RATE + 999 * seed, np.int16))
        return encode_sound(["flac", "mp3", "aiff", "opus", "m4a"][seed], label, seed)

    labels = "up", "down", "pulses", "silence"
    paths, labels = write_sets(tmp_path_factory.mktemp("sounds"), encode_set, labels)
    return symnet.SymNetClassifier().fit(paths, labels)


@pytest.mark.parametrize("channel_count", [1, 2, 3, 8, 11])
@pytest.mark.parametrize(
    ("dtype", "scale", "offset"),
    [("u1", 2**7, 2**7), ("i2", 2**15, 0), ("i4", 2**31, 0), ("f4", 1, 0), ("f8", 1, 0)],
)
def test_wav_samples_are_exact_at_any_depth_and_channel_count(dtype, scale, offset, channel_count):
    expected = np.random.default_rng(0).integers(-128, 128, (500, channel_count)) / 128
    data = encode_wav((expected * scale + offset).astype(dtype))
    series = read_bytes(data, InputSpec("audio", channel_count, rate=RATE))
    np.testing.assert_array_equal(series.values, expected)
    assert (series.rate, series.warnings) == (RATE, ())


@pytest.mark.parametrize("buffer_type", [io.BytesIO, Pipe])
@pytest.mark.parametrize("encoding", sorted(ENCODINGS.keys() - {"m4a", "aiff"}))
def test_every_encoding_gives_the_sound_at_the_rate_of_the_model(encoding, buffer_type):
    series = read_bytes(encode_sound(encoding, buffer_type=buffer_type))
    expected = make_sound("up", RATE)
    assert series.rate == RATE
    assert len(series.values) == pytest.approx(RATE, rel=0.1)
    match = signal.correlate(series.values[:, 0], expected).max() / (expected @ expected)
    assert match == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_probe_in_any_encoding_is_classified(sound_model, encoding, tmp_path):
    labels = ["up", "down", "pulses"]
    for label in labels:
        (tmp_path / label).write_bytes(encode_sound(encoding, label, seed=20))
    assert sound_model.predict([tmp_path / label for label in labels]).tolist() == labels


def test_silence_is_a_class_and_the_model_survives_its_file(sound_model, tmp_path):
    (tmp_path / "probe").write_bytes(encode_wav(np.zeros((44_100, 2), np.int16), 44_100))
    sound_model.save(tmp_path / "model.symnet")
    loaded = symnet.load(tmp_path / "model.symnet")
    assert loaded.predict([tmp_path / "probe"]).tolist() == ["silence"]
    assert loaded.model_.summarize()["input"]["kind"] == "audio"


def test_noise_is_unknown_although_the_middle_of_each_training_sound_is_noise(tmp_path):
    def encode_set(label, seed):
        samples = np.random.default_rng(seed).normal(0, 0.01, RATE)
        samples[:4000] += make_sound(label, RATE, seed, 0.25) if label != "noise" else 0
        return encode_wav(samples.astype(np.float32))

    model = symnet.SymNetClassifier().fit(*write_sets(tmp_path, encode_set, ["up", "down"], 8))
    probes = [make_upload_source(label, encode_set(label, 20)) for label in ("up", "noise")]
    assert [result["unknown"] for result in model.classify(probes)] == [False, True]


def test_sensors_that_differ_only_in_which_channel_vibrates_are_told_apart(tmp_path):
    def encode_set(label, seed):
        samples = np.random.default_rng(seed).normal(0, 0.05, (4000, 3))
        samples[:, "xyz".index(label)] += make_sound("pulses", RATE, seed, 0.25)
        return encode_wav(samples.astype(np.float32))

    paths, labels = write_sets(tmp_path, encode_set, "xyz", count=8)
    is_training = np.arange(len(paths)) % 2 == 0
    paths, labels = np.array(paths), np.array(labels)
    model = symnet.SymNetClassifier().fit(list(paths[is_training]), labels[is_training])
    assert model.score(list(paths[~is_training]), labels[~is_training]) == 1


def test_mono_and_stereo_are_interchangeable_but_sensors_are_not():
    left_right = np.random.default_rng(0).uniform(-1, 1, (100, 2))
    mono = read_bytes(encode_wav(left_right), MONO)
    np.testing.assert_allclose(mono.values[:, 0], left_right.mean(axis=1))
    stereo = read_bytes(encode_wav(left_right[:, 0]), STEREO)
    np.testing.assert_array_equal(stereo.values, left_right[:, [0, 0]])
    assert stereo.warnings == ("Mixed 1 channel to the model's 2.",)
    with pytest.raises(UnusableInputError, match="has 2 channels, but the model takes 3"):
        read_bytes(encode_wav(left_right), SENSORS)


def test_blocks_are_bounded_and_join_to_the_whole_recording():
    samples = np.random.default_rng(0).integers(-9999, 9999, (3 * BLOCK_SAMPLES // 2, 2), np.int16)
    lazy, _ = find_set(make_upload_source("long.wav", encode_wav(samples)), ReadContext())
    blocks = [block.values for block in lazy.iter_blocks(None)]
    assert max(block.size for block in blocks) < 1.1 * BLOCK_SAMPLES
    np.testing.assert_array_equal(np.concatenate(blocks), samples / 2**15)


@pytest.mark.parametrize("buffer_type", [io.BytesIO, Pipe])
@pytest.mark.parametrize("encoding", ["flac", "webm", "mp3"])
def test_audio_past_the_limit_is_refused_by_its_whole_size(encoding, buffer_type):
    data = encode_sound(encoding, seconds=2, buffer_type=buffer_type)
    with pytest.raises(LimitError, match=r"has at least (\d,)?\d{3},\d{3} bytes.*limit is 1,000 "):
        read_bytes(data, unpacked_bytes=1000)


def test_a_header_that_understates_the_duration_is_refused():
    data = bytearray(encode_sound("flac", seconds=4))
    data[22:26] = (100).to_bytes(4)  # The sample count in STREAMINFO.
    with pytest.raises(SymNetError, match="damaged"):
        read_bytes(data)


def test_a_wav_file_without_samples_or_with_nan_is_refused():
    with wave.open(buffer := io.BytesIO(), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
    with pytest.raises(SymNetError, match="no audio samples"):
        read_bytes(buffer.getvalue())
    with pytest.raises(UnusableInputError, match="finite"):
        read_bytes(encode_wav(np.array([0, np.nan, 1], np.float32)))


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_damaged_file_gives_finite_samples_or_an_input_error(encoding):
    data, random = encode_sound(encoding, seconds=0.3), np.random.default_rng(0)
    for trial in range(12):
        damaged = np.frombuffer(data, np.uint8)[: len(data) * (trial % 4 + 1) // 4].copy()
        damaged[random.integers(12, min(len(damaged), 100 * (trial + 1)), 4)] = random.integers(256)
        try:
            series = read_bytes(damaged.tobytes())
        except SymNetError:
            continue
        assert np.isfinite(series.values).all()


def test_audio_is_refused_by_a_model_of_images_and_among_tables(tmp_path):
    with pytest.raises(UnusableInputError, match="holds audio, but the model takes images"):
        read_bytes(encode_sound("mp3"), InputSpec("images", 400))
    (tmp_path / "sound.mp3").write_bytes(encode_sound("mp3"))
    table = np.random.default_rng(0).normal(size=(50, 2))
    with pytest.raises(UnusableInputError, match=r"mixes .*audio \(.*sound.mp3"):
        symnet.SymNetClassifier().fit([tmp_path / "sound.mp3", table], ["a", "b"])
