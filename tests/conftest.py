import shutil
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, settings

from benchmarks import data
from symnet.descriptors.backbones.loading import create_backbone_state
from symnet.descriptors.image.cnn import CnnConfig
from symnet.descriptors.image.pretrained import PretrainedConfig
from symnet.errors import RecipeError

settings.register_profile(
    "quick",
    max_examples=30,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def symnet():
    """Run the real command. It must end with `status`, and never with a traceback."""

    def run_command(*arguments, status=0, **options):
        command = [sys.executable, "-m", "symnet", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == status, done.stderr
        return done

    return run_command


@pytest.fixture(scope="session")
def demo(symnet, tmp_path_factory):
    """It has train/, test/, sample.zip and sample.json (both a seven). Do not change it."""
    directory = tmp_path_factory.mktemp("demo")
    symnet("demo", directory)
    return directory


@pytest.fixture(scope="session")
def demo_model(symnet, demo, tmp_path_factory):
    """The default model of the demo data. Do not change it: use `own_model`."""
    path = tmp_path_factory.mktemp("models") / "demo.symnet"
    symnet("train", demo / "train", "-o", path)
    return path


@pytest.fixture
def own_model(demo_model, tmp_path):
    """A copy of the demo model, alone in its directory."""
    (tmp_path / "models").mkdir()
    return shutil.copyfile(demo_model, tmp_path / "models/demo.symnet")


@pytest.fixture(scope="session")
def research():
    """The loader of the research data sets. Tests that use it are skipped without them."""
    if not data.DATA_DIRECTORY.is_dir():
        pytest.skip("The research data is absent. Set SYMNET_BENCHMARK_DATA.")
    return data.load_dataset


@pytest.fixture(scope="session")
def hub_weights():
    """Download the default backbones. Tests that use them are skipped without the hub."""
    try:
        for config in (CnnConfig(), PretrainedConfig()):
            create_backbone_state(config.weights, config.side)
    except RecipeError as error:
        pytest.skip(str(error))
