"""Test inputs, and functions that inspect a server."""

import http.client
import io
import os
import threading
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress

import numpy as np
import psutil
from prometheus_client.parser import text_string_to_metric_families
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from tests.serving import wait_until

ADMIN_KEY = "admin-secret"
ADMIN = {"Authorization": f"Bearer {ADMIN_KEY}"}
FULL_TESTS = bool(os.environ.get("SYMNET_FULL_TESTS"))
"""Whether the slow checks run at their full size."""


def make_recording(dominant_channel, seed=99):
    values = np.random.default_rng([dominant_channel, seed]).normal(size=(200, 4))
    values[:, dominant_channel] *= 4
    return values


def encode_csv(values):
    return "\n".join(",".join(map(str, row)) for row in values).encode()


def encode_npy(values):
    np.save(buffer := io.BytesIO(), values)
    return buffer.getvalue()


def encode_zip(files, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", compression) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def zip_directory(directory):
    paths = sorted(directory.rglob("*.png"))
    return encode_zip({str(path.relative_to(directory)): path.read_bytes() for path in paths})


def make_training_files(labels=("first", "second", "third")):
    """Form fields named by their paths, as a browser sends a dropped directory."""
    return [
        ("file", (f"data/{label}/{index}-{seed}.csv", encode_csv(make_recording(index, seed))))
        for index, label in enumerate(labels)
        for seed in range(4)
    ]


def wait_for_job(server, response, timeout=240):
    """The final state of the job that `response` accepted."""
    assert response.status_code == 202, response.text

    def get_final_state():
        time.sleep(0.1)
        job = server.client.get(response.headers["location"]).json()
        return job if job["status"] not in ("queued", "running") else None

    return wait_until(get_final_state, timeout)


def list_job_processes(server):
    children = psutil.Process(server.process.pid).children(recursive=True)
    with suppress(psutil.Error):
        return [child for child in children if "symnet.serving.jobs.process" in child.cmdline()]
    return []


def assert_problem(response, status, code):
    """The `detail` of a response that must be this problem."""
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    body = response.json()
    assert (body["status"], body["code"]) == (status, code)
    return body["detail"]


def get_metric(server, name, **labels):
    """The sum of the samples that have these labels."""
    families = text_string_to_metric_families(server.client.get("/metrics").text)
    samples = (sample for family in families for sample in family.samples)
    return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())


@contextmanager
def begin_request(server, length, path="/classify", method="POST", headers=None):
    """A connection on which only the head of a request has been sent."""
    with closing(http.client.HTTPConnection("127.0.0.1", server.port, timeout=60)) as connection:
        connection.putrequest(method, path)
        for name, value in {"Content-Length": length, **(headers or {})}.items():
            connection.putheader(name, value)
        connection.endheaders()
        yield connection


def get_handshake_status(server, path, **options):
    try:
        with connect(f"ws://127.0.0.1:{server.port}{path}", proxy=None, **options) as connection:
            return connection.response.status_code
    except InvalidStatus as error:
        return error.response.status_code


@contextmanager
def run_repeatedly(*requests):
    """Call each function repeatedly on its own thread. Gives the list of their outcomes."""
    outcomes, stop = [], threading.Event()

    def repeat_request(request):
        while not stop.is_set():
            outcomes.append(request())

    with ThreadPoolExecutor(len(requests)) as pool:
        loops = [pool.submit(repeat_request, request) for request in requests]
        try:
            yield outcomes
        finally:
            stop.set()
        for loop in loops:
            loop.result()
