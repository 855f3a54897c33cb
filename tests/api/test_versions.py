"""Auditing, correcting and rolling back a model."""

import random
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count
from urllib.parse import quote

import httpx
import numpy as np
import pytest

from symnet.model import load_model, remove_sets, update_model
from symnet.serving.jobs.records import JobStore
from tests.api.tools import (
    ADMIN,
    ADMIN_KEY,
    FULL_TESTS,
    assert_problem,
    encode_csv,
    encode_npy,
    encode_zip,
    make_recording,
    make_training_files,
    wait_for_job,
)
from tests.serving import run_server, wait_until


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    return tmp_path_factory.mktemp("versioned")


@pytest.fixture(scope="module")
def editor(models):
    with run_server(models, workers=2, admin_key=ADMIN_KEY) as server:
        server.client.headers.update(ADMIN)
        yield server


def test_eth80_is_trained_corrected_and_rolled_back_over_http(research, editor, models):
    client, (train, test) = editor.client, research("eth80").make_splits()[0]
    labels = train.labels.tolist()
    wrong_name = train.names[wrong_index := labels.index("cup")]
    labels[wrong_index] = "car"
    members = zip(labels, train.names, train.sets, strict=True)
    body = encode_zip(
        {f"{label}/{name}.npy": encode_npy(frames) for label, name, frames in members}
    )
    job = wait_for_job(editor, client.post("/models/eth80/train", content=body), timeout=600)
    assert job["error"] is None

    suspect = client.get("/models/eth80/audit").json()["suspects"][0]
    assert (suspect["name"], suspect["label"], suspect["predicted"]) == (wrong_name, "car", "cup")
    moved = client.patch(f"/models/eth80/classes/car/sets/{wrong_name}", json={"label": "cup"})
    version = moved.json()["model"]["version"]
    assert client.delete("/models/eth80/classes/pear").status_code == 204
    assert client.get("/models/eth80/versions").json()["versions"][1]["version"] == version
    assert "pear" in client.post("/models/eth80/rollback", json={"version": version}).json()["sets"]
    assert client.get("/models/eth80/file").content == (models / "eth80.symnet").read_bytes()
    results = [client.post("/classify?model=eth80", content=encode_npy(s)) for s in test.sets]
    accuracy = np.mean([result.json()["label"] for result in results] == test.labels)
    print(f"Test accuracy: {accuracy:.1%}")
    assert accuracy >= 0.95


def test_a_deletion_and_a_rollback_can_be_undone(editor, models, table_model):
    client, path = editor.client, shutil.copyfile(table_model, models / "undo.symnet")

    def roll_back(version):
        client.post("/models/undo/rollback", json={"version": version}).raise_for_status()
        return {client.get("/models/undo").json()["version"] for _ in range(6)}

    first = client.get("/models/undo").json()["version"]
    client.delete("/models/undo/classes/third").raise_for_status()
    second = client.get("/models/undo").json()["version"]
    assert roll_back(first) == {first}
    assert roll_back(second) == {second}
    assert client.delete("/models/undo").status_code == 204
    assert {client.get("/models/undo").status_code for _ in range(6)} == {404}
    assert not path.exists()
    versions = client.get("/models/undo/versions").json()["versions"]
    assert {first, second} <= {item["version"] for item in versions}
    assert roll_back(second) == {second}

    path.write_text("not a model")
    assert_problem(client.get("/models/undo/file"), 409, "model_file")
    assert roll_back(first) == {first}
    for version in ("0" * 16, "../undo.symnet"):
        response = client.post("/models/undo/rollback", json={"version": version})
        assert_problem(response, 404, "not_found")
    assert_problem(client.post("/models/undo/rollback", json={}), 422, "invalid_request")
    assert_problem(client.get("/models/none/versions"), 404, "not_found")


def test_many_sets_are_enrolled_with_their_group_in_one_change(editor, models, table_model):
    path = shutil.copyfile(table_model, models / "many.symnet")
    files = [("file", (f"s{seed}.csv", encode_csv(make_recording(3, seed)))) for seed in range(3)]
    url = "/models/many/classes/fourth/sets/batch?group=ann"
    response = editor.client.post(url, files=[*files, ("file", ("bad.csv", b"\0"))])
    assert (response.status_code, path.read_bytes()) == (422, table_model.read_bytes())
    body = editor.client.post(url, files=files).json()
    assert [item["name"] for item in body["sets"]] == ["s0", "s1", "s2"]
    assert [entry.group for entry in load_model(path).entries[-3:]] == ["ann"] * 3
    assert len(editor.client.get("/models/many/versions").json()["versions"]) == 2


def test_hostile_names_stay_text(editor, models):
    client, name = editor.client, '<b>"é=; x'
    labels = ["<img src=x onerror=alert(1)>", "=1+1", "it's {x} %s"]
    files = [
        *make_training_files(labels),
        ("file", ("../../data/=1+1/up.csv", encode_csv(make_recording(1)))),
    ]
    model = f"/models/{quote(name)}"
    job = wait_for_job(editor, client.post(f"{model}/train?descriptor=channels", files=files))
    assert job["model"]["classes"] == sorted(labels)
    assert not list(models.parent.rglob("up.csv"))
    assert set(client.get(f"{model}/audit").json()["recall"]) == set(labels)
    target = f"{model}/classes/{quote('=1+1')}/sets/up"
    for label in ("a/b", "..", "a\r\nSet-Cookie: b"):
        assert_problem(client.patch(target, json={"label": label}), 422, "invalid_request")
    assert client.patch(target, json={"label": "<script>"}).json()["label"] == "<script>"
    disposition = client.get(f"{model}/file").headers["content-disposition"]
    assert disposition == "attachment; filename*=utf-8''%3Cb%3E%22%C3%A9%3D%3B%20x.symnet"
    assert not any(label in editor.log.read_text() for label in labels)


def move_set(server, old, number):
    """Each change yields the state that it will give, and then makes its request."""
    entry = old.entries[0]
    yield (label := f"class{number}")
    url = f"/models/m/classes/{entry.label}/sets/{entry.name}"
    server.client.patch(url, json={"label": label}).raise_for_status()


def restore_version(server, old, number):
    versions = server.client.get("/models/m/versions").json()["versions"]
    yield (version := next(v["version"] for v in versions if v["version"] != old.version))
    server.client.post("/models/m/rollback", json={"version": version}).raise_for_status()


def train_model(server, old, number):
    yield (label := f"class{number}")
    files = make_training_files([label, "second"])
    response = server.client.post("/models/m/train?descriptor=channels", files=files)
    assert wait_for_job(server, response)["status"] == "succeeded"


@pytest.mark.parametrize("change", [move_set, restore_version, train_model])
def test_a_kill_at_any_moment_loses_no_acknowledged_change(table_model, tmp_path, change):
    path = shutil.copyfile(table_model, tmp_path / "m.symnet")
    update_model(path, lambda model: remove_sets(model, "third"))
    generator, numbers, durations = random.Random(0), count(), []

    def read_state():
        model = load_model(path)
        return model.version if change is restore_version else model.entries[0].label

    def repeat_until_killed(server, valid_states):
        """`valid_states` has the acknowledged state, and that of the change in flight."""
        with suppress(httpx.TransportError):
            while True:
                start_time = time.monotonic()
                steps = change(server, load_model(path), next(numbers))
                valid_states.append(next(steps))
                next(steps, None)
                del valid_states[0]
                durations.append(time.monotonic() - start_time)

    for _ in range(17 if FULL_TESTS else 1):
        valid_states, done_count = [read_state()], len(durations)
        with run_server(tmp_path, 2, admin_key=ADMIN_KEY) as server, ThreadPoolExecutor() as pool:
            server.client.headers.update(ADMIN)
            loop = pool.submit(repeat_until_killed, server, valid_states)
            try:
                wait_until(
                    lambda loop=loop, n=done_count: durations[n:] or loop.done(), timeout=240
                )
                time.sleep(generator.uniform(0, 0.2 + 1.2 * max(durations[-1:], default=0)))
            finally:
                server.kill()
            loop.result()
        assert read_state() in valid_states
        jobs = JobStore(tmp_path)
        for record in tmp_path.glob(".jobs/*"):
            wait_until(
                lambda jobs=jobs, name=record.name: jobs.read_job(name)["status"] != "running"
            )
    print(len(durations), "changes acknowledged")
