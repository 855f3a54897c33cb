import shutil

import numpy as np
import pytest

from symnet import SymNetClassifier
from tests.api.tools import ADMIN_KEY, make_recording
from tests.serving import run_server


@pytest.fixture(scope="session")
def sample(demo):
    """A zip of sevens."""
    return (demo / "sample.zip").read_bytes()


@pytest.fixture(scope="session")
def table_model(tmp_path_factory):
    """A model of 4-channel recordings. Each class has most variance in the channel it names."""
    sets = [
        make_recording(dominant_channel, seed) for dominant_channel in range(3) for seed in range(6)
    ]
    path = tmp_path_factory.mktemp("tables") / "tables.symnet"
    SymNetClassifier().fit(sets, np.repeat(["first", "second", "third"], 6)).save(path)
    return path


@pytest.fixture(scope="session")
def server(demo_model, table_model, tmp_path_factory):
    """The demo as `default`, and `tables`, with no keys. Nothing can change them."""
    directory = tmp_path_factory.mktemp("served")
    shutil.copy(demo_model, directory / "default.symnet")
    shutil.copy(table_model, directory)
    with run_server(directory, api_key="", admin_key="") as running:
        yield running


@pytest.fixture(scope="session")
def client(server):
    return server.client


@pytest.fixture
def admin(own_model):
    """Two workers over a copy of the demo model, with a client that holds the admin key."""
    with run_server(own_model.parent, workers=2, admin_key=ADMIN_KEY) as running:
        running.client.headers["Authorization"] = f"Bearer {ADMIN_KEY}"
        yield running
