"""Starting, and following the model files."""

import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import pytest

from symnet.model import load_model, remove_sets, save_model
from symnet.serving.registry import select_default
from symnet.serving.settings import Settings
from tests.api.tools import assert_problem, encode_npy, get_metric, run_repeatedly
from tests.serving import run_server, wait_until


def test_with_no_model_the_command_says_how_to_make_one(symnet, tmp_path):
    assert "symnet train" in symnet("serve", cwd=tmp_path, status=1).stderr
    (tmp_path / "a.symnet").write_text("not a model")
    assert "a.symnet is damaged" in symnet("serve", tmp_path, status=1).stderr


def test_a_bad_setting_or_a_port_in_use_is_one_message(symnet, demo_model, server):
    invalid = symnet("serve", demo_model, env={**os.environ, "SYMNET_CPUS": "many"}, status=1)
    assert "SYMNET_CPUS" in invalid.stderr
    assert "--workers" in symnet("serve", demo_model, "--workers", 0, status=1).stderr
    assert "in use" in symnet("serve", demo_model, "--port", server.port, status=1).stderr


def test_the_server_imports_no_training_code(demo_model):
    code = "import sys, symnet.api.app, symnet.api.server; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"sklearn", "matplotlib", "symnet.training.search"} & set(modules)
    with run_server(demo_model) as server:
        assert server.get_memory() < 120e6


@pytest.mark.parametrize(
    ("names", "default"),
    [("a default demo", "default"), ("a demo", "a"), ("demo", "demo"), ("a b demo", None)],
)
def test_the_default_model(names, default):
    assert select_default(dict.fromkeys(names.split())) == default


def test_models_are_described(client, table_model):
    model_list = client.get("/models").json()
    assert (model_list["default"], model_list["errors"]) == ("default", [])
    assert model_list["models"][1] == client.get("/models/tables").json()
    assert model_list["models"][1] == load_model(table_model).summarize()


def test_added_and_removed_files_are_followed(own_model, table_model, sample):
    with run_server(own_model.parent) as server:
        for name in ("a", "b"):
            shutil.copy(table_model, own_model.with_stem(name))
        unnamed = server.client.post("/classify", content=sample)
        assert "a, b, demo" in assert_problem(unnamed, 422, "model_required")
        for path in own_model.parent.iterdir():
            path.unlink()
        wait_until(lambda: server.client.get("/readyz").status_code == 503)
        assert_problem(server.client.post("/classify", content=sample), 503, "not_ready")
        assert server.client.get("/healthz").status_code == 200
        assert server.client.get("/v2/health/ready").status_code == 400
        shutil.copy(table_model, own_model)
        wait_until(lambda: server.client.get("/readyz").status_code == 200)


def test_a_damaged_file_is_reported_and_the_old_model_serves(own_model, sample):
    original_bytes = own_model.read_bytes()
    with run_server(own_model) as server:
        before = server.client.post("/classify", content=sample).json()
        own_model.write_bytes(original_bytes[:-100])
        assert server.client.post("/classify", content=sample).json() == before
        assert "damaged" in server.client.get("/models").json()["errors"][0]["detail"]
        assert get_metric(server, "symnet_model_file_error", model="demo") == 1
        assert len(server.read_events("model refused")) == 1
        own_model.write_bytes(original_bytes)
        assert server.client.get("/models").json()["errors"] == []


def test_an_invalid_file_is_reported_and_no_other_model_replaces_it(own_model, sample):
    with run_server(own_model.parent) as server:
        client = server.client
        assert client.get("/v2/health/ready").json() == {"live": True, "ready": True}
        own_model.with_stem("default").write_text("not a model")
        shutil.copy(own_model, own_model.with_stem(os.fsdecode(b"caf\xe9")))
        assert_problem(client.post("/classify", content=sample), 409, "model_file")
        errors = client.get("/models").json()["errors"]
        assert [error["name"] for error in errors] == ["caf?", "default"]
        assert get_metric(server, "symnet_model_file_error") == 2
        assert client.post("/classify?model=demo", content=sample).status_code == 200
        assert client.get("/readyz").json() == {"status": "ready", "unusable_models": 2}
        readiness = client.get("/v2/health/ready")
        assert (readiness.status_code, readiness.json()["ready"]) == (400, False)


def test_a_model_that_cannot_run_here_is_not_ready(tmp_path, monkeypatch):
    """A format-1 `pretrained` model takes its weights from outside, and here there are none."""
    with tarfile.open(Path(__file__).parents[1] / "model/released/format-1.tar.zst") as archive:
        archive.extract("images-pretrained.symnet", tmp_path, filter="data")
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    with run_server(tmp_path) as server:
        assert "run here" in assert_problem(server.client.get("/readyz"), 503, "not_ready")
        assert "cannot run here" in server.client.get("/models").json()["errors"][0]["detail"]


def test_the_port_variable_of_a_kubernetes_service_is_ignored(monkeypatch):
    monkeypatch.setenv("SYMNET_PORT", "tcp://127.0.0.1:80")
    assert Settings.from_options().port == 8000
    assert Settings.from_options(port=0).port == 0


def test_an_empty_server_serves_the_page_and_prints_a_generated_key(tmp_path):
    with run_server(tmp_path, arguments=["--generate-admin-key"]) as server:
        link = wait_until(server.log.with_name("stdout").read_text).split()[-1]
        url, _, key = link.partition("/#key=")
        assert (url, server.client.get("/").status_code) == (server.url, 200)
        assert_problem(server.client.get("/readyz"), 503, "not_ready")
        assert server.client.get("/models").json() == {"models": [], "default": None, "errors": []}
        assert server.client.get("/access/admin").status_code == 401
        headers = {"Authorization": f"Bearer {key}"}
        assert server.client.get("/access/admin", headers=headers).status_code == 204
        assert len(key) >= 32
        assert key not in server.log.read_text()


def test_100_swaps_under_load_fail_no_request(admin, own_model, sample, tmp_path):
    first = load_model(own_model)
    second = save_model(remove_sets(first, "two"), tmp_path / "other.symnet")
    contents = own_model.read_bytes(), (tmp_path / "other.symnet").read_bytes()

    def send_request():
        return admin.client.post("/classify", content=sample).raise_for_status().json()

    with run_repeatedly(*[send_request] * 4) as results:
        for swap in range(1, 101):
            # By a rename, in index, and by deleting first.
            target = own_model if swap % 3 else own_model.with_suffix(".new")
            if swap % 3 == 2:
                own_model.unlink()
            target.write_bytes(contents[swap % 2])
            target.replace(own_model)
            assert send_request()["model"]["version"] == (first, second)[swap % 2].version
    print(len(results), "requests")
    observed = {(r["label"], r["model"]["version"], len(r["scores"])) for r in results}
    assert observed == {("seven", first.version, 10), ("seven", second.version, 9)}


def test_metrics_add_up_over_the_workers(admin, own_model, sample):
    def get_worker_ids():
        return {e["worker"] for e in admin.read_events("request") if e["route"] == "/classify"}

    with run_repeatedly(*[lambda: admin.client.post("/classify", content=sample)] * 4) as responses:
        wait_until(lambda: len(get_worker_ids()) == 2)
    count = len(responses)
    assert get_metric(admin, "symnet_requests_total", route="/classify", status="200") == count
    assert get_metric(admin, "symnet_stage_seconds_count", stage="read") == count
    assert get_metric(admin, "symnet_predictions_total", model="demo", label="seven") == count
    assert get_metric(admin, "symnet_model_info", version=load_model(own_model).version) == 1
    assert get_metric(admin, "symnet_unknown_total") == 0
    assert admin.client.post("/covariance", content=encode_npy(np.eye(400))).json()["unknown"]
    assert get_metric(admin, "symnet_unknown_total") == 1
    assert admin.client.delete("/models/demo/classes/seven").status_code == 204
    assert "seven" not in admin.client.get("/metrics").text
