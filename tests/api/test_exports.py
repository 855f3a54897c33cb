"""Every kind of export gets the clean file's answer from a model of clean files."""

import numpy as np
import pytest

from benchmarks.export_kinds import KINDS, LOSSY_KINDS, RATE, export_recording
from symnet import SymNetClassifier
from symnet.io.sources import make_upload_source
from tests.serving import run_server

TIMES = np.arange(60)[:, None] / RATE


def make_movement(channel, seed):
    """Slow waves about an offset, of which that in `channel` is the largest."""
    random = np.random.default_rng(seed)
    waves = np.sin(TIMES * random.uniform(4, 9, 6) + random.uniform(0, 7, 6))
    return 3 + np.arange(6) + waves * np.where(np.arange(6) == channel, 0.5, 0.1)


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    files = (export_recording(make_movement(seed % 3, seed), ["clock"]) for seed in range(18))
    sets = [make_upload_source("set.csv", data[".csv"]) for data in files]
    directory = tmp_path_factory.mktemp("exports")
    SymNetClassifier(descriptor="channels").fit(sets, [*"abc" * 6]).save(
        directory / "default.symnet"
    )
    with run_server(directory, api_key="", admin_key="") as server:
        yield server.client


def classify_export(client, values, kinds):
    files = [("file", ("set" + k, data)) for k, data in export_recording(values, kinds).items()]
    return client.post("/classify", files=files).raise_for_status().json()


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_gets_the_clean_answer(client, kind):
    clean, result = (classify_export(client, make_movement(1, 99), k) for k in ([], [kind]))
    assert (clean["label"], result["label"], clean["warnings"]) == ("b", "b", [])
    assert result["scores"] == pytest.approx(
        clean["scores"], abs=0.05 if kind in LOSSY_KINDS else 1e-6
    )
    assert result["warnings"] or kind not in LOSSY_KINDS


def test_the_model_file_keeps_the_length(client):
    result = classify_export(client, make_movement(1, 99)[:9], [])
    assert "it has 0.3 s, and the model's typical set has 2 s" in result["warnings"][0]
