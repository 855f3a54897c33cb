"""deploy/nginx.conf before two replicas that share a directory of models."""

import json
import threading
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from websockets.sync.client import connect

from symnet.model import load_model
from tests.api.tools import ADMIN, ADMIN_KEY, assert_problem, begin_request, run_repeatedly
from tests.deploy.proxy import requires_nginx, run_proxy
from tests.serving import run_server, wait_until

pytestmark = requires_nginx
API_KEY = "api-secret"


@contextmanager
def run_stub(status):
    """A replica that answers every POST with `status`. Its `request_ids` lists what it received."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            server.request_ids.append(self.headers["X-Request-ID"])
            self.send_response(status)
            self.send_header("Content-Length", "0")
            self.end_headers()

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.request_ids = []
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture(scope="module")
def keyed_server(demo_model):
    with run_server(demo_model, api_key=API_KEY, admin_key=ADMIN_KEY) as server:
        yield server


@pytest.mark.parametrize("stop", ["terminate", "kill"])
def test_stopping_a_replica_fails_no_request(own_model, demo, tmp_path, stop):
    sample = (demo / "sample.zip").read_bytes()

    def classify_sample():
        return proxy.client.post("/classify", files={"file": sample}).status_code

    def enroll_sample():
        path = "/models/demo/classes/new/sets"
        return proxy.client.post(path, content=sample, headers=ADMIN).status_code

    with ExitStack() as stack:
        servers = (run_server(own_model.parent, admin_key=ADMIN_KEY) for _ in range(2))
        replicas = list(map(stack.enter_context, servers))
        proxy = stack.enter_context(run_proxy([replica.port for replica in replicas], tmp_path))
        with run_repeatedly(enroll_sample, *[classify_sample] * 6) as statuses:
            wait_until(lambda: all(len(each.read_events("request")) > 20 for each in replicas))
            getattr(replicas[0].process, stop)()
            replicas[0].process.wait(60)
            status_count = len(statuses)
            wait_until(lambda: len(statuses) > status_count + 40 and 201 in statuses)
    assert set(statuses) == {200, 201}
    # A replica that is killed between writing and answering has its set enrolled again.
    extra_count = load_model(own_model).summarize()["enrolled"] - statuses.count(201)
    assert extra_count in ((0, 1) if stop == "kill" else (0,))


def test_a_503_goes_to_the_next_replica(keyed_server, demo, tmp_path):
    options = {"content": (demo / "sample.zip").read_bytes(), "headers": ADMIN}
    with run_stub(503) as busy, run_proxy([busy.server_port, keyed_server.port], tmp_path) as proxy:
        labels = {proxy.client.post("/classify", **options).json()["label"] for _ in range(4)}
    assert labels == {"seven"}
    assert busy.request_ids


def test_retries_are_bounded_and_busy_replicas_stay_in_use(tmp_path):
    with ExitStack() as stack:
        stubs = [stack.enter_context(run_stub(503)) for _ in range(4)]
        proxy = stack.enter_context(run_proxy([stub.server_port for stub in stubs], tmp_path))
        for request_id in "abcd":
            response = proxy.client.post("/x", content=b"a", headers={"X-Request-ID": request_id})
            assert response.status_code == 503
            assert sum(stub.request_ids.count(request_id) for stub in stubs) == 3


def test_own_errors_are_problems_and_the_log_has_no_label(tmp_path):
    with run_stub(200) as stopped:
        pass
    with run_proxy([stopped.server_port], tmp_path, max_body_size="1m") as proxy:
        path = "/models/demo/classes/private-label/sets"
        for size, headers, status, code in [
            (1, {}, 503, "not_ready"),
            (200_000, {}, 503, "not_ready"),
            (2**20 + 1, {}, 413, "limit_exceeded"),
            (1, {"X-Long": "a" * 20_000}, 400, "invalid_request"),
        ]:
            headers = {"X-Request-ID": "id-1", **headers}
            response = proxy.client.post(path, content=bytes(size), headers=headers)
            assert_problem(response, status, code)
            assert response.headers["X-Request-ID"] == "id-1"
            assert response.headers.get("Retry-After") == ("1" if status == 503 else None)
    log = proxy.log.read_text()
    assert "private-label" not in log
    assert [(line["id"], line["status"]) for line in map(json.loads, log.splitlines())] == [
        ("id-1", 503)
    ] * 2


@pytest.mark.parametrize(
    ("path", "key", "status"),
    [
        ("/classify", None, 401),
        ("/classify", "wrong", 401),
        ("/models/demo/classes/new/sets", API_KEY, 403),
    ],
)
def test_an_upload_with_a_bad_key_is_refused_unread(keyed_server, tmp_path, path, key, status):
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    with (
        run_proxy([keyed_server.port], tmp_path) as proxy,
        begin_request(proxy, 100 * 2**20, path, headers=headers) as connection,
    ):
        assert connection.getresponse().status == status


def test_a_large_upload_and_a_stream_pass_with_the_key(keyed_server, demo, tmp_path):
    frames = [path.read_bytes() for path in sorted((demo / "test/six/six1").iterdir())]
    with run_proxy([keyed_server.port], tmp_path) as proxy:
        headers = {"Authorization": f"Bearer {API_KEY}", "Origin": proxy.url}
        files = [("file", (f"{index}.png", frame)) for index, frame in enumerate(frames * 30)]
        response = proxy.client.post("/classify", files=files, headers=headers)
        assert int(response.request.headers["Content-Length"]) > 100_000
        assert response.json()["label"] == "six"
        url = f"ws://127.0.0.1:{proxy.port}/classify/stream"
        with connect(url, additional_headers=headers, proxy=None) as stream:
            for frame in frames:
                stream.send(frame)
            assert json.loads(stream.recv(60))["label"] == "six"
