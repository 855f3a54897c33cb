import random
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from urllib.parse import quote

import httpx
import numpy as np

from symnet.model import load_model
from tests.api.tools import (
    ADMIN,
    ADMIN_KEY,
    FULL_TESTS,
    assert_problem,
    encode_csv,
    encode_npy,
    make_recording,
    run_repeatedly,
    zip_directory,
)
from tests.serving import run_server, wait_until

CLASSES = "/models/demo/classes"


def test_a_class_is_removed_and_enrolled_again(admin, own_model, demo, sample):
    client, label = admin.client, "семь 七 <b>?#%"
    sets = f"{CLASSES}/{quote(label)}/sets"
    assert client.delete(f"{CLASSES}/seven").status_code == 204
    assert b"seven" not in own_model.read_bytes()
    for directory in sorted((demo / "train/seven").iterdir()):
        response = client.post(
            sets, files={"file": (f"{directory.name}.zip", zip_directory(directory))}
        )
        assert (response.status_code, response.json()["name"]) == (201, directory.name)
        version = response.json()["model"]["version"]
        assert load_model(own_model).version == version
        with ThreadPoolExecutor(4) as pool:
            observed = pool.map(lambda _: client.post("/classify", content=sample).json(), range(4))
            assert {result["model"]["version"] for result in observed} == {version}
    assert client.post("/classify", content=sample).json()["label"] == label
    assert client.delete(response.url.join(response.headers["location"])).status_code == 204
    gallery = client.get(sets).json()["sets"]
    assert gallery == [{"name": f"seven{n}", "label": label, "enrolled": True} for n in range(1, 6)]


def test_a_refused_change_leaves_the_file_alone(admin, own_model, sample):
    client, before = admin.client, own_model.read_bytes()
    assert_problem(client.post(f"{CLASSES}/one/sets?name=one1", content=sample), 409, "conflict")
    assert_problem(client.post(f"{CLASSES}/one/sets", content=sample[:99]), 422, "unreadable_input")
    assert_problem(client.post("/models/none/classes/one/sets", content=sample), 404, "not_found")
    for target in ("a%2Fb/sets", "%2E%2E/sets", "a%00/sets", "%FF/sets", "one/sets?name=../a"):
        assert_problem(client.post(f"{CLASSES}/{target}", content=sample), 422, "invalid_request")
    assert_problem(client.delete(f"{CLASSES}/one%2Fsets%2Fone1"), 422, "invalid_request")
    for target in ("ten", "one/", "one/sets/", "one/sets/two1"):
        assert_problem(client.delete(f"{CLASSES}/{target}"), 404, "not_found")
    assert own_model.read_bytes() == before


def test_a_square_table_is_enrolled_as_what_it_is_said_to_be(table_model, tmp_path):
    (path := tmp_path / "m.symnet").write_bytes(table_model.read_bytes())
    matrix = encode_csv(np.cov(make_recording(3).T))
    with run_server(path, admin_key=ADMIN_KEY) as server:
        server.client.post("/models/m/classes/new/sets?as=matrix", content=matrix, headers=ADMIN)
        nearest = server.client.post("/covariance", content=matrix).json()["neighbors"][0]
    assert nearest["label"] == "new"
    assert nearest["distance"] < 1e-4


def test_workers_and_the_command_lose_none_of_each_others_sets(admin, own_model, symnet, demo):
    def enroll_set():
        body = zip_directory(demo / "test/one/one1")
        return admin.client.post(f"{CLASSES}/new/sets", content=body).json()["name"]

    with run_repeatedly(*[enroll_set] * 3) as names:
        wait_until(lambda: names)
        symnet("enroll", own_model, "new", demo / "sample.zip")
    gallery = admin.client.get(f"{CLASSES}/new/sets").json()["sets"]
    assert sorted(entry["name"] for entry in gallery) == sorted([*names, "sample"])


def test_a_kill_at_any_moment_loses_no_acknowledged_set(own_model, sample):
    numbers, generator, acknowledged = count(), random.Random(0), set()

    def enroll_set():
        name = f"set{next(numbers)}"
        try:
            path = f"{CLASSES}/new/sets?name={name}"
            server.client.post(path, content=sample, headers=ADMIN).raise_for_status()
        except httpx.TransportError:
            return None
        return name

    for _ in range(100 if FULL_TESTS else 1):
        with (
            run_server(own_model, workers=2, admin_key=ADMIN_KEY) as server,
            run_repeatedly(*[enroll_set] * 4) as names,
        ):
            wait_until(lambda names=names: any(names))
            time.sleep(generator.uniform(0, 0.2))
            server.kill()
        acknowledged |= set(filter(None, names))
        assert acknowledged <= {entry.name for entry in load_model(own_model).entries}
    print(len(acknowledged), "sets acknowledged")


def test_cups_are_recognised_once_enrolled_and_after_a_restart(research, symnet, tmp_path):
    train, test = research("eth80").make_splits()[0]
    path = tmp_path / "eth80.symnet"
    symnet("train", train[train.labels != "cup"].write(tmp_path / "data"), "-o", path)

    def classify_cups():
        cups = test[test.labels == "cup"].sets
        return [
            server.client.post("/classify", content=encode_npy(cup)).json()["label"] for cup in cups
        ]

    with run_server(path, admin_key=ADMIN_KEY) as server:
        assert "cup" not in classify_cups()
        for cup in train[train.labels == "cup"].sets:
            sets = "/models/eth80/classes/cup/sets"
            response = server.client.post(
                sets, content=encode_npy(cup), headers=ADMIN
            ).raise_for_status()
            print(f"Enrolled in {response.elapsed.total_seconds():.2f} s")
        assert classify_cups() == ["cup"] * 5
    with run_server(path) as server:
        assert classify_cups() == ["cup"] * 5
