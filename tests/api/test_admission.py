"""The queue, the budgets, the time limits, and stopping."""

import http.client
import json
import socket
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import numpy as np
import psutil
import pytest

from tests.api.tools import (
    FULL_TESTS,
    assert_problem,
    begin_request,
    encode_npy,
    get_metric,
    make_recording,
    run_repeatedly,
)
from tests.serving import run_server, wait_until

MIB = 2**20
LONG_BATCH = encode_npy([np.cov(make_recording(0).T)] * 90_000)
BATCH = "/covariance/batch"


@pytest.fixture(scope="module")
def limited_server(demo_model):
    limits = {"queue": 4, "max_upload_bytes": 20 * MIB, "upload_budget": 30 * MIB}
    with run_server(demo_model, workers=2, **limits) as server:
        yield server


@pytest.fixture
def idle_server(limited_server):
    wait_until(lambda: get_metric(limited_server, "symnet_queue_requests") == 0)
    return limited_server


def wait_for_error(server, code):
    return wait_until(lambda: [e for e in server.read_events("request") if e.get("code") == code])


def is_listening(server):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", server.port)) == 0


def test_a_full_queue_refuses_unread_but_not_the_probes(idle_server, sample):
    with ExitStack() as reserved:
        for _ in range(4):
            reserved.enter_context(begin_request(idle_server, 10))
        wait_until(lambda: get_metric(idle_server, "symnet_queue_requests") == 4)
        for _ in range(10):
            with begin_request(idle_server, 10) as connection:
                response = connection.getresponse()
                assert (response.status, response.headers["retry-after"]) == (503, "1")
        assert idle_server.client.get("/readyz").status_code == 200
    wait_until(lambda: idle_server.client.post("/classify", content=sample).status_code == 200)


def test_the_upload_budget_holds_across_workers(idle_server, sample):
    with begin_request(idle_server, 20 * MIB):
        wait_until(lambda: get_metric(idle_server, "symnet_upload_bytes") == 20 * MIB)
        for _ in range(5):
            assert_problem(
                idle_server.client.post("/classify", content=bytes(11 * MIB)), 503, "overloaded"
            )
        assert_problem(
            idle_server.client.post("/classify", content=[bytes(MIB)] * 11), 503, "overloaded"
        )
        assert idle_server.client.post("/classify", content=sample).status_code == 200
    wait_until(lambda: get_metric(idle_server, "symnet_upload_bytes") == 0)


def test_the_upload_limit_is_checked_on_the_head_and_on_the_bytes(idle_server):
    with begin_request(idle_server, 20 * MIB + 1) as connection:
        assert connection.getresponse().status == 413
    assert_problem(
        idle_server.client.post("/classify", content=[bytes(MIB)] * 21), 413, "limit_exceeded"
    )


def test_a_client_that_sends_all_before_it_reads_still_gets_its_refusal(idle_server):
    with closing(http.client.HTTPConnection("127.0.0.1", idle_server.port)) as connection:
        connection.request("POST", "/classify", bytes(60 * MIB), {"Connection": "close"})
        assert json.load(connection.getresponse())["code"] == "limit_exceeded"


def test_a_dead_workers_reservations_are_released(idle_server, sample):
    with begin_request(idle_server, 20 * MIB):
        wait_until(lambda: get_metric(idle_server, "symnet_upload_bytes") == 20 * MIB)
        workers = [
            psutil.Process(event["worker"]) for event in idle_server.read_events("model loaded")
        ]
        for worker in workers:
            worker.kill()
        wait_until(lambda: len(idle_server.read_events("model loaded")) == 4, timeout=45)
        assert get_metric(idle_server, "symnet_upload_bytes") == 0
    assert idle_server.client.post("/classify", content=sample).status_code == 200


def test_decoding_waits_for_its_budget(demo_model, sample):
    with run_server(demo_model, workers=2, decode_budget=1000) as server:
        with run_repeatedly(
            *[lambda: server.client.post("/classify", content=sample)] * 6
        ) as responses:
            reserved = {get_metric(server, "symnet_decode_bytes") for _ in range(100)}
        assert {response.status_code for response in responses} == {200}
        # A worker that is refused shows in the sum for an instant, so 2000 may be observed.
        assert 1000 in reserved
        assert max(reserved) <= 2000
        assert get_metric(server, "symnet_decode_bytes") == 0


def test_a_stalled_upload_and_overdue_work_are_ended(table_model):
    with run_server(table_model, stall_seconds=0.3, request_seconds=1) as server:
        with begin_request(server, 10) as connection:
            assert json.load(connection.getresponse())["code"] == "upload_timeout"
        assert_problem(server.client.post(BATCH, content=LONG_BATCH), 503, "deadline_exceeded")
        assert get_metric(server, "symnet_queue_requests") == 0


def test_work_shares_the_cores_and_stops_when_its_client_disconnects(table_model):
    with run_server(table_model, workers=2, cpus=2) as server:

        def get_thread_count(name):
            matrix = np.cov(make_recording(0).T).tolist()
            server.client.post("/covariance", json=matrix, headers={"X-Request-ID": name})
            lines = wait_until(
                lambda: [e for e in server.read_events("request") if e["id"] == name]
            )
            return lines[0]["threads"]

        assert get_thread_count("alone") == 2
        with begin_request(server, len(LONG_BATCH), BATCH) as connection:
            connection.send(LONG_BATCH)
            wait_until(lambda: get_metric(server, "symnet_predictions_total") > 1)
            assert {get_thread_count(f"beside-{number}") for number in range(6)} == {1}
        wait_for_error(server, "client_gone")
        assert get_metric(server, "symnet_predictions_total") < 90_000


def test_a_request_leaves_the_queue_when_its_client_disconnects(table_model):
    with (
        run_server(table_model, threads=1) as server,
        begin_request(server, len(LONG_BATCH), BATCH) as first,
    ):
        first.send(LONG_BATCH)
        wait_until(lambda: get_metric(server, "symnet_predictions_total"))
        with begin_request(server, 2) as second:
            second.send(b"[]")
            wait_until(lambda: get_metric(server, "symnet_queue_jobs") == 2)
        assert "queue_ms" not in wait_for_error(server, "client_gone")[0]


@pytest.mark.parametrize("workers", [1, 2])
def test_sigterm_finishes_running_requests_within_a_bound(demo_model, sample, workers):
    with (
        run_server(demo_model, workers, shutdown_seconds=3, stall_seconds=600) as server,
        begin_request(server, len(sample)) as slow,
        begin_request(server, len(sample)) as stalled,
    ):
        wait_until(lambda: get_metric(server, "symnet_queue_requests") == 2)
        server.process.terminate()
        wait_until(lambda: not is_listening(server))
        slow.send(sample)
        assert json.load(slow.getresponse())["label"] == "seven"
        assert stalled.getresponse().status == 503
        assert server.process.wait(60) == 0
        assert not any(server.temporary_directory.iterdir())
        assert "Traceback" not in server.log.read_text()


def test_workers_do_not_outlive_a_killed_server(demo_model):
    with run_server(demo_model, workers=2) as server:
        server.process.kill()
        wait_until(lambda: not is_listening(server))


def test_each_of_200_clients_gets_an_answer_or_a_time_to_retry(demo_model, demo):
    matrix = np.array(json.loads((demo / "sample.json").read_text())["matrix"]) / 7
    body, barrier = json.dumps(matrix.tolist()).encode(), threading.Barrier(200)

    def send_request(_):
        barrier.wait()
        with closing(http.client.HTTPConnection("127.0.0.1", server.port)) as connection:
            connection.request("POST", "/covariance", body)
            response = connection.getresponse()
            return (
                response.status,
                response.headers["retry-after"],
                json.load(response).get("label"),
            )

    def sample_probe():
        probe = server.client.get("/readyz").raise_for_status()
        return server.get_memory(), probe.elapsed.total_seconds()

    with run_server(demo_model, workers=2) as server, ThreadPoolExecutor(200) as pool:
        before = server.get_memory()
        with run_repeatedly(sample_probe) as observed:
            outcomes = Counter(pool.map(send_request, range(2000 if FULL_TESTS else 200)))
    peak, max_latency = np.max(observed, axis=0)
    print(f"{outcomes}; {before / MIB:.0f} to {peak / MIB:.0f} MiB; /readyz {max_latency:.2f} s")
    assert outcomes.keys() - {(503, "1", None)} == {(200, None, "seven")}
    assert peak - before < 100 * len(body) + 300 * MIB
