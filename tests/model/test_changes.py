import json

import numpy as np
import pytest

from symnet import SymNetClassifier
from symnet.data.contents import TimeSeries
from symnet.errors import ConflictError
from symnet.io.sources import make_array_source
from symnet.model import (
    add_sets,
    audit_model,
    load_model,
    move_set,
    remove_sets,
    save_model,
    update_model,
)
from symnet.model.model import make_labels
from tests import synthetic


def fit_model(sets, labels, groups=None):
    return SymNetClassifier(descriptor="channels").fit(sets, labels, groups).model_


@pytest.fixture(scope="module")
def model():
    return fit_model(*synthetic.make_matrices())


def test_the_audit_names_a_wrong_label_first_and_a_move_corrects_it(model):
    stack, labels = synthetic.make_matrices()
    labels[2] = "c2"
    mislabeled = fit_model(stack, labels)
    audit = audit_model(mislabeled)
    suspect = audit["suspects"][0]
    assert (suspect["name"], suspect["predicted"]) == (mislabeled.entries[2].name, "c0")
    assert audit["recall"]["c2"] == pytest.approx(6 / 7)
    assert audit["confusion"]["counts"][2] == [1, 0, 6]

    corrected = move_set(mislabeled, "c2", suspect["name"], "c0")
    assert audit_model(corrected)["suspects"] == []
    assert corrected.summarize()["sets"] == model.summarize()["sets"]
    low, high = corrected.summarize()["accuracy_interval"]
    assert 0.7 < low < corrected.summarize()["accuracy"] <= high


def test_a_moved_set_whose_name_is_taken_is_numbered(model):
    probe = make_array_source(synthetic.make_matrices(seed=1)[0][0])
    name = model.entries[0].name
    moved = move_set(add_sets(model, "c1", [probe], name), "c0", name, "c1")
    assert moved.entries[0].key == ("c1", f"{name}-2")


def test_enrolled_sets_are_left_out_with_their_group_and_their_copies():
    stack, labels = synthetic.make_matrices()
    model = fit_model(stack, labels, np.tile(["ann", "bob", "cy"], 6))
    others = [make_array_source(matrix) for matrix in synthetic.make_matrices(seed=1)[0][:3]]
    model = add_sets(model, "c0", others[:2], group="bob")
    model = add_sets(model, "c1", [make_array_source(stack[0].astype(np.float32)), others[2]])
    groups = make_labels(model.entries).groups
    assert groups[18] == groups[19] == groups[1] != groups[0]
    assert groups[20] == groups[0] == groups[3] != groups[21]
    copies = [{"name": model.entries[i].name, "label": model.entries[i].label} for i in (0, 20)]
    assert audit_model(model)["duplicates"] == [copies]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda model, name: remove_sets(model, "c0"), "deleted classes and sets: c0"),
        (lambda model, name: remove_sets(model, "c0", name), "deleted classes and sets: c0/"),
        (lambda model, name: move_set(model, "c0", name, "c1"), "undo these moves: c0/.* to c1"),
        (lambda model, name: remove_sets(move_set(model, "c0", name, "c1"), "c1", name), "c0/"),
    ],
)
def test_training_again_does_not_undo_a_change_unasked(model, change, cause, tmp_path):
    save_model(model, path := tmp_path / "model.symnet")
    changed = update_model(path, lambda old: change(old, model.entries[0].name))
    with pytest.raises(ConflictError, match=cause + ".*drop_enrolled"):
        save_model(model, path, force=True)
    assert save_model(changed, path, force=True).version == changed.version
    assert len(save_model(model, path, force=True, drop_enrolled=True).entries) == 18


def test_a_removed_class_leaves_its_label_nowhere_in_the_file(tmp_path):
    stack, _ = synthetic.make_matrices()
    model = fit_model(stack, np.repeat(["Alice Smith", "b", "c"], 6))
    model = remove_sets(move_set(model, *model.entries[0].key, "b"), "Alice Smith")
    save_model(model, tmp_path / "model.symnet")
    assert b"Alice" not in (tmp_path / "model.symnet").read_bytes()


def test_a_move_that_is_moved_back_is_not_recorded(model):
    name = model.entries[0].name
    assert move_set(move_set(model, "c0", name, "c1"), "c1", name, "c0").entries == model.entries


def test_a_stack_has_the_results_of_single_calls_and_an_error_for_each_unusable_set():
    sets, labels = synthetic.make_recordings()
    model = SymNetClassifier(descriptor="motion").fit(sets, labels).model_
    probes = [make_array_source(table) for table in synthetic.make_recordings(each=25, seed=1)[0]]
    contents = [model.read(probe) for probe in probes]
    contents.insert(3, model.read(make_array_source(np.cov(sets[0].T)), "matrix"))
    contents.insert(5, TimeSeries(np.tile([1.5, 2, 3, 4, 5], (30, 1))))
    outcomes = model.classify_stack(contents)
    assert "no variation" in str(outcomes.pop(5))
    for outcome, content in zip(outcomes, contents[:5] + contents[6:], strict=True):
        expected = model.classify(content)
        assert outcome["scores"] == pytest.approx(expected["scores"], abs=1e-6)
        assert outcome["novelty"] == pytest.approx(expected["novelty"], rel=1e-4)


def test_the_commands_correct_a_model_and_undo_that(symnet, model, tmp_path):
    original = save_model(model, path := tmp_path / "model.symnet").version
    name = model.entries[0].name
    np.save(tmp_path / "two.npy", synthetic.make_matrices(seed=1)[0][:2])
    symnet("enroll", path, "c0", tmp_path / "two.npy", "--group", "ann")
    assert [entry.group for entry in load_model(path).entries[18:]] == ["ann", "ann"]
    symnet("relabel", path, "c0", name, "c1")
    assert symnet("audit", path).stdout.splitlines()[1].split()[:3] == ["c1", name, "c0"]
    symnet("remove", path, "c2")
    symnet("rollback", path)
    assert "c2" in load_model(path).classes
    versions = json.loads(symnet("versions", path, "--json").stdout)["versions"]
    assert [each["change"] for each in versions] == [
        f"Rolled back to: Moved c0/{name} to c1",
        "Removed the class c2",
        "Enrolled 2 sets in c0",
        "Trained on 18 sets in 3 classes",
    ]
    assert versions[-1]["version"] == original
