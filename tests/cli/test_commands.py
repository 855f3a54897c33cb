import json
import os
import shutil

import numpy as np
import pytest

from symnet.model import load_model
from tests import synthetic


def parse_json_lines(process):
    return [json.loads(line) for line in process.stdout.splitlines()]


def test_the_demo_model_classifies_the_demo_test_sets(symnet, demo, demo_model):
    sets = sorted(demo.glob("test/*/*"))
    results = parse_json_lines(symnet("predict", demo_model, "--json", *sets))
    assert [result["label"] for result in results] == [path.parent.name for path in sets]
    scores = list(results[0]["scores"].values())
    assert scores == sorted(scores, reverse=True)
    assert sum(scores) == pytest.approx(1)


def test_a_bad_input_keeps_its_line_and_fails_the_command(symnet, demo, demo_model, tmp_path):
    (tmp_path / "cut.zip").write_bytes((demo / "sample.zip").read_bytes()[:900])
    inputs = demo / "sample.zip", tmp_path / "cut.zip", demo / "sample.json"
    first, second, third = parse_json_lines(
        symnet("predict", demo_model, *inputs, "--json", status=1)
    )
    assert first["label"] == third["label"] == "seven"
    assert (second["status"], second["code"]) == (422, "unreadable_input")


def test_batch_reads_a_directory_of_sets(symnet, demo, demo_model):
    assert "--batch" in symnet("predict", demo_model, demo / "test/two", status=1).stderr
    assert symnet("predict", demo_model, demo / "test/two", "--batch").stdout.count(": two") == 3


def test_an_array_with_a_labels_file_is_many_sets(symnet, tmp_path):
    stack, labels = synthetic.make_matrices()
    np.save(tmp_path / "trials.npy", stack)
    (tmp_path / "labels.txt").write_text("\n".join(labels))
    process = symnet("train", "trials.npy", "--labels", "labels.txt", "--verbose", cwd=tmp_path)
    assert "winner" in process.stdout
    assert process.stdout.endswith("symnet serve models/default.symnet\n")
    predict = ["predict", "models/default.symnet", "trials.npy"]
    process = symnet(*predict, "--json", "--batch", cwd=tmp_path)
    assert [result["label"] for result in parse_json_lines(process)] == list(labels)
    assert "trials.npy[18]: c2" in symnet(*predict, cwd=tmp_path).stdout
    (problem,) = parse_json_lines(symnet(*predict, "--json", cwd=tmp_path, status=1))
    assert "--batch" in problem["detail"]


def test_training_loses_neither_a_model_nor_enrolled_sets_without_force(symnet, demo, own_model):
    symnet("enroll", own_model, "septem", demo / "sample.zip")
    train = ["train", demo / "test", "-o", own_model, "--method", "cdl"]
    assert "--force" in symnet(*train, status=1).stderr
    assert "septem/sample" in symnet(*train, "--force", status=1).stderr
    assert "septem" in load_model(own_model).classes
    symnet(*train, "--force", "--drop-enrolled")
    assert "septem" not in load_model(own_model).classes


def test_an_enrolled_set_is_kept_by_its_content_not_its_name(symnet, demo, own_model, tmp_path):
    data = shutil.copytree(demo / "test", tmp_path / "data")
    symnet("enroll", own_model, "seven", demo / "sample.zip")
    train = ["train", data, "-o", own_model, "--method", "cdl", "--force"]
    shutil.make_archive(data / "seven/sample", "zip", demo / "train/seven/seven1")
    assert "seven/sample" in symnet(*train, status=1).stderr
    shutil.copy(demo / "sample.zip", data / "seven")
    symnet(*train)


def test_training_names_the_skipped_files(symnet, demo, tmp_path):
    data = shutil.copytree(demo / "test", tmp_path / "data")
    (data / "one/one2/pen.csv").write_text("1,2\n3,4\n")
    process = symnet("train", data, "-o", tmp_path / "m.symnet", "--method", "cdl")
    assert "Left out of 1 set: pen.csv" in process.stdout


def test_all_damaged_sets_are_named_at_once_or_skipped(symnet, demo, tmp_path):
    data = shutil.copytree(demo / "test", tmp_path / "data")
    for frame in ("one/one2/3.png", "six/six1/16.png"):
        os.truncate(data / frame, 60)
    train = ["train", data, "-o", tmp_path / "m.symnet"]
    for process in (symnet(*train, status=1), symnet(*train, "--skip-damaged")):
        assert "one2/3.png" in process.stderr
        assert "six1/16.png" in process.stderr
    assert len(load_model(tmp_path / "m.symnet").entries) == 28


def test_a_printed_recipe_trains_the_same_pipeline(symnet, demo, demo_model, tmp_path):
    (tmp_path / "r.toml").write_text(symnet("info", demo_model, "--recipe").stdout)
    symnet("train", demo / "train", "--recipe", tmp_path / "r.toml", "-o", tmp_path / "m.symnet")
    first, repeated = (
        parse_json_lines(symnet("predict", model, demo / "sample.zip", "--json"))[0]["scores"]
        for model in (demo_model, tmp_path / "m.symnet")
    )
    assert repeated == pytest.approx(first)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("descriptor = ", "TOML"),
        ('descriptor.name = "shape"\nregularisation = -1', "regularisation"),
        ('descriptor.name = "shape"\nlayers = [{layer = "log"}, {layer = "log"}]', "last layer"),
        ('descriptor.name = "shape"\nlayers = [{layer = "mapping", size = 999}]', "512×512"),
    ],
)
def test_an_invalid_recipe_is_explained(symnet, demo, tmp_path, text, cause):
    (tmp_path / "r.toml").write_text(text)
    process = symnet("train", demo / "test", "--recipe", "r.toml", cwd=tmp_path, status=1)
    assert cause in process.stderr


def test_other_errors_end_in_one_message(symnet, demo, demo_model, tmp_path):
    assert "symnet train" in symnet("info", tmp_path / "absent.symnet", status=1).stderr
    assert "not empty" in symnet("demo", demo, status=1).stderr
    shutil.copytree(demo / "test/one", tmp_path / "data/one")
    assert "one" in symnet("train", "data", cwd=tmp_path, status=1).stderr
    strict = os.environ | {"SYMNET_MAX_FRAMES": "3"}
    assert (
        "limit" in symnet("predict", demo_model, demo / "sample.zip", env=strict, status=1).stderr
    )


def test_labels_cannot_inject_terminal_escapes(symnet, demo, tmp_path):
    shutil.copytree(demo / "test/one", tmp_path / "data/one")
    shutil.copytree(demo / "test/two", tmp_path / "data/\x1b[2Jtwo")
    symnet("train", "data", cwd=tmp_path)
    output = symnet("info", tmp_path / "models/default.symnet").stdout
    assert "[2Jtwo" in output
    assert "\x1b" not in output


def test_training_prints_the_interval_the_recalls_and_the_confused_pairs(symnet, tmp_path):
    stack, labels = synthetic.make_matrices(each=10)
    labels[0] = "c2"
    np.save(tmp_path / "trials.npy", stack)
    (tmp_path / "labels.txt").write_text("\n".join(labels))
    output = symnet("train", "trials.npy", "--labels", "labels.txt", cwd=tmp_path).stdout
    low, high = load_model(tmp_path / "models/default.symnet").pipeline.accuracy_interval
    assert f"(95% interval {low:.1%} to {high:.1%})" in output
    assert "Class  Recall\nc2     90.9%\nc0     100.0%" in output
    assert "Most confused:\n  c2 taken for c0: 1 set\n" in output
    assert "Ridge" not in output
