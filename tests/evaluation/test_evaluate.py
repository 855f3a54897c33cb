import json

import numpy as np
import pytest
from sklearn import metrics

from symnet import SymNetClassifier
from symnet.errors import SymNetError
from symnet.recipe import Recipe
from tests import synthetic
from tests.evaluation.tools import run_json, write_recordings, write_tables


@pytest.fixture
def data(tmp_path):
    return write_recordings(tmp_path / "data")


def test_the_command_prints_a_table_and_writes_the_report(symnet, demo, tmp_path):
    page = tmp_path / "report.html"
    arguments = ["evaluate", demo / "train", "--test", demo / "test", "--report", page]
    process = symnet(*arguments, "--method", "symnet-v2", "--method", "nysksr")
    rows = {line[:24].strip(): line[24:].split() for line in process.stdout.splitlines()}
    assert all(float(percentage.rstrip("%")) > 90 for percentage in rows["Accuracy"])
    assert all(percentage in page.read_text() for percentage in rows["Accuracy"])
    assert f"<h1>{demo.name}/train</h1>" in page.read_text()


def test_by_default_auto_tests_every_set_once(symnet, data):
    summary = json.loads(symnet("evaluate", data, "--json").stdout)
    assert (summary["method"], summary["protocol"]) == ("auto", "5-fold cross-validation")
    assert summary["confusion"] == (6 * np.eye(3)).tolist()
    assert summary["interval"][0] < summary["accuracy"] == 1


def test_figures_are_those_of_the_trained_model(tmp_path):
    gallery = synthetic.make_recordings(steps=(5, 7))
    sets, labels = (part[2:] for part in synthetic.make_recordings(steps=(3, 5), each=12, seed=1))
    train = write_tables(tmp_path / "train", *gallery)
    test = write_tables(tmp_path / "test", sets, labels)
    summary = run_json("evaluate", train, "--test", test, "--method", "nysksr")
    model = SymNetClassifier("nysksr").fit(*gallery)
    predictions, scores = model.predict(sets), model.predict_proba(sets)
    assert 0.4 < summary["accuracy"] == metrics.accuracy_score(labels, predictions) < 1
    assert [summary["balanced_accuracy"], summary["macro"]["f1"], summary["macro"]["auc"]] == (
        pytest.approx(
            [
                metrics.balanced_accuracy_score(labels, predictions),
                metrics.f1_score(labels, predictions, average="macro"),
                metrics.roc_auc_score(labels, scores, multi_class="ovr"),
            ]
        )
    )
    wrong = {
        (f"set{index}", labels[index], predictions[index])
        for index in np.flatnonzero(predictions != labels)
    }
    assert {(m["name"], m["label"], m["answer"]) for m in summary["misclassified"]} == wrong


def test_methods_and_recipes_share_their_splits(tmp_path):
    data = write_recordings(tmp_path / "data", steps=(3, 8))
    recipe = tmp_path / "mine.toml"
    recipe.write_text(Recipe(descriptor={"name": "channels"}, scaling="gallery").to_toml())
    arguments = ["evaluate", data, "--train-per-class", 2, "--method", "cdl"]
    summary = run_json(*arguments, "--repeats", 4, "--recipe", recipe)
    cdl, own = summary["methods"]
    assert (cdl["method"], own["method"], summary["accuracy"]) == ("cdl", "mine", cdl["accuracy"])
    assert own["split_accuracies"] == cdl["split_accuracies"]
    assert len(set(cdl["split_accuracies"])) > 1
    later = run_json(*arguments, "--repeats", 2, "--seed", 2)
    assert later["split_accuracies"] == cdl["split_accuracies"][2:]


@pytest.mark.parametrize("protocol", [["--folds", 4], ["--train-per-class", 12, "--repeats", 4]])
def test_a_subject_cannot_be_recognised_in_place_of_its_class(tmp_path, protocol):
    sets, subjects = synthetic.make_recordings(classes=12, each=4)
    classes = ["ab"[int(subject[1:]) % 2] for subject in subjects]
    directories = map("/".join, zip(classes, subjects, strict=True))
    arguments = [*protocol, "--method", "symnet-v2"]
    mixed = run_json("evaluate", write_tables(tmp_path / "mixed", sets, classes), *arguments)
    whole = run_json("evaluate", write_tables(tmp_path / "whole", sets, directories), *arguments)
    assert whole["accuracy"] < 0.7 < 0.85 < mixed["accuracy"]
    assert "12 groups kept whole" in whole["protocol"]


def test_arrays_of_matrices_are_evaluated(tmp_path):
    for seed, name in enumerate(["train", "test"]):
        matrices, labels = synthetic.make_matrices(seed=seed)
        np.save(tmp_path / f"{name}.npy", matrices)
    (tmp_path / "labels.txt").write_text("\n".join(labels))
    names = ["--labels", tmp_path / "labels.txt", "--test-labels", tmp_path / "labels.txt"]
    summary = run_json("evaluate", tmp_path / "train.npy", "--test", tmp_path / "test.npy", *names)
    assert summary["accuracy"] == 1


def test_a_class_with_one_set_is_trained_on_but_not_tested(data):
    write_tables(data, [np.random.default_rng(0).normal(size=(50, 5))], ["lone"])
    summary = run_json("evaluate", data, "--method", "cdl")
    assert list(summary["by_class"]) == ["c0", "c1", "c2"]
    assert "too few sets or groups to be tested: lone" in summary["notes"][0]


def test_a_test_directory_with_a_new_class_or_an_old_group_gets_a_note(data, tmp_path):
    test = write_recordings(tmp_path / "test", classes=4, seed=1)
    summary = run_json("evaluate", data, "--test", test, "--method", "cdl", "--groups", r"set(\d)")
    assert (summary["accuracy"], summary["by_class"]["c3"]["recall"]) == (0.75, 0)
    assert "count as wrong: c3" in summary["notes"][0]
    assert "both the training and the test data" in summary["notes"][1]


@pytest.mark.parametrize("given_test", [False, True])
def test_damaged_sets_are_named_or_skipped(data, tmp_path, given_test):
    arguments = [write_recordings(tmp_path / "train", seed=1), "--test"] * given_test
    arguments = ["evaluate", *arguments, data, "--method", "cdl"]
    (data / "c1/broken.csv").write_text("1,2,3,4,5\n1,2,x,4,5\n5,4,3,2,1\n")
    with pytest.raises(SymNetError, match=r"(?s)skip.damaged.*c1/broken"):
        run_json(*arguments)
    summary = run_json(*arguments, "--skip-damaged")
    assert np.sum(summary["confusion"]) == 18
    assert [error.split(":")[0] for error in summary["skipped"]] == ["c1/broken"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--folds", 3, "--train-per-class", 2], "Choose one protocol"),
        (["--train-per-class", 6], "leaves none to test in: c0, c1, c2"),
        (["--folds", 19], "18 sets cannot make 19 folds"),
        (["--groups", "(set)"], "No set can be held out"),
        (["--method", "svm"], "no method svm"),
        (["--preset", "eth80"], "Name one"),
        (["--report", "missing/report.html"], "directory that exists"),
    ],
)
def test_invalid_options_are_explained(data, arguments, message):
    with pytest.raises(SymNetError, match=message):
        run_json("evaluate", data, *arguments)
