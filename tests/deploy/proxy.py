"""deploy/nginx.conf in a real nginx, on a free loopback port."""

import os
import re
import shutil
import socket
import subprocess
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import pytest

from tests.serving import find_free_port, wait_until

CONFIGURATION = Path(__file__).parents[2] / "deploy/nginx.conf"
requires_nginx = pytest.mark.skipif(not shutil.which("nginx"), reason="nginx is not on the PATH.")


@dataclass
class Proxy:
    port: int
    client: httpx.Client
    log: Path

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"


@contextmanager
def run_proxy(replica_ports, directory, max_body_size="512m"):
    """Only the addresses, the temporary directory and the size limit differ from the file's."""
    port = find_free_port()

    def list_replicas(line):
        return "".join(line[0].replace("replica:8000", f"127.0.0.1:{p}") for p in replica_ports)

    text = CONFIGURATION.read_text().replace("/tmp/", f"{directory}/")
    text = text.replace("listen 8080", f"listen 127.0.0.1:{port}").replace("512m", max_body_size)
    (path := directory / "nginx.conf").write_text(re.sub(r"server replica:.*", list_replicas, text))
    # As root, nginx would run its workers as a user who cannot enter `directory`.
    directives = "daemon off;" + " user root;" * (os.geteuid() == 0)
    command = ["nginx", "-e", "stderr", "-c", path, "-g", directives]

    def is_listening():
        assert nginx.poll() is None, log.read_text()
        with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
            return True

    with (
        (log := directory / "nginx.log").open("a") as output,
        subprocess.Popen(command, stdout=output, stderr=output) as nginx,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False) as client,
    ):
        try:
            wait_until(is_listening)
            yield Proxy(port, client, log)
        finally:
            nginx.terminate()
