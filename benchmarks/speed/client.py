"""A light HTTP client, because it shares the cores with the servers that it times."""

import json
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from http.client import HTTPConnection

import httpx

CLIENT_COUNT = 8


@dataclass(frozen=True)
class Request:
    """A POST, encoded once."""

    path: str
    body: bytes
    content_type: str = "application/json"

    def send(self, connection: HTTPConnection) -> bytes:
        connection.request("POST", self.path, self.body, {"Content-Type": self.content_type})
        response = connection.getresponse()
        body = response.read()
        if response.status != 200 or b'"detail"' in body:
            raise RuntimeError(f"{self.path} answered {response.status}: {body[:300]!r}")
        return body


def make_upload(path: str, name: str, contents: Sequence[bytes]) -> Request:
    files = [("file", (name, content)) for content in contents]
    request = httpx.Request("POST", "http://127.0.0.1", files=files)
    return Request(path, request.read(), request.headers["Content-Type"])


def fetch_json(port: int, request: Request) -> dict:
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        return json.loads(request.send(connection))


def measure_latencies(port: int, request: Request, seconds: float) -> list[float]:
    """One client's latencies, for about `seconds`, after one warm-up request."""
    latencies: list[float] = []
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        request.send(connection)
        while sum(latencies) < seconds:
            start = time.perf_counter()
            request.send(connection)
            latencies.append(time.perf_counter() - start)
    return latencies


def measure_throughput(port: int, request: Request, seconds: float) -> float:
    """Requests a second. Each has a new connection, so that the workers share them evenly."""

    def count_responses(_: int) -> int:
        response_count = 0
        while time.perf_counter() < start + seconds:
            with closing(HTTPConnection("127.0.0.1", port)) as connection:
                request.send(connection)
            response_count += 1
        return response_count

    start = time.perf_counter()
    with ThreadPoolExecutor(CLIENT_COUNT) as pool:
        return sum(pool.map(count_responses, range(CLIENT_COUNT))) / (time.perf_counter() - start)
