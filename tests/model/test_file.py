import os
import stat
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import save_file

import symnet
from symnet import SymNetClassifier
from symnet.errors import ConflictError, ModelFileError
from symnet.io.sources import make_path_source
from symnet.model import add_sets, load_model, save_model, update_model
from tests import synthetic


def rewrite_metadata(path, **changes):
    with safe_open(path, "numpy", backend="pread") as file:
        arrays, metadata = file.get_tensors(), file.metadata()
    save_file(arrays, path, metadata | changes)


def test_a_copy_has_the_same_version_and_answers(demo, demo_model, tmp_path):
    model = load_model(demo_model)
    save_model(model, tmp_path / "demo.symnet")
    content = model.read(make_path_source(demo / "sample.zip"))
    assert load_model(tmp_path / "demo.symnet").classify(content) == model.classify(content)


@pytest.mark.parametrize("offset", [0, 20, 3000, 200_000, -1])
def test_any_changed_byte_is_noticed(own_model, offset):
    content = bytearray(own_model.read_bytes())
    content[offset] ^= 1
    own_model.write_bytes(content)
    with pytest.raises(ModelFileError, match="damaged"):
        load_model(own_model)


@pytest.mark.parametrize("length", [0, 5, 100_000])
def test_a_file_cut_short_is_refused(own_model, length):
    os.truncate(own_model, length)
    with pytest.raises(ModelFileError, match="damaged"):
        load_model(own_model)


def test_other_safetensors_files_are_refused(tmp_path):
    save_file({"weights": np.zeros(3)}, tmp_path / "other.symnet")
    with pytest.raises(ModelFileError, match="not a SymNet model"):
        load_model(tmp_path / "other.symnet")


def test_a_newer_format_is_neither_opened_nor_replaced(own_model, demo_model):
    rewrite_metadata(own_model, format="99")
    with pytest.raises(ModelFileError, match=r"format 99.*Upgrade"):
        load_model(own_model)
    with pytest.raises(ConflictError, match="drop_enrolled"):
        save_model(load_model(demo_model), own_model, force=True)


def test_a_new_file_follows_the_umask_and_a_replaced_one_keeps_its_mode(demo_model, tmp_path):
    model, path = load_model(demo_model), tmp_path / "new.symnet"
    before = os.umask(0o027)
    try:
        save_model(model, path)
    finally:
        os.umask(before)
    assert stat.S_IMODE(path.stat().st_mode) == 0o640
    path.chmod(0o604)
    save_model(model, path, force=True)
    assert stat.S_IMODE(path.stat().st_mode) == 0o604


@pytest.mark.skipif(os.geteuid() != 0, reason="Only root can give a file away.")
def test_a_replaced_file_keeps_its_owner(own_model):
    os.chown(own_model, 1234, 4321)
    update_model(own_model, lambda model: model)
    assert (own_model.stat().st_uid, own_model.stat().st_gid) == (1234, 4321)


def test_writing_through_a_link_changes_its_target(own_model, demo, tmp_path):
    (link := tmp_path / "link.symnet").symlink_to(own_model)
    update_model(
        link, lambda model: add_sets(model, "new", [make_path_source(demo / "sample.zip")])
    )
    assert link.is_symlink()
    assert "new" in load_model(own_model).classes


def test_concurrent_writers_lose_nothing(own_model, demo):
    def enroll_class(label):
        update_model(
            own_model, lambda m: add_sets(m, label, [make_path_source(demo / "sample.zip")])
        )

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(enroll_class, "abcdef"))
    assert set("abcdef") < set(load_model(own_model).classes)


def test_a_file_that_does_not_open_is_never_destroyed(own_model, demo_model):
    own_model.write_bytes(damaged := own_model.read_bytes()[:-1] + b"?")
    with pytest.raises(ConflictError, match=r"damaged.*enrolled"):
        save_model(load_model(demo_model), own_model, force=True)
    assert own_model.read_bytes() == damaged
    save_model(load_model(demo_model), own_model, force=True, drop_enrolled=True)
    assert [path.read_bytes() for path in own_model.parent.glob("*.unreadable-*")] == [damaged]


def test_a_loaded_estimator_keeps_its_columns(tmp_path):
    sets, labels = synthetic.make_recordings()
    SymNetClassifier(columns=["2", "4"]).fit(sets, labels).save(tmp_path / "model.symnet")
    estimator = symnet.load(tmp_path / "model.symnet")
    assert estimator.columns == ["2", "4"]
    assert estimator.fit(sets, labels).model_.input_spec.width == 2
