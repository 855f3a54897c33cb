"""Training over HTTP."""

import os
import shutil

import numpy as np
import psutil
import pytest

from symnet.model import load_model
from tests.api.tools import (
    ADMIN,
    ADMIN_KEY,
    assert_problem,
    begin_request,
    encode_csv,
    encode_npy,
    list_job_processes,
    make_recording,
    make_training_files,
    wait_for_job,
    zip_directory,
)
from tests.serving import run_server, wait_until

FILES = make_training_files()
RECIPE = b'[descriptor]\nname = "channels"\n[classifier]\nname = "kda"\nridge = 0.25\n'


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    return tmp_path_factory.mktemp("trained")


@pytest.fixture(scope="module")
def trainer(models):
    with run_server(models, workers=2, admin_key=ADMIN_KEY, job_queue=2) as server:
        server.client.headers.update(ADMIN)
        yield server


def start_frozen_job(server, name):
    """A running job, and its process, which is suspended so that the job cannot finish."""
    response = server.client.post(f"/models/{name}/train", files=FILES)
    (process,) = wait_until(lambda: list_job_processes(server))
    process.suspend()
    return response, process


def list_files(directory):
    """Every file but the records of jobs."""
    return {path for path in directory.rglob("*") if ".jobs" not in path.parts}


def test_loose_files_become_a_served_model_with_its_notes(trainer, models):
    extra = [
        ("file", ("data/first/copy.csv", FILES[0][1][1])),
        ("file", ("data/first/bad.csv", b"\0")),
    ]
    query = {"skip_damaged": True, "columns": "1,2,3"}
    response = trainer.client.post("/models/loose/train", files=FILES + extra, params=query)
    assert response.status_code == 202
    assert response.headers["location"] == f"/jobs/{response.json()['id']}"
    job = wait_for_job(trainer, response)
    assert (job["status"], job["progress"], job["error"]) == ("succeeded", 1, None)
    assert job["model"] == trainer.client.get("/models/loose").json()
    assert job["model"]["version"] == load_model(models / "loose.symnet").version
    assert job["model"]["input"]["matrix_size"] == 3
    assert "bad.csv" in str(job["notes"])
    assert "copy" in str(job["notes"])
    assert all(trainer.client.get(f"/jobs/{job['id']}").json() == job for _ in range(10))
    assert trainer.client.delete(f"/jobs/{job['id']}").json() == job


def test_a_recipe_labels_and_groups_are_uploaded(trainer):
    sets = np.array([make_recording(index % 2, index) for index in range(8)])
    files = {
        "file": ("sets.npy", encode_npy(sets)),
        "labels": ("labels.txt", b"a\nb\n" * 4),
        "groups": ("groups.txt", b"w\nw\nx\nx\ny\ny\nz\nz\n"),
        "recipe": ("recipe.toml", RECIPE),
    }
    job = wait_for_job(trainer, trainer.client.post("/models/array/train", files=files))
    assert job["error"] is None
    assert (job["model"]["sets"], job["model"]["grouped"]) == ({"a": 4, "b": 4}, True)
    assert job["model"]["recipe"]["classifier"]["ridge"] == 0.25


def test_a_long_recording_is_trained_on_by_its_label_column(trainer):
    rows = [[*row, "ab"[run % 2]] for run in range(8) for row in make_recording(run % 2, run)]
    files = {"file": ("session.csv", encode_csv([["w", "x", "y", "z", "activity"], *rows]))}
    query = {"label_column": "activity", "window": "50", "descriptor": "channels"}
    job = wait_for_job(
        trainer, trainer.client.post("/models/long/train", files=files, params=query)
    )
    assert job["error"] is None
    assert (job["model"]["classes"], job["model"]["input"]["window"]) == (["a", "b"], 50)


@pytest.mark.parametrize(
    "target",
    [
        *(f"m/train?{name}=x" for name in ("weights", "scheduler", "output", "recipe", "labels")),
        *(f"{name}/train" for name in (".hidden", "a%5Cb", "%2E%2E", "%00", "語" * 80)),
    ],
)
def test_no_parameter_names_a_path_a_host_or_weights(trainer, target):
    assert_problem(trainer.client.post(f"/models/{target}", files=FILES), 422, "invalid_request")


@pytest.mark.parametrize("table", ["[descriptor]", "[[branches]]\n[branches.descriptor]"])
def test_a_recipe_cannot_name_weights(trainer, tmp_path, table):
    recipe = f'{table}\nname = "pretrained"\nweights = "{tmp_path}"\n'.encode()
    response = trainer.client.post("/models/m/train", files=[*FILES, ("recipe", recipe)])
    assert "`weights`" in assert_problem(response, 422, "invalid_recipe")


def test_groups_is_never_a_server_path_and_a_failed_job_leaves_no_files(trainer, models, tmp_path):
    (path := tmp_path / "groups.csv").write_text("a\nb\nc\n" * (len(FILES) // 3))
    before = list_files(models)
    response = trainer.client.post("/models/m/train", files=FILES, params={"groups": str(path)})
    job = wait_for_job(trainer, response)
    assert (job["status"], job["error"]["status"], job["model"]) == ("failed", 422, None)
    assert list_files(models) == before


def test_enrolled_sets_are_dropped_only_on_request(trainer, models, table_model):
    shutil.copy(table_model, models / "kept.symnet")
    response, process = start_frozen_job(trainer, "kept")
    sets = "/models/kept/classes/new/sets"
    trainer.client.post(sets, content=encode_csv(make_recording(3))).raise_for_status()
    process.resume()
    assert wait_for_job(trainer, response)["error"]["code"] == "conflict"
    with begin_request(trainer, 1000, "/models/kept/train", headers=ADMIN) as connection:
        refusal = connection.getresponse()
        assert (refusal.status, b"drop_enrolled=true" in refusal.read()) == (409, True)
    assert trainer.client.get(sets).status_code == 200
    query = "?drop_enrolled=true&descriptor=channels"
    response = trainer.client.post(f"/models/kept/train{query}", files=FILES)
    assert wait_for_job(trainer, response)["model"]["enrolled"] == 0


def test_jobs_queue_and_a_cancelled_or_killed_one_leaves_the_model(trainer, models, table_model):
    client, path = trainer.client, shutil.copyfile(table_model, models / "old.symnet")
    before = list_files(models)
    running, process = start_frozen_job(trainer, "old")
    wait_until(lambda: process.nice() >= max(10, os.nice(0)))
    queued = client.post("/models/old/train", files=FILES)
    full = client.post("/models/old/train", files=FILES)
    assert "SYMNET_JOB_QUEUE" in assert_problem(full, 503, "overloaded")
    statuses = [client.get(r.headers["location"]).json()["status"] for r in (running, queued)]
    assert statuses == ["running", "queued"]
    probe = encode_csv(make_recording(1))
    assert client.post("/classify?model=old", content=probe).json()["label"] == "second"
    for response in (queued, running):
        assert client.delete(response.headers["location"]).json()["status"] == "cancelled"
    assert not process.is_running()

    response, process = start_frozen_job(trainer, "old")
    process.kill()
    assert wait_for_job(trainer, response)["error"]["code"] == "interrupted"
    assert (list_files(models), path.read_bytes()) == (before, table_model.read_bytes())
    assert not any(trainer.temporary_directory.iterdir())
    assert_problem(client.get(f"/jobs/{'0' * 32}"), 404, "not_found")


def test_a_job_has_a_time_limit_and_does_not_outlive_its_server(trainer, models, demo):
    body = zip_directory(demo / "train")
    with run_server(models, admin_key=ADMIN_KEY, job_seconds=0.01) as replica:
        response = replica.client.post("/models/m/train", content=body, headers=ADMIN)
        assert "SYMNET_JOB_SECONDS" in wait_for_job(trainer, response)["error"]["detail"]
    for stop in ("terminate", "kill"):
        with run_server(models, admin_key=ADMIN_KEY) as replica:
            response = replica.client.post("/models/m/train", content=body, headers=ADMIN)
            (process,) = wait_until(lambda replica=replica: list_job_processes(replica))
            getattr(replica.process, stop)()
            assert wait_for_job(trainer, response)["error"]["code"] == "interrupted"
            wait_until(lambda process=process: has_exited(process))
    assert not (models / "m.symnet").exists()


def has_exited(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
