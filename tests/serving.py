"""A real `symnet serve` on a free loopback port."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import psutil


def wait_until(condition, timeout=60):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "The condition never became true."
        time.sleep(0.02)
    return value


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@dataclass
class Server:
    process: subprocess.Popen
    log: Path
    temporary_directory: Path
    port: int
    client: httpx.Client
    """Takes paths such as "/classify". Each request has a new connection, to any worker."""

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def read_events(self, name):
        """The log's lines of one kind, such as "request"."""
        lines = self.log.read_text().split("\n")[:-1]
        events = [json.loads(line) for line in lines if line.startswith("{")]
        return [event for event in events if event["event"] == name]

    def get_memory(self):
        """The resident bytes of all its processes."""
        return sum(process.memory_info().rss for process in self.list_processes())

    def list_processes(self):
        parent = psutil.Process(self.process.pid)
        return [parent, *parent.children()]

    def kill(self):
        _kill_group(self.process)


@contextmanager
def run_server(models, workers=1, arguments=(), launcher=(), **settings):
    """Serve a model file or directory. `api_key="k"` sets SYMNET_API_KEY, and so on.

    `arguments` follow the command, and `launcher` is a command that runs it.
    """
    with TemporaryDirectory() as directory:
        log, temporary_directory = Path(directory, "log"), Path(directory, "tmp")
        temporary_directory.mkdir()
        environment = {k: v for k, v in os.environ.items() if not k.startswith("SYMNET_")}
        settings = {"port": 0, "workers": workers, **settings}
        environment |= {f"SYMNET_{name.upper()}": str(value) for name, value in settings.items()}
        with log.open("w") as stderr, log.with_name("stdout").open("w") as stdout:
            process = subprocess.Popen(
                [*launcher, sys.executable, "-m", "symnet", "serve", str(models), *arguments],
                env={**environment, "TMPDIR": str(temporary_directory)},
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )

        def search_log(pattern):
            assert process.poll() is None, log.read_text()
            return re.findall(pattern, log.read_text())

        try:
            port = int(wait_until(lambda: search_log(r"at http://127\.0\.0\.1:(\d+)\n"))[0])
            if settings.get("log_level", "info") == "info" and not search_log("no model yet"):
                loaded = r'"model (?:loaded|refused)", "worker": (\d+)'
                wait_until(lambda: len(set(search_log(loaded))) >= (workers or 1))
            with httpx.Client(
                base_url=f"http://127.0.0.1:{port}",
                timeout=120,
                # A pool without keep-alive may close a connection that a thread just took.
                headers={"Connection": "close"},
                trust_env=False,
            ) as client:
                client.get("/healthz").raise_for_status()
                yield Server(process, log, temporary_directory, port, client)
        finally:
            _kill_group(process)


def _kill_group(process):
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
