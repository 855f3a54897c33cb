"""Full, cleaned and read-only directories, locks, and input that is slow or large."""

import io
import json
import os
import resource
import shutil
import time
import zipfile
import zlib
from contextlib import contextmanager

import numpy as np
import openpyxl
import psutil
import pytest
import tifffile
from filelock import FileLock

from tests.api.tools import (
    ADMIN,
    ADMIN_KEY,
    assert_problem,
    begin_request,
    encode_csv,
    encode_npy,
    encode_zip,
    get_metric,
    make_recording,
    make_training_files,
    run_repeatedly,
)
from tests.serving import run_server, wait_until

PROBE = encode_csv(make_recording(1))
NEW_SET = encode_csv(make_recording(3))
SPOOLED_PROBE = encode_npy(np.tile(make_recording(1), (3000, 1)))
SETS = "/models/tables/classes/new/sets"
# Root ignores a directory's mode, unless it gives up this capability.
LAUNCHER = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []


@pytest.fixture(scope="module")
def model_path(table_model, tmp_path_factory):
    return shutil.copyfile(table_model, tmp_path_factory.mktemp("faults") / "tables.symnet")


@pytest.fixture(scope="module")
def failing(model_path):
    settings = {"admin_key": ADMIN_KEY, "max_response_bytes": 50_000}
    with run_server(model_path.parent, 2, launcher=LAUNCHER, **settings) as server:
        server.client.headers.update(ADMIN)
        yield server


@contextmanager
def fill_disk(server):
    """Make every write to a file fail in the server's processes, its log included."""
    processes = server.list_processes()
    soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_FSIZE)
    for process in processes:
        process.rlimit(resource.RLIMIT_FSIZE, (0, hard_limit))
    try:
        yield
    finally:
        for process in server.list_processes():
            process.rlimit(resource.RLIMIT_FSIZE, (soft_limit, hard_limit))
    assert server.list_processes() == processes


@contextmanager
def make_read_only(directory):
    directory.chmod(0o555)
    try:
        yield
    finally:
        directory.chmod(0o755)


def assert_changes_are_refused(server, model_path):
    before = model_path.read_bytes()
    for response in (
        server.client.post(SETS, content=NEW_SET),
        server.client.delete("/models/tables/classes/first"),
        server.client.post("/models/other/train", files=make_training_files()),
    ):
        assert_problem(response, 507, "insufficient_storage")
    assert server.client.post("/classify", content=PROBE).json()["label"] == "second"
    assert model_path.read_bytes() == before


def test_a_read_only_directory_refuses_changes_until_it_is_writable(failing, model_path):
    with make_read_only(model_path.parent):
        assert_changes_are_refused(failing, model_path)
    assert failing.client.post(SETS, content=NEW_SET).status_code == 201


def test_a_full_disk_refuses_only_what_needs_it_until_it_has_space(failing, model_path):
    with fill_disk(failing):
        assert_changes_are_refused(failing, model_path)
        response = failing.client.post("/classify", content=SPOOLED_PROBE)
        assert "TMPDIR" in assert_problem(response, 507, "insufficient_storage")
        assert get_metric(failing, "symnet_requests_total", route="/classify", status="507") == 1
    assert failing.client.post("/classify", content=SPOOLED_PROBE).status_code == 200
    assert failing.client.post(SETS, content=NEW_SET).status_code == 201


def test_a_removed_temporary_directory_fails_no_request(failing):
    failing.client.post("/classify", content=SPOOLED_PROBE).raise_for_status()
    prediction_count = get_metric(failing, "symnet_predictions_total")
    shutil.rmtree(failing.temporary_directory)
    supervisor, killed, remaining_worker = failing.list_processes()
    killed.kill()
    wait_until(lambda: len(set(supervisor.children()) - {killed}) == 2)
    for _ in range(4):
        assert failing.client.post("/classify", content=SPOOLED_PROBE).status_code == 200
    assert get_metric(failing, "symnet_predictions_total") == prediction_count + 4
    assert remaining_worker.is_running()


def test_the_response_to_a_batch_is_bounded(failing):
    matrices = np.array([np.cov(make_recording(0).T)] * 2000)
    assert failing.client.post("/covariance/batch", content=encode_npy(matrices[:9])).is_success
    tensor = {"name": "covariance", "datatype": "FP64", "shape": matrices.shape}
    for response in (
        failing.client.post("/covariance/batch", content=encode_npy(matrices)),
        failing.client.post(
            "/v2/models/tables/infer", json={"inputs": [{**tensor, "data": matrices.tolist()}]}
        ),
    ):
        assert "SYMNET_MAX_RESPONSE_BYTES" in assert_problem(response, 413, "limit_exceeded")


@pytest.mark.parametrize("limit", ["request_seconds", "shutdown_seconds"])
def test_a_change_stops_waiting_for_the_lock(table_model, tmp_path, limit):
    path = shutil.copyfile(table_model, tmp_path / "tables.symnet")
    with (
        run_server(path, admin_key=ADMIN_KEY, **{limit: 1}) as server,
        FileLock(tmp_path / ".tables.symnet.lock"),
        begin_request(server, len(PROBE), SETS, headers=ADMIN) as connection,
    ):
        connection.send(PROBE)
        if limit == "shutdown_seconds":
            wait_until(lambda: get_metric(server, "symnet_queue_jobs"))
            server.process.terminate()
        code = json.load(connection.getresponse())["code"]
        assert code == ("overloaded" if limit == "shutdown_seconds" else "deadline_exceeded")
        server.process.terminate()
        assert server.process.wait(60) == 0
    assert path.read_bytes() == table_model.read_bytes()


@pytest.mark.parametrize(
    ("path", "template", "megabytes"),
    [
        ("/covariance/batch", '{"matrices": [DATA]}', 44),
        (
            "/v2/models/default/infer",
            '{"inputs": [{"name": "covariance", "datatype": "FP64", "shape": [COUNT, 400, 400], '
            '"data": [DATA]}]}',
            32,
        ),
    ],
    ids=["batch", "inference"],
)
def test_a_large_json_body_does_not_stall_the_probes(server, demo, path, template, megabytes):
    matrix = json.dumps(json.loads((demo / "sample.json").read_text())["matrix"])
    count = megabytes * 10**6 // len(matrix)
    body = template.replace("COUNT", str(count)).replace("DATA", ",".join([matrix] * count))
    process = psutil.Process(server.process.pid)

    def measure_probe():
        """In the server's CPU seconds, which do not depend on the machine's load."""
        time.sleep(0.01)
        before = sum(process.cpu_times()[:2])
        server.client.get("/healthz").raise_for_status()
        return sum(process.cpu_times()[:2]) - before

    with run_repeatedly(measure_probe) as stalls:
        assert server.client.post(path, content=body).status_code == 200
    assert max(stalls) < 0.5


def test_the_deadline_stops_a_slow_workbook_or_tiff(demo_model, table_model, tmp_path):
    for model in (demo_model, table_model):
        shutil.copy(model, tmp_path)
    page = np.tile(np.arange(2000, dtype=np.uint8), (2000, 1))
    strip = zlib.compress(page.tobytes())
    shape = (240, *page.shape)
    tifffile.imwrite(
        tiff := io.BytesIO(),
        iter([strip] * shape[0]),
        shape=shape,
        dtype=page.dtype,
        compression="zlib",
        rowsperstrip=len(page),
    )
    with run_server(tmp_path, request_seconds=0.2) as server:
        for model, body in (("demo", tiff.getvalue()), ("tables", make_long_workbook())):
            response = server.client.post(f"/classify?model={model}", content=body)
            assert_problem(response, 503, "deadline_exceeded")
            wait_until(lambda: get_metric(server, "symnet_decode_bytes") == 0)
        assert get_metric(server, "symnet_predictions_total") == 0


def make_long_workbook(row_count=400_000):
    openpyxl.Workbook().save(buffer := io.BytesIO())
    with zipfile.ZipFile(buffer) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    rows = b"".join(b"<row>" + b"<c><v>%d</v></c>" % value * 4 + b"</row>" for value in range(10))
    sheet = b"<worksheet><sheetData>%b</sheetData></worksheet>" % (rows * (row_count // 10))
    return encode_zip(files | {"xl/worksheets/sheet1.xml": sheet}, zipfile.ZIP_DEFLATED)
