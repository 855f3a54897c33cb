"""A mixed load on one local server, with workers killed: `python -m benchmarks.soak [SECONDS]`.

It fails if an acknowledged enrolment is lost, a request gets a status that it should not, or the
worker that is never killed grows.
"""

import argparse
import json
import random
import shutil
import sys
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import numpy as np
import psutil
from websockets.exceptions import WebSocketException
from websockets.sync.client import connect

from benchmarks.speed.systems import SymNet
from benchmarks.tables import print_header, print_row
from tests.api.tools import ADMIN, ADMIN_KEY
from tests.serving import Server, run_server

MAX_GROWTH = 1.15
MAX_ENROLLED_SETS = 20
"""Older sets are deleted, so that a growing model is not taken for a leak."""
INTERRUPTED = "interrupted by a kill"
SETS_PATH = "/models/default/classes/enrolled/sets"


class Soak:
    """Each `send_` method makes one request, and gives its outcome."""

    def __init__(self, server: Server, demo: Path) -> None:
        self.server, self.client = server, server.client
        self.sample = (demo / "sample.zip").read_bytes()
        self.frames = [path.read_bytes() for path in (demo / "test/six/six1").iterdir()]
        self.archive = Path(shutil.make_archive(demo / "train", "zip", demo / "train")).read_bytes()
        self.set_numbers = count()
        self.acknowledged: list[str] = []
        self.retained_worker = psutil.Process(self.list_workers()[0])
        self.memory_samples: list[int] = []

    def list_workers(self) -> list[int]:
        workers = dict.fromkeys(
            event["worker"] for event in self.server.read_events("model loaded")
        )
        children = {child.pid for child in psutil.Process(self.server.process.pid).children()}
        return [pid for pid in workers if pid in children]

    def send_probe(self) -> object:
        return self.client.post("/classify", content=self.sample).json()["label"]

    def send_damaged_file(self) -> object:
        content = self.sample[: random.randrange(1, len(self.sample) - 30)]
        return self.client.post("/classify", content=content).status_code

    def send_stream(self) -> object:
        with connect(f"ws://127.0.0.1:{self.server.port}/classify/stream", proxy=None) as stream:
            for frame in self.frames:
                stream.send(frame)
            return json.loads(stream.recv(60))["label"]

    def send_enrollment(self) -> object:
        name = f"set-{next(self.set_numbers)}"
        content = random.choice(self.frames)
        response = self.client.post(f"{SETS_PATH}?name={name}", content=content, headers=ADMIN)
        if response.is_success:
            self.acknowledged.append(name)
        if len(self.acknowledged) > MAX_ENROLLED_SETS:
            # A set that was lost gives 404 here.
            oldest = self.client.delete(f"{SETS_PATH}/{self.acknowledged.pop(0)}", headers=ADMIN)
            if oldest.status_code != 204:
                return oldest.status_code
        return response.status_code

    def send_job(self) -> object:
        path = "/models/other/train?descriptor=shape"
        job_path = self.client.post(path, content=self.archive, headers=ADMIN).headers["Location"]
        while (status := self.client.get(job_path).json()["status"]) in ("queued", "running"):
            time.sleep(0.2)
        return status

    def kill_worker(self) -> object:
        pid = next(pid for pid in self.list_workers() if pid != self.retained_worker.pid)
        psutil.Process(pid).kill()
        return "killed"

    def sample_memory(self) -> object:
        self.memory_samples.append(self.retained_worker.memory_info().rss)
        return "sampled"


def repeat_until(deadline: float, action: Callable[[], object], pause: float) -> Counter[object]:
    outcomes: Counter[object] = Counter()
    while time.monotonic() + pause < deadline:
        time.sleep(pause)
        try:
            outcomes[action()] += 1
        except httpx.TransportError, WebSocketException, ConnectionError:
            outcomes[INTERRUPTED] += 1
    return outcomes


def run_soak(soak: Soak, seconds: float) -> bool:
    # Each action's pause in seconds, and its expected outcomes. A kill may fail a worker's job.
    actions = {
        soak.send_probe: (0.02, {"seven"}),
        soak.send_damaged_file: (0.05, {422}),
        soak.send_stream: (0.2, {"six"}),
        soak.send_enrollment: (3, {201}),
        soak.send_job: (10, {"succeeded", "failed"}),
        soak.kill_worker: (20, {"killed"}),
        soak.sample_memory: (1, {"sampled"}),
    }
    deadline = time.monotonic() + seconds
    with ThreadPoolExecutor(len(actions)) as pool:
        futures = {a: pool.submit(repeat_until, deadline, a, p) for a, (p, _) in actions.items()}
    print_header("Action", "Outcomes")
    passed = True
    for action, future in futures.items():
        print_row(action.__name__, dict(outcomes := future.result()))
        passed &= outcomes.keys() <= actions[action][1] | {INTERRUPTED}

    stored = {entry["name"] for entry in soak.client.get(SETS_PATH).json()["sets"]}
    lost = set(soak.acknowledged) - stored
    quarters = [np.median(part) / 1e6 for part in np.array_split(soak.memory_samples, 4)]
    print(f"\nLost {len(lost)} of the last {len(soak.acknowledged)} acknowledged enrolments.")
    print("The retained worker's MB in each quarter:", *(f"{size:.0f}" for size in quarters))
    return passed and not lost and quarters[-1] <= MAX_GROWTH * quarters[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seconds", nargs="?", type=float, default=600)
    seconds = parser.parse_args().seconds
    with TemporaryDirectory() as directory:
        demo, models = Path(directory, "demo"), SymNet(Path(directory, "models"))
        models.time_command("demo", demo)
        models.train("default", demo / "train")
        with run_server(models.directory, workers=2, admin_key=ADMIN_KEY) as server:
            sys.exit(0 if run_soak(Soak(server, demo), seconds) else "The soak failed.")


if __name__ == "__main__":
    main()
