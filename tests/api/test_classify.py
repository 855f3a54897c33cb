import json

import numpy as np
import pytest

from tests.api.tools import (
    assert_problem,
    encode_csv,
    encode_npy,
    get_handshake_status,
    make_recording,
    zip_directory,
)


@pytest.fixture(scope="module")
def expected(client, sample):
    return client.post("/classify", files={"file": ("a.zip", sample)}).json()


def test_the_body_is_what_the_command_prints(symnet, demo, demo_model, expected):
    printed = json.loads(symnet("predict", demo_model, demo / "sample.zip", "--json").stdout)
    assert expected["label"] == printed["label"] == "seven"
    assert expected["scores"] == pytest.approx(printed["scores"])
    assert expected.keys() == printed.keys()
    assert expected["model"] == {"name": "default", "version": printed["model"]["version"]}


@pytest.mark.parametrize(
    "kind", [None, "application/zip", "application/x-www-form-urlencoded", "application/json"]
)
def test_a_raw_body_is_read_whatever_its_type(client, sample, expected, kind):
    headers = {"Content-Type": kind} if kind else {}
    assert client.post("/classify", content=sample, headers=headers).json() == expected


def test_a_form_may_arrive_in_any_chunks(client, sample, expected):
    request = client.build_request("POST", "/classify", data={"a": "b"}, files={"file": sample})
    body, headers = request.read(), {"Content-Type": request.headers["content-type"]}
    chunks = (body[start : start + 7] for start in range(0, len(body), 7))
    assert client.post("/classify", content=chunks, headers=headers).json() == expected


@pytest.mark.parametrize("padding", [0, 2**21], ids=["in memory", "on disk"])
def test_loose_frames_are_one_set(client, demo, expected, padding):
    frames = (demo / "test/seven/seven1").iterdir()
    files = [("file", (path.name, path.read_bytes() + bytes(padding))) for path in frames]
    result = client.post("/classify", files=files).json()
    assert result["frames"] == 16
    assert result["scores"] == pytest.approx(expected["scores"])


def test_a_matrix_is_the_same_in_every_form(client, demo):
    matrix = json.loads((demo / "sample.json").read_text())["matrix"]
    forms = [
        {"json": {"matrix": matrix}},
        {"json": matrix},
        {"content": encode_npy(matrix)},
        {"files": {"file": ("m.csv", encode_csv(matrix))}},
    ]
    first, *others = (client.post("/covariance", **form).json() for form in forms)
    assert first["label"] == "seven"
    assert others == [first] * 3


def test_a_model_is_picked_by_name_and_gives_its_embedding(client):
    table, query = make_recording(1), "?model=tables&embedding=true"
    as_set = client.post("/classify" + query, content=encode_csv(table)).json()
    as_matrix = client.post("/covariance" + query, json=np.cov(table.T).tolist()).json()
    assert as_set["label"] == as_matrix["label"] == "second"
    assert as_set["embedding"]


def test_a_batch_of_files_keeps_its_order_and_its_errors_apart(client, demo, sample):
    parts = {
        "z.zip": sample,
        "bad.zip": sample[:99],
        "a.zip": zip_directory(demo / "test/two/two1"),
    }
    batch = client.post("/classify/batch", files=[("file", part) for part in parts.items()]).json()
    assert batch["names"] == list(parts)
    outcomes = [result.get("label") or result["code"] for result in batch["results"]]
    assert outcomes == ["seven", "unreadable_input", "two"]


def test_a_batch_may_be_one_archive_or_loose_directories(client, demo):
    directory = demo / "test/two"
    loose = [("file", (f"{p.parent.name}/{p.name}", p.read_bytes())) for p in directory.glob("*/*")]
    for form in ({"content": zip_directory(directory)}, {"files": loose}):
        results = client.post("/classify/batch", **form).json()["results"]
        assert [result["label"] for result in results] == ["two"] * 3
    assert "batch" in assert_problem(client.post("/classify", files=loose), 422, "unusable_input")


def test_one_bad_matrix_fails_alone(client):
    first, third = (
        np.cov(make_recording(dominant_channel).T).tolist() for dominant_channel in (0, 2)
    )
    body = {"matrices": [third, [[1, 0], [0, 1]], first]}
    results = client.post("/covariance/batch?model=tables", json=body).json()["results"]
    assert [result.get("label") or result["status"] for result in results] == [
        "third",
        422,
        "first",
    ]


FORM = {"Content-Type": "multipart/form-data; boundary=b"}
PART = b'--b\r\nContent-Disposition: form-data; name="file"\r\n\r\n1,2'


@pytest.mark.parametrize(
    ("request_", "code", "expected_text"),
    [
        ({}, "invalid_request", "no file"),
        ({"files": {"image": b"x"}}, "invalid_request", "`image`"),
        ({"files": {"file": b"x"}, "data": {"model": "a"}}, "invalid_request", "?model="),
        ({"params": {"embedding": "perhaps"}}, "invalid_request", "`embedding`"),
        ({"content": PART, "headers": FORM}, "unreadable_input", "incomplete"),
        ({"content": b"--b\r\n\0", "headers": FORM}, "unreadable_input", "malformed"),
        ({"headers": {"Content-Type": "multipart/form-data"}}, "unreadable_input", "boundary"),
        ({"files": {"file": ("my.zip", b"PK\3\4")}}, "unreadable_input", "my.zip"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(client, request_, code, expected_text):
    assert expected_text in assert_problem(client.post("/classify", **request_), 422, code)


def test_routing_errors_are_problems_too(server, client, sample):
    assert [get_handshake_status(server, path) for path in ("/static/a", "/models")] == [405, 404]
    assert client.post("/static/a").headers["allow"] == "GET, HEAD"
    assert_problem(client.get("/nowhere"), 404, "not_found")
    assert_problem(client.get("/static/nothing.js"), 404, "not_found")
    assert_problem(wrong := client.get("/classify"), 405, "method_not_allowed")
    assert wrong.headers["allow"] == "POST"
    assert client.put("/models/a/classes/b/sets").headers["allow"] == "GET, HEAD, POST"
    missing = client.post("/classify?model=../default", content=sample)
    assert "default, tables" in assert_problem(missing, 404, "not_found")
