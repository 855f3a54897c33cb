import errno
import os
import sys
from itertools import count

import pytest
from filelock import FileLock

from symnet import SymNetClassifier, SymNetError
from symnet.errors import NotFoundError, StorageError
from symnet.limits import ReadContext
from symnet.model import (
    delete_model,
    is_deleted,
    list_versions,
    load_model,
    remove_sets,
    rollback_model,
    save_model,
    update_model,
)
from symnet.model.storage import versions
from tests import synthetic


@pytest.fixture(scope="module")
def model():
    return SymNetClassifier("cdl").fit(*synthetic.make_matrices()).model_


@pytest.fixture
def path(model, tmp_path):
    save_model(model, tmp_path / "model.symnet")
    return tmp_path / "model.symnet"


def remove_last_set(model):
    return remove_sets(model, *model.entries[-1].key)


def list_hashes(path):
    return [each["version"] for each in list_versions(path)]


def test_a_rollback_restores_the_file_and_can_be_undone(path):
    first_content, first = path.read_bytes(), load_model(path).version
    second = update_model(path, remove_last_set).version
    second_content = path.read_bytes()
    assert list_hashes(path) == [second, first]
    rollback_model(path, first)
    assert (path.read_bytes(), list_hashes(path)) == (first_content, [first, second])
    rollback_model(path, second)
    assert path.read_bytes() == second_content


@pytest.mark.parametrize("version", ["0" * 16, "../model", ""])
def test_a_rollback_needs_a_kept_version(path, version):
    with pytest.raises(NotFoundError, match="no such version"):
        rollback_model(path, version)


def test_a_deleted_model_comes_back_with_its_mode(path):
    path.chmod(0o640)
    version = load_model(path).version
    delete_model(path)
    assert is_deleted(path)
    assert [each["current"] for each in list_versions(path)] == [False]
    rollback_model(path, version)
    assert (load_model(path).version, path.stat().st_mode & 0o777) == (version, 0o640)
    path.unlink()
    assert not is_deleted(path)


def test_a_damaged_model_can_be_rolled_back_and_is_kept(path):
    first = load_model(path).version
    update_model(path, remove_last_set)
    path.write_bytes(damaged := path.read_bytes()[:-1] + b"?")
    assert rollback_model(path, first).version == load_model(path).version == first
    assert [file.read_bytes() for file in path.parent.glob("*.unreadable-*")] == [damaged]


@pytest.mark.parametrize(
    ("limit", "value", "kept"), [("MAX_VERSIONS", 3, 3), ("MAX_VERSION_BYTES", 1, 1)]
)
def test_only_the_newest_versions_are_kept(path, monkeypatch, limit, value, kept):
    monkeypatch.setattr(versions, limit, value)
    written = [update_model(path, remove_last_set).version for _ in range(5)]
    assert list_hashes(path) == written[::-1][: kept + 1]
    assert len(list(path.parent.glob(".*.versions/*"))) == 2 * kept + 1


def test_an_old_file_that_was_copied_in_is_kept_as_the_newest_version(path, monkeypatch):
    monkeypatch.setattr(versions, "MAX_VERSIONS", 1)
    content, first = path.read_bytes(), load_model(path).version
    for _ in range(2):
        update_model(path, remove_last_set)
    path.write_bytes(content)
    os.utime(path, (0, 0))
    assert [update_model(path, remove_last_set).version, first] == list_hashes(path)


def test_versions_are_kept_without_hard_links(path, monkeypatch):
    def refuse_link(*_):
        raise OSError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr("pathlib.Path.hardlink_to", refuse_link)
    first = load_model(path).version
    update_model(path, remove_last_set)
    assert len(rollback_model(path, first).entries) == 18


def test_a_wait_for_the_lock_ends_when_the_context_says(path):
    class ExpiringContext(ReadContext):
        checks = count()

        def check(self):
            if next(self.checks) == 3:
                raise SymNetError("The deadline has passed.")

    with (
        FileLock(path.with_name(".model.symnet.lock")),
        pytest.raises(SymNetError, match="deadline"),
    ):
        update_model(path, remove_last_set, ExpiringContext())
    assert len(update_model(path, remove_last_set).entries) == 17


@pytest.mark.skipif(sys.platform != "linux", reason="Needs RLIMIT_FSIZE.")
def test_a_failed_write_names_the_cause_and_changes_nothing(path):
    import resource

    content, files = path.read_bytes(), sorted(path.parent.rglob("*"))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(StorageError, match="cannot be written: File too large"):
            update_model(path, remove_last_set)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (path.read_bytes(), sorted(path.parent.rglob("*"))) == (content, files)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("operation", ["update", "rollback", "delete"])
def test_a_kill_before_any_file_operation_loses_no_version(model, operation, tmp_path):
    def run_until_killed(path, first, step):
        events = count()
        sys.addaudithook(
            lambda event, _: (
                event.startswith(("open", "os.")) and next(events) == step and os._exit(9)
            )
        )
        match operation:
            case "update":
                update_model(path, remove_last_set)
            case "rollback":
                rollback_model(path, first)
            case "delete":
                delete_model(path)

    for step in count():
        first = save_model(model, path := tmp_path / f"{step}.symnet").version
        second = update_model(path, remove_last_set).version
        if not (child := os.fork()):
            try:
                run_until_killed(path, first, step)
                os._exit(0)
            finally:
                os._exit(1)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status in (0, 9)
        assert is_deleted(path) or load_model(path).version == list_hashes(path)[0]
        assert [rollback_model(path, each).version for each in (first, second)] == [first, second]
        if status == 0:
            break
    assert step > 5
