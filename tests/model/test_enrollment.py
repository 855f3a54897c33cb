import numpy as np
import pytest

from symnet import SymNetClassifier, SymNetError
from symnet.errors import ConflictError, NotFoundError
from symnet.io.sources import make_array_source, make_path_source
from symnet.model import add_sets, load_model, remove_sets, save_model
from tests import synthetic


def predict_label(model, item):
    return model.classify(model.read(make_array_source(item)))["label"]


@pytest.mark.parametrize("method", ["auto", "symnet-v1", "symnet-v2", "nysksr", "cdl"])
def test_a_class_is_learned_and_then_leaves_nothing_behind(method, tmp_path):
    sets, labels = synthetic.make_recordings(channels=8)
    probes, _ = synthetic.make_recordings(channels=8, seed=1)
    before = SymNetClassifier(method).fit(sets[:12], labels[:12]).model_
    grown = add_sets(before, "新しい", [make_array_source(table) for table in sets[12:]])
    save_model(grown, tmp_path / "grown.symnet")
    grown = load_model(tmp_path / "grown.symnet")
    assert [predict_label(grown, probe) for probe in probes[12:]].count("新しい") >= 5

    shrunk = save_model(remove_sets(grown, "新しい"), tmp_path / "shrunk.symnet")
    assert shrunk.version == save_model(before, tmp_path / "before.symnet").version


def test_names_come_from_files_and_never_collide(demo, demo_model):
    sample = make_path_source(demo / "sample.zip")
    model = add_sets(load_model(demo_model), "seven", [sample, sample])
    assert [entry.name for entry in model.entries[-2:]] == ["sample", "sample-2"]
    with pytest.raises(ConflictError, match="sample-2"):
        add_sets(model, "seven", [sample], name="sample-2")


@pytest.mark.parametrize("label", ["", ".", "..", "a/b", "a\\b", "a\nb", " a", "x" * 201])
def test_a_label_must_fit_a_url(demo, demo_model, label):
    with pytest.raises(SymNetError, match="label must be"):
        add_sets(load_model(demo_model), label, [make_path_source(demo / "sample.zip")])


def test_input_must_feed_every_pipeline(demo, demo_model):
    model = load_model(demo_model)
    with pytest.raises(SymNetError, match="matrix cannot feed"):
        add_sets(model, "seven", [make_path_source(demo / "sample.json")])
    model = SymNetClassifier(descriptor="channels").fit(*synthetic.make_recordings()).model_
    with pytest.raises(SymNetError, match="no variation"):
        add_sets(model, "c0", [make_array_source(np.tile([1.5, 2, 3, 4, 5], (30, 1)))])


def test_a_set_of_one_frame_can_be_enrolled(demo_model):
    frame = np.tri(32)[None]
    model = add_sets(load_model(demo_model), "triangle", [make_array_source(frame)])
    assert predict_label(model, frame) == "triangle"


def test_two_classes_must_remain():
    model = SymNetClassifier().fit(*synthetic.make_matrices(classes=2)).model_
    with pytest.raises(ConflictError, match="two classes"):
        remove_sets(model, "c0")
    with pytest.raises(NotFoundError):
        remove_sets(model, "c0", "absent")
