"""The timeline route and the WebSocket, through a real server."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from symnet.model import save_model
from tests.api.tools import (
    assert_problem,
    begin_request,
    get_handshake_status,
    get_metric,
    wait_for_job,
)
from tests.serving import run_server, wait_until
from tests.timelines.samples import CHANNELS, encode_table, make_activities

KEY = "a key/with, separators"
AUTHORIZATION = {"Authorization": f"Bearer {KEY}"}
TABLE = make_activities()
ROWS = TABLE[CHANNELS].to_numpy()
ROUTE = "/classify/stream"


@pytest.fixture(scope="module")
def models(tmp_path_factory, band_estimator):
    directory = tmp_path_factory.mktemp("models")
    save_model(band_estimator.model_, directory / "default.symnet")
    return directory


@pytest.fixture(scope="module")
def server(models):
    with run_server(models, api_key=KEY, admin_key="admin", max_streams=3, queue=2) as server:
        server.client.headers.update(AUTHORIZATION)
        yield server


@pytest.fixture(scope="module")
def strict_server(models):
    with run_server(models, stream_idle_seconds=2, stall_seconds=1, request_seconds=20) as server:
        yield server


def open_stream(server, query="", **options):
    wait_until(lambda: get_metric(server, "symnet_streams") < 3)
    url = f"ws://127.0.0.1:{server.port}{ROUTE}{query}"
    return connect(url, proxy=None, **{"additional_headers": AUTHORIZATION, **options})


def send_rows(websocket, rows):
    websocket.send(json.dumps({"rows": rows.tolist()}))


def receive_json(websocket):
    message = websocket.recv(60)
    assert isinstance(message, str)
    return json.loads(message)


def receive_closure(websocket):
    """The problem that ends a stream, and the close code."""
    while "code" not in (problem := receive_json(websocket)):
        pass
    with pytest.raises(ConnectionClosed) as caught:
        websocket.recv(60)
    return problem, caught.value.rcvd.code


def post_timeline(server, table=TABLE, **parameters):
    files = {"file": ("recording.csv", encode_table(table))}
    return server.client.post("/classify/timeline", files=files, params=parameters)


def test_the_route_gives_the_estimators_timeline(server, band_estimator):
    timeline = post_timeline(server, trace=True).json()
    expected = band_estimator.predict_timeline(TABLE)
    assert (timeline["windows"], timeline["segments"]) == (
        expected["windows"],
        expected["segments"],
    )
    assert timeline["model"]["name"] == "default"
    assert [channel["name"] for channel in timeline["trace"]["channels"]] == CHANNELS
    assert "seconds" in assert_problem(post_timeline(server, window="x"), 422, "invalid_request")
    result = server.client.post("/classify", content=encode_table(TABLE)).json()
    assert any("/classify/timeline" in warning for warning in result["warnings"])


def test_a_stream_gives_the_timelines_windows_and_is_counted(server):
    expected = post_timeline(server).json()["windows"]
    labels = {"method": "MESSAGE", "route": ROUTE}
    messages = get_metric(server, "symnet_requests_total", **labels)
    predictions = get_metric(server, "symnet_predictions_total")
    with open_stream(server) as websocket:
        websocket.send("{")
        assert receive_json(websocket)["code"] == "unreadable_input"
        for chunk in np.array_split(ROWS[: expected[-1]["end"]], 40):
            send_rows(websocket, chunk)
        assert [receive_json(websocket) for _ in expected] == expected
        assert get_metric(server, "symnet_streams") == 1
    assert get_metric(server, "symnet_requests_total", **labels) == messages + 41
    assert get_metric(server, "symnet_predictions_total") == predictions + len(expected)


def test_concurrent_streams_each_get_their_own_windows(strict_server, band_estimator):
    recordings = [ROWS[start : start + 600] for start in range(0, 2000, 100)]

    def receive_windows(rows):
        with connect(f"ws://127.0.0.1:{strict_server.port}{ROUTE}", proxy=None) as websocket:
            for chunk in np.split(rows, 12):
                send_rows(websocket, chunk)
            return [receive_json(websocket) for _ in range(11)]

    with ThreadPoolExecutor(len(recordings)) as pool:
        actual = list(pool.map(receive_windows, recordings))
    assert actual == [band_estimator.predict_timeline(rows)["windows"] for rows in recordings]


def test_the_key_travels_in_a_header_or_a_subprotocol_but_not_in_the_url(server):
    encoded = "a%20key%2Fwith%2C%20separators"
    assert get_handshake_status(server, ROUTE) == 401
    assert get_handshake_status(server, f"{ROUTE}?key={encoded}") == 401
    assert get_handshake_status(server, ROUTE, subprotocols=["bearer", "wrong"]) == 401
    with open_stream(server, additional_headers={}, subprotocols=["bearer", encoded]) as websocket:
        assert websocket.subprotocol == "bearer"


@pytest.mark.parametrize(
    ("query", "status"), [("model=x", 404), ("rate=nan", 422), ("rate=0.01", 422), ("step=0", 422)]
)
def test_invalid_parameters_fail_the_handshake(server, query, status):
    path = f"{ROUTE}?{query}"
    assert get_handshake_status(server, path, additional_headers=AUTHORIZATION) == status


def test_open_streams_are_limited(server):
    with ExitStack() as stack:
        for _ in range(3):
            stack.enter_context(open_stream(server))
        assert get_handshake_status(server, ROUTE, additional_headers=AUTHORIZATION) == 503
    wait_until(lambda: get_metric(server, "symnet_streams") == 0)


def test_a_full_queue_ends_the_stream_rather_than_leave_a_gap(server):
    with open_stream(server) as websocket, ExitStack() as stack:
        for _ in range(2):
            stack.enter_context(begin_request(server, 100, headers=AUTHORIZATION))
        wait_until(lambda: get_metric(server, "symnet_queue_requests") == 2)
        send_rows(websocket, ROWS[:100])
        problem, code = receive_closure(websocket)
    assert (problem["code"], code) == ("overloaded", 1013)
    wait_until(lambda: get_metric(server, "symnet_queue_requests") == 0)


def test_a_changed_model_applies_from_the_next_window_or_ends_the_stream(
    server, models, band_estimator, trial_estimator
):
    save_model(band_estimator.model_, path := models / "live.symnet")
    with open_stream(server, "?model=live") as websocket:
        send_rows(websocket, ROWS[:250])
        label = [receive_json(websocket) for _ in range(4)][-1]["label"]
        admin = {"Authorization": "Bearer admin"}
        server.client.delete(f"/models/live/classes/{label}", headers=admin).raise_for_status()
        send_rows(websocket, ROWS[250:300])
        assert (window := receive_json(websocket))["label"] != label
        assert window == post_timeline(server, model="live").json()["windows"][4]

        save_model(trial_estimator.model_, path, force=True, drop_enrolled=True)
        send_rows(websocket, ROWS[300:350])
        problem, code = receive_closure(websocket)
    assert (problem["code"], code) == ("model_changed", 1012)


def test_a_silent_client_is_dropped(strict_server):
    with open_stream(strict_server) as websocket:
        problem, code = receive_closure(websocket)
    assert (problem["code"], code) == ("stream_timeout", 1008)
    assert "SYMNET_STREAM_IDLE_SECONDS" in problem["detail"]


def test_a_client_that_reads_nothing_is_dropped(strict_server):
    """Refused messages fill the socket's buffers soonest, as their answers are longer."""
    wait_until(lambda: get_metric(strict_server, "symnet_streams") == 0)
    connection = socket.socket()
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
    connection.connect(("127.0.0.1", strict_server.port))
    with connection:
        connection.sendall(
            f"GET {ROUTE} HTTP/1.1\r\nHost: localhost\r\nConnection: Upgrade\r\n"
            "Upgrade: websocket\r\nSec-WebSocket-Version: 13\r\n"
            "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n".encode()
        )
        wait_until(lambda: get_metric(strict_server, "symnet_streams") == 1)
        message_count, empty_text_frame = 40_000, b"\x81\x80\0\0\0\0"
        connection.sendall(empty_text_frame * message_count)
        wait_until(lambda: get_metric(strict_server, "symnet_streams") == 0)
    assert 0 < get_metric(strict_server, "symnet_requests_total", status="422") < message_count


def test_the_deadline_applies_to_each_message(models):
    with (
        run_server(models, request_seconds=0.2) as server,
        open_stream(server, "?step=1") as websocket,
    ):
        send_rows(websocket, np.resize(ROWS, (100_000, 3)))
        problem, code = receive_closure(websocket)
    assert (problem["code"], code) == ("deadline_exceeded", 1013)


def test_a_job_trains_on_an_uploaded_recording(server):
    response = server.client.post(
        "/models/trained/train",
        params={"label_column": "activity", "window": "2s", "descriptor": "channels"},
        files={"file": ("day.csv", encode_table(TABLE))},
        headers={"Authorization": "Bearer admin"},
    )
    assert wait_for_job(server, response)["status"] == "succeeded"
    assert post_timeline(server, model="trained").json()["windows"][1]["start"] == 50
