import json

import pytest
from distributed import Client, LocalCluster

from symnet.model import load_model


@pytest.fixture(scope="module")
def cluster():
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with LocalCluster(host="127.0.0.1", **options) as local, Client(local) as client:
        yield client


@pytest.fixture
def run_remotely(cluster, symnet):
    """Run a command on the cluster, and check that both workers executed tasks."""

    def count_tasks():
        return cluster.run(lambda dask_worker: dask_worker.state.executed_count)

    def run_command(*arguments):
        before = count_tasks()
        output = symnet(*arguments, "--scheduler", cluster.scheduler.address).stdout
        assert [count > before[worker] for worker, count in count_tasks().items()] == [True, True]
        return output

    return run_command


def test_training_gives_the_same_model(run_remotely, demo, demo_model, tmp_path):
    run_remotely("train", demo / "train", "-o", tmp_path / "m.symnet")
    assert load_model(tmp_path / "m.symnet").version == load_model(demo_model).version


@pytest.mark.parametrize("descriptor", ["cnn", "flow"])
@pytest.mark.usefixtures("hub_weights")
def test_an_image_descriptor_gives_the_same_model(run_remotely, symnet, demo, tmp_path, descriptor):
    arguments = ["train", demo / "test", "--descriptor", descriptor, "-o"]
    symnet(*arguments, local := tmp_path / "local.symnet")
    run_remotely(*arguments, remote := tmp_path / "remote.symnet")
    assert load_model(remote).version == load_model(local).version


def test_prediction_gives_the_same_lines(run_remotely, symnet, demo, demo_model):
    arguments = ["predict", demo_model, "--json", *sorted(demo.glob("test/*/*"))]
    assert run_remotely(*arguments) == symnet(*arguments).stdout


def test_evaluation_gives_the_same_figures(run_remotely, symnet, demo):
    arguments = ["evaluate", demo / "test", "--folds", 3, "--method", "nysksr", "--json"]
    local, distributed = json.loads(symnet(*arguments).stdout), json.loads(run_remotely(*arguments))
    assert distributed["accuracy"] == local["accuracy"]
