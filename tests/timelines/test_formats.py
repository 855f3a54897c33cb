"""EDF, BDF and MNE objects, against what MNE reads from the same files."""

import edfio
import mne
import numpy as np
import pytest

from symnet.data.contents import InputSpec
from symnet.errors import LimitError, UnreadableInputError, UnusableInputError
from symnet.io import read_set
from symnet.io.interpret.arrays import load_source
from symnet.io.interpret.files import find_set
from symnet.io.readers import edf
from symnet.io.sources import make_array_source, make_path_source, make_upload_source
from symnet.limits import Limits, ReadContext

RATE = 100
VALUES = np.random.default_rng(0).normal(0, 20, (30 * RATE, 2))
ANNOTATIONS = [(0.5, 2.0, "rest"), (2.5, 2.0, "rest"), (21.25, None, "händ")]


def write_edf(path, extra_signals=()):
    kind, signal = (
        (edfio.Bdf, edfio.BdfSignal) if path.suffix == ".bdf" else (edfio.Edf, edfio.EdfSignal)
    )
    signals = [signal(v, RATE, label=n) for v, n in zip(VALUES.T, ["C3", "C4"], strict=True)]
    annotations = [edfio.EdfAnnotation(*annotation) for annotation in ANNOTATIONS]
    kind([*signals, *extra_signals], annotations=annotations).write(path)
    return path


def load_table(source, read_context=None):
    read_context = read_context or ReadContext()
    return load_source(find_set(source, read_context)[0], read_context)


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(edf, "BLOCK_VALUES", 2000)


@pytest.mark.parametrize("name", ["a.edf", "a.bdf"])
def test_a_file_and_its_raw_object_are_the_same_table(tmp_path, name):
    path = write_edf(tmp_path / name)
    raw = mne.io.read_raw(path, verbose="error")
    for table in (load_table(make_path_source(path)), load_table(make_array_source(raw))):
        np.testing.assert_allclose(table.values, VALUES, atol=0.01)
        assert (table.names, table.rate) == (("C3", "C4"), RATE)
        assert table.annotations == ((50, 250, "rest"), (250, 450, "rest"), (2125, 2126, "händ"))


def test_a_cropped_raw_object_counts_from_its_own_start(tmp_path):
    raw = mne.io.read_raw(write_edf(tmp_path / "a.edf"), verbose="error").crop(20)
    raw.annotations.append(22, 1, "BAD_blink")
    assert load_table(make_array_source(raw)).annotations == ((125, 126, "händ"),)


def test_a_held_trigger_is_one_event_without_the_amplifier_state(tmp_path):
    codes = np.full(len(VALUES), 2**20)
    codes[590:620] += 7  # It spans two blocks.
    bounds = -(2**23), 2**23 - 1
    status = edfio.BdfSignal(codes.astype(float), RATE, label="Status", physical_range=bounds)
    table = load_table(make_path_source(write_edf(tmp_path / "a.bdf", [status])))
    assert np.flatnonzero(table.values[:, 2]).tolist() == [590]
    assert table.values[590, 2] == 7


def test_a_slower_signal_is_repeated_and_named(tmp_path):
    slow = edfio.EdfSignal(np.arange(30.0), 1, label="Temperature")
    table = load_table(make_path_source(write_edf(tmp_path / "a.edf", [slow])))
    np.testing.assert_allclose(table.values[:, 2], np.arange(30).repeat(RATE), atol=0.01)
    assert "Temperature" in table.warnings[0]


def test_a_truncated_file_keeps_its_whole_records(tmp_path):
    data = write_edf(tmp_path / "a.edf").read_bytes()
    table = load_table(make_upload_source("a", data[:-100]))
    assert len(table.values) == 29 * RATE
    assert "29 of its 30 data records" in table.warnings[0]


def test_a_discontinuous_file_is_refused(tmp_path):
    data = write_edf(tmp_path / "a.edf").read_bytes().replace(b"EDF+C", b"EDF+D")
    assert len(load_table(make_upload_source("a", data)).values) == len(VALUES)
    with pytest.raises(UnusableInputError, match="discontinuous"):
        load_table(make_upload_source("a", data.replace(b"+29\x14", b"+99\x14")))


def test_limits_apply_to_the_declared_size(tmp_path):
    with pytest.raises(LimitError, match="3,000 rows"):
        find_set(make_path_source(write_edf(tmp_path / "a.edf")), ReadContext(Limits(rows=2999)))


@pytest.mark.parametrize("name", ["a.edf", "a.bdf"])
def test_a_damaged_header_is_read_or_refused(tmp_path, name):
    data, rng = write_edf(tmp_path / name).read_bytes(), np.random.default_rng(0)
    refusal_count = 0
    for offset in rng.integers(184, 1024, 150):
        text = rng.choice([b"0", b"-1", b"9999", b"1e99", b"nan", b"\xff"])
        damaged = data[:offset] + text + data[offset + len(text) :]
        try:
            assert np.isfinite(
                read_set(make_upload_source("a", damaged), InputSpec("tables", 2)).values
            ).all()
        except UnreadableInputError, UnusableInputError, LimitError:
            refusal_count += 1
    assert refusal_count


def test_one_epoch_is_a_set_without_its_stimulus_channel():
    info = mne.create_info(["C3", "C4", "STI"], RATE, ["eeg", "eeg", "stim"])
    epochs = mne.EpochsArray(VALUES.reshape(-1, 3, 50), info, verbose="error")
    table = load_table(make_array_source(epochs[3]))
    assert (table.names, table.rate) == (("C3", "C4"), RATE)
    np.testing.assert_array_equal(table.values, epochs.get_data()[3, :2].T)
    with pytest.raises(UnusableInputError, match="40 epochs"):
        load_table(make_array_source(epochs))
