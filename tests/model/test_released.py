"""Model files in each released format must open, and answer as they did. Never rewrite them."""

import json
import tarfile
from pathlib import Path

import pytest

from symnet.errors import ModelFileError
from symnet.io.sources import make_path_source
from symnet.model import add_sets, load_model, update_model
from tests.model.released.write_archive import OPTIONS


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    directory = tmp_path_factory.mktemp("released")
    with tarfile.open(Path(__file__).parent / "released/format-1.tar.zst") as archive:
        archive.extractall(directory, filter="data")
    return directory


def assert_same_results(model, probes, expected_lines):
    for probe, line in zip(probes, expected_lines, strict=True):
        actual, expected = model.classify(model.read(probe)), json.loads(line)
        assert actual["scores"] == pytest.approx(expected["scores"], abs=1e-3)
        assert actual["unknown"] == expected["unknown"]
        distances = [neighbor["distance"] for neighbor in expected["neighbors"]]
        assert [n["distance"] for n in actual["neighbors"]] == pytest.approx(distances, rel=1e-2)


@pytest.mark.parametrize("name", OPTIONS)
def test_a_format_1_file_answers_as_it_did_and_accepts_an_enrolment(released, name):
    path = released / f"{name}.symnet"
    try:
        model = load_model(path, load_resources=False)
        model.load_resources()
    except ModelFileError as error:
        if name == "images-pretrained" and "cannot run here" in str(error):
            pytest.skip("The pretrained weights are not available.")
        raise
    probes = [make_path_source(p) for p in sorted(released.glob(f"{name.split('-')[0]}/probes/*"))]
    expected = path.with_suffix(".jsonl").read_text().splitlines()
    assert model.summarize()["enrolled"] == 3
    assert_same_results(model, probes, expected)

    update_model(path, lambda unchanged: unchanged)
    assert_same_results(load_model(path), probes, expected)
    update_model(path, lambda old: add_sets(old, "new", probes[-1:]))
    model = load_model(path)
    assert model.classify(model.read(probes[-1]))["label"] == "new"
