import json

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from symnet.errors import SymNetError
from symnet.evaluation import clustering
from tests import synthetic
from tests.evaluation.tools import run_json, write_tables

EXPECTED = [0] * 6 + [1] * 6 + [2] * 6


@pytest.fixture
def tables(tmp_path):
    return write_tables(tmp_path / "data", synthetic.make_recordings()[0], [""] * 18)


def test_the_command_clusters_images(symnet, demo, tmp_path):
    for digit in ("zero", "one", "seven"):
        for directory in (demo / "train" / digit).iterdir():
            (tmp_path / f"{digit}-{directory.name}").symlink_to(directory)
    clusters = json.loads(symnet("cluster", tmp_path, "--clusters", 3, "--json").stdout)
    assert set(clusters) == {directory.name for directory in tmp_path.iterdir()}
    assert (
        adjusted_rand_score([name.split("-")[0] for name in clusters], list(clusters.values())) == 1
    )


def test_the_command_lists_tables_by_cluster(symnet, tables):
    lines = symnet("cluster", tables, "--clusters", 3).stdout.splitlines()[1:]
    assert [line.split() for line in lines] == [
        [str(index // 6), f"set{index}"] for index in range(18)
    ]


@pytest.mark.parametrize("method", ["auto", "symnet-v1", "symnet-v2", "nysksr", "cdl"])
def test_an_array_of_matrices_is_clustered(tmp_path, method):
    np.save(tmp_path / "all.npy", synthetic.make_matrices()[0])
    clusters = run_json("cluster", tmp_path / "all.npy", "--clusters", 3, "--method", method)
    assert list(clusters.values()) == EXPECTED


def test_sets_past_the_sample_are_streamed(tables, monkeypatch):
    monkeypatch.setattr(clustering, "SAMPLE_SIZE", 7)
    monkeypatch.setattr(clustering, "NEIGHBOR_COUNT", 8)
    assert list(run_json("cluster", tables, "--clusters", 3).values()) == EXPECTED


@pytest.mark.parametrize("count", [1, 2, 17, 18])
def test_any_number_of_clusters_up_to_that_of_the_sets_is_found(tables, count):
    assert set(run_json("cluster", tables, "--clusters", count).values()) == set(range(count))


def test_more_clusters_than_sets_are_refused(tables):
    with pytest.raises(SymNetError, match="18 sets cannot make 19 clusters"):
        run_json("cluster", tables, "--clusters", 19)


@pytest.mark.parametrize("noise", [0, 0.1])
@pytest.mark.parametrize(("count", "each"), [(2, 2), (2, 8), (3, 6), (20, 3)])
def test_few_sets_in_many_dimensions_are_clustered(noise, count, each):
    targets = np.arange(count).repeat(each)
    vectors = np.eye(200)[targets] + np.random.default_rng(0).normal(0, noise, (len(targets), 200))
    assert adjusted_rand_score(targets, clustering.cluster_subspaces(vectors, count)) == 1


def test_sets_that_are_all_alike_still_get_an_answer():
    assert set(clustering.cluster_subspaces(np.ones((6, 4)), 2)) <= {0, 1}
