"""Research data through the real command and a real server."""

import csv
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from benchmarks import data
from symnet import SymNetClassifier
from tests.serving import run_server
from tests.synthetic import make_recordings

INPUTS = data.DATA_DIRECTORY.parent / "inputs"
ROOT = Path(__file__).parents[1]
TOLERANCE = {"same": 2e-3, "same-or-refused": 2e-3, "close": 0.1}


def find_code_blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def test_the_readmes_python_runs(tmp_path):
    (code,) = find_code_blocks("README.md", "python")
    output = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert f"# {output}" in code


def test_the_readmes_timeline_commands_run(symnet, demo, tmp_path):
    (tmp_path / "demo").symlink_to(demo)
    (commands,) = (block for block in find_code_blocks("README.md", "sh") if "--timeline" in block)
    *_, predicted = [symnet(*line.split()[1:], cwd=tmp_path) for line in commands.splitlines()]
    assert re.search("resting.*walking.*running.*cycling", predicted.stdout, re.DOTALL)


def test_the_documented_recipes_train(symnet, demo, tmp_path):
    for_images, for_signals = find_code_blocks("docs/recipes.md", "toml")
    (tmp_path / "r.toml").write_text(for_images)
    symnet("train", demo / "train", "--recipe", "r.toml", cwd=tmp_path)
    done = symnet("predict", tmp_path / "models/default.symnet", demo / "sample.zip")
    assert ": seven" in done.stdout
    (tmp_path / "r.toml").write_text(for_signals)
    classifier = SymNetClassifier(recipe=tmp_path / "r.toml").fit(*make_recordings())
    assert classifier.score(*make_recordings(seed=1)) > 0.9


def test_eth80_over_http_as_zips_and_as_matrices(research, symnet, tmp_path):
    whole = research("eth80")
    all_files = whole.write(tmp_path / "all")
    for number, (train, _) in enumerate(whole.make_splits()):
        for label, name in zip(train.labels, train.names, strict=True):
            (class_directory := tmp_path / f"train{number}" / label).mkdir(
                parents=True, exist_ok=True
            )
            (class_directory / name).symlink_to(all_files / label / name)
        symnet("train", tmp_path / f"train{number}", "-o", tmp_path / f"models/{number}.symnet")

    correct = {"/classify": [], "/covariance": []}
    with run_server(tmp_path / "models") as server:
        for index, (label, name) in enumerate(zip(whole.labels, whole.names, strict=True)):
            archive = shutil.make_archive(tmp_path / "set", "zip", all_files / label / name)
            matrix = np.cov(data.reduce_frames(whole.sets[index]).T)
            bodies = Path(archive).read_bytes(), json.dumps({"matrix": matrix.tolist()})
            for number in np.flatnonzero([not mask[index] for mask in whole.masks]):
                for route, body in zip(correct, bodies, strict=True):
                    result = server.client.post(f"{route}?model={number}", content=body).json()
                    correct[route].append(result["label"] == label)
    assert np.mean(correct["/classify"]) >= 0.986
    assert np.mean(correct["/covariance"]) >= 0.93


@pytest.mark.skipif(not INPUTS.is_dir(), reason="The collection of awkward files is absent.")
@pytest.mark.parametrize("name", ["eth80", "bci-iv-2a", "japanese-vowels"])
def test_awkward_files_over_http_and_through_predict(name, research, symnet, tmp_path):
    with (INPUTS / "cases.csv").open() as file:
        cases = [case for case in csv.DictReader(file) if case["data"] == name]
    paths = [INPUTS / "files" / case["name"] for case in cases]
    model = tmp_path / "m.symnet"
    symnet("train", research(name).make_splits()[0][0].write(tmp_path / "data"), "-o", model)

    printed = symnet("predict", model, "--json", *paths, status=1).stdout.splitlines()
    with run_server(model) as server:
        served = [
            server.client.post(case["route"], files={"file": (path.name, path.read_bytes())}).text
            for case, path in zip(cases, paths, strict=True)
        ]
    for bodies in (printed, served):
        results = {case["name"]: json.loads(b) for case, b in zip(cases, bodies, strict=True)}
        for case in cases:
            assert_matches_reference(case, results[case["name"]], results[cases[0]["name"]])


def assert_matches_reference(case, result, reference):
    if "detail" in result:
        assert case["expect"].endswith("refused"), (case, result)
        assert 400 <= result["status"] < 500
        cause = result["detail"].replace(case["name"], "").lower()
        assert any(word in cause for word in case["detail"].split()), (case, result)
        return
    assert case["expect"] != "refused", case
    assert sum(result["scores"].values()) == pytest.approx(1)
    if tolerance := TOLERANCE.get(case["expect"]):
        assert (result["label"], result["frames"]) == (reference["label"], reference["frames"])
        assert result["scores"] == pytest.approx(reference["scores"], abs=tolerance), case
