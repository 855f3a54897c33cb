import joblib
import numpy as np
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline

import symnet
from symnet import SymNetClassifier, SymNetError
from tests import synthetic


def test_grid_search_over_ragged_sets():
    search = GridSearchCV(SymNetClassifier(), {"method": ["auto", "cdl"]}, cv=2)
    assert search.fit(*synthetic.make_recordings()).best_score_ > 0.9


def test_as_a_transformer_in_a_pipeline():
    stack, labels = synthetic.make_matrices()
    pipeline = make_pipeline(SymNetClassifier(), LogisticRegression())
    assert cross_val_score(pipeline, stack, labels, cv=2).mean() > 0.9
    assert SymNetClassifier().fit_transform(stack, labels).shape == (18, 2)


@pytest.mark.parametrize("classes", [[10, 2, -1], ["b", "a", "é"], [3.0, 1.0, 20.0], [True, False]])
def test_labels_keep_their_type_and_order_through_files(classes, tmp_path):
    stack, _ = synthetic.make_matrices(classes=len(classes))
    labels = np.repeat(classes, 6)
    model = SymNetClassifier().fit(stack, labels)
    model.save(tmp_path / "m.symnet")
    joblib.dump(model, tmp_path / "m.joblib")
    for opened in (symnet.load(tmp_path / "m.symnet"), joblib.load(tmp_path / "m.joblib")):
        assert opened.classes_.tolist() == sorted(classes)
        assert opened.predict(stack).tolist() == labels.tolist()
        assert opened.predict_proba(stack) == pytest.approx(model.predict_proba(stack))


def test_mne_layout_must_be_stated():
    sets, labels = synthetic.make_recordings(steps=(50, 51))
    epochs = np.stack(sets).mT
    with pytest.raises(SymNetError, match="layout"):
        SymNetClassifier().fit(epochs, labels)
    transposed = SymNetClassifier(layout="channels-first").fit(epochs, labels).predict_proba(epochs)
    assert transposed == pytest.approx(SymNetClassifier().fit(sets, labels).predict_proba(sets))


def test_paths_are_sets(demo, demo_model):
    sets = [demo / "sample.zip", sorted(demo.glob("test/two/two1/*"))]
    assert symnet.load(demo_model).predict(sets).tolist() == ["seven", "two"]


def test_invalid_input_is_explained():
    stack, labels = synthetic.make_matrices()
    with pytest.raises(NotFittedError):
        SymNetClassifier().predict(stack)
    with pytest.raises(SymNetError, match="missing"):
        SymNetClassifier().fit(stack, [None, *labels[1:]])
    with pytest.raises(SymNetError, match="no method best"):
        SymNetClassifier("best").fit(stack, labels)
    with pytest.raises(SymNetError, match="does not read matrices"):
        SymNetClassifier(descriptor="shape").fit(stack, labels)
    with pytest.raises(SymNetError, match=r"X\[0\].*5×5"):
        SymNetClassifier().fit(stack, labels).predict([np.eye(4)])


def test_output_can_be_a_data_frame_with_named_columns():
    stack, labels = synthetic.make_matrices()
    model = SymNetClassifier("cdl").set_output(transform="polars")
    frame = model.fit_transform(stack, labels)
    assert (
        frame.columns
        == list(model.get_feature_names_out())
        == ["symnetclassifier0", "symnetclassifier1"]
    )
    assert frame.to_numpy() == pytest.approx(SymNetClassifier("cdl").fit_transform(stack, labels))


def test_a_sample_weight_of_zero_omits_a_set():
    stack, labels = synthetic.make_matrices()
    weighted = SymNetClassifier().fit(stack, labels, sample_weight=np.arange(18) % 3 > 0)
    omitted = SymNetClassifier().fit(stack[np.arange(18) % 3 > 0], labels[np.arange(18) % 3 > 0])
    assert weighted.predict_proba(stack) == pytest.approx(omitted.predict_proba(stack))


def test_sample_weights_decide_between_conflicting_sets(tmp_path):
    stack, subjects = synthetic.make_matrices(each=12)
    labels = np.where(subjects == "c2", np.tile(["c0", "c1"], 18), subjects)
    for favored in ("c0", "c1"):
        weights = np.where((subjects == "c2") & (labels != favored), 0.01, 1)
        model = SymNetClassifier().fit(stack, labels, sample_weight=weights)
        assert set(model.predict(synthetic.make_matrices(seed=1)[0][12:])) == {favored}


@pytest.mark.parametrize("weights", [[1] * 17, [-1] * 18, [0] * 18, [np.nan] * 18])
def test_invalid_sample_weights_are_refused(weights):
    with pytest.raises(SymNetError, match="sample_weight"):
        SymNetClassifier().fit(*synthetic.make_matrices(), sample_weight=weights)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_the_multiprocessing_backend_gives_the_same_scores():
    sets, labels = synthetic.make_recordings()
    expected = SymNetClassifier("cdl").fit(sets, labels).predict_proba(sets)
    with joblib.parallel_config("multiprocessing"):
        model = SymNetClassifier("cdl").fit(sets, labels)
    assert model.predict_proba(sets) == pytest.approx(expected)
