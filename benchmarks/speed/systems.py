"""Training, running and serving SymNet and its peers, each through its own command."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.serving import find_free_port, run_server, wait_until

WORKER_COUNT = 2
ONE_THREAD = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}


@dataclass(frozen=True)
class SymNet:
    """With its default settings. `directory` holds its models."""

    directory: Path

    def get_model_path(self, name: str) -> Path:
        return self.directory / f"{name}.symnet"

    def train(self, name: str, data_directory: Path, *options: str) -> float:
        output = self.get_model_path(name)
        return self.time_command("train", data_directory, "--force", "-o", output, *options)

    def predict(self, name: str, *inputs: Path) -> float:
        return self.time_command("predict", self.get_model_path(name), *inputs)

    def time_command(self, *arguments: object) -> float:
        return time_process([sys.executable, "-m", "symnet", *arguments])

    @contextmanager
    def serve(self) -> Iterator[int]:
        with run_server(self.directory, workers="") as server:
            yield server.port


@dataclass(frozen=True)
class Peers:
    """The models of `peers.py`, run by the interpreter `python` with one thread a worker."""

    directory: Path
    python: Path = Path(sys.executable)

    def get_model_path(self, name: str) -> Path:
        return self.directory / f"{name}.joblib"

    def train(self, name: str, data_directory: Path, peer: str, **arguments: object) -> float:
        self.directory.mkdir(exist_ok=True)
        settings = json.dumps({"name": peer, **arguments})
        return self.time_command("train", settings, data_directory, self.get_model_path(name))

    def predict(self, name: str, *inputs: Path) -> float:
        return self.time_command("predict", self.get_model_path(name), *inputs)

    def time_command(self, *arguments: object) -> float:
        return time_process([self.python, "-m", "benchmarks.speed.peers", *arguments], ONE_THREAD)

    @contextmanager
    def serve(self) -> Iterator[int]:
        port = find_free_port()
        options = f"--no-access-log --port {port} --workers {WORKER_COUNT}".split()
        command = [self.python, "-m", "uvicorn", "benchmarks.speed.peer_service:app", *options]
        environment = ONE_THREAD | {"PEER_DIRECTORY": str(self.directory)}
        with (
            (log := self.directory / "log").open("w") as output,
            subprocess.Popen(command, env=environment, stderr=output) as process,
        ):
            try:
                wait_until(lambda: log.read_text().count("startup complete") == WORKER_COUNT)
                yield port
            finally:
                process.terminate()


def time_process(command: list[object], environment: dict[str, str] | None = None) -> float:
    """Seconds from start to exit."""
    start = time.perf_counter()
    process = subprocess.run(list(map(str, command)), env=environment, capture_output=True)
    if process.returncode:
        raise RuntimeError(f"{command} failed: {process.stderr.decode()}")
    return time.perf_counter() - start
