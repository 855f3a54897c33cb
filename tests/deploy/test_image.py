"""What can be checked of the Dockerfile and the compose file without a Docker engine."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import pytest

from tests.serving import find_free_port, wait_until

ROOT = Path(__file__).parents[2]
IMAGE_USER = 10001
IMAGE_DIRECTORIES = re.compile(r"(?<![\w.])/(opt/symnet|source|app|tmp)\b")


def test_the_dockerfile_passes_hadolint():
    subprocess.run([Path(sys.executable).with_name("hadolint"), ROOT / "Dockerfile"], check=True)


@pytest.mark.skipif(not shutil.which("docker-compose"), reason="docker-compose is not on the PATH.")
def test_compose_publishes_only_on_loopback_and_passes_settings(tmp_path):
    shutil.copy(ROOT / "docker-compose.yml", tmp_path)
    settings = (ROOT / ".env.example").read_text() + "SYMNET_PORT=9000\nSYMNET_QUEUE=7\n"
    (tmp_path / ".env").write_text(settings)
    command = ["docker-compose", "--profile", "replicas", "config", "--format", "json"]
    services = json.loads(subprocess.check_output(command, cwd=tmp_path))["services"]
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert {(port["host_ip"], port["published"], port["target"]) for port in ports} == {
        ("127.0.0.1", "9000", 8000),
        ("127.0.0.1", "8080", 8080),
    }
    for name in ("symnet", "replica"):
        environment = services[name]["environment"]
        assert (environment["SYMNET_PORT"], environment["SYMNET_QUEUE"]) == ("8000", "7")


def run_dockerfile(root):
    """Run the instructions as the image's user, with its directories below `root`.

    Returns the environment and the working directory that a container would start with.
    """
    text = (ROOT / "Dockerfile").read_text().replace("\\\n", "")
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("SYMNET_", "XDG_"))}
    base_python = Path(sys.base_prefix, "bin").resolve()
    environment |= {"PATH": f"{base_python}:/usr/bin:/bin", "HOME": str(root)}
    directory = root

    def run(*command):
        options = {"user": IMAGE_USER, "group": IMAGE_USER, "extra_groups": []}
        subprocess.run(command, cwd=directory, env=environment, check=True, **options)

    run("mkdir", "tmp")
    for line in IMAGE_DIRECTORIES.sub(rf"{root}/\1", text).splitlines():
        match line.split(maxsplit=1):
            case ["WORKDIR", path]:
                run("mkdir", "-p", path)
                directory = Path(path)
            case ["COPY", arguments] if not arguments.startswith("--from"):
                *sources, target = arguments.split()
                run("cp", "-r", *(root / "context" / source for source in sources), target)
            case ["RUN", script]:
                run("sh", "-c", script)
            case ["ENV", assignments]:
                expanded = assignments.replace("$PATH", environment["PATH"])
                environment |= dict(pair.split("=", 1) for pair in shlex.split(expanded))
    return environment, directory


@pytest.mark.skipif(
    os.geteuid() != 0 or not (os.environ.get("CI") or os.environ.get("SYMNET_FULL_TESTS")),
    reason="It installs every dependency again, and needs root to change user.",
)
def test_the_image_steps_install_serve_and_cache_weights_as_its_user():
    with TemporaryDirectory() as temporary_directory:
        root = Path(temporary_directory)
        os.chown(root, IMAGE_USER, IMAGE_USER)
        ignore = shutil.ignore_patterns(".*", "node_modules", "__pycache__", "demo", "tests")
        shutil.copytree(ROOT, root / "context", ignore=ignore)
        environment, directory = run_dockerfile(root)
        port = find_free_port()
        environment |= {"SYMNET_HOST": "127.0.0.1", "SYMNET_PORT": str(port), "SYMNET_WORKERS": "1"}
        options = {"cwd": directory, "env": environment}

        def is_ready():
            assert server.poll() is None
            with suppress(httpx.ConnectError):
                return client.get("/readyz").is_success

        # As root, as compose starts it: the entry point becomes the owner of models/.
        with (
            subprocess.Popen(["entrypoint", "serve"], **options) as server,
            httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False) as client,
        ):
            try:
                wait_until(is_ready, 180)
                assert Path(f"/proc/{server.pid}").stat().st_uid == IMAGE_USER
                health_check = re.search(r'CMD (\["python".*)', (ROOT / "Dockerfile").read_text())
                subprocess.run(json.loads(health_check[1]), check=True, **options)
                data = root / "data"
                subprocess.run(["entrypoint", "demo", data], check=True, **options)
                train = ["entrypoint", "train", data / "train", "--descriptor", "cnn"]
                subprocess.run(train, check=True, **options)
                assert list((directory / "models/.cache").rglob("*.safetensors"))
                shutil.rmtree(directory / "models/.cache")
                sample = (data / "sample.zip").read_bytes()
                for name in ("demo", "default"):
                    result = client.post(f"/classify?model={name}", content=sample).json()
                    assert result["label"] == "seven"
            finally:
                server.terminate()
