"""The papers' methods on their own data, over the ten splits of their protocol."""

import pytest

from benchmarks import papers
from benchmarks.paper_methods import build_recipe
from symnet.training.options import TrainingOptions

pytestmark = pytest.mark.usefixtures("research")
FLOORS = {"eth80": 92, "virus": 60}


@pytest.mark.parametrize(
    ("name", "published", "margin"), [("eth80", 93.75, 2), ("virus", 48.33, 4)]
)
def test_cdl_matches_the_paper(name, published, margin):
    assert (
        abs(papers.measure_accuracies(name, build_recipe("cdl", None)).mean() - published) <= margin
    )


@pytest.mark.parametrize("name", FLOORS)
@pytest.mark.parametrize("method", ["symnet-v2", "nysksr"])
@pytest.mark.parametrize("preset", [False, True])
def test_methods_reach_their_floors(name, method, preset):
    recipe = build_recipe(method, name if preset else None)
    assert papers.measure_accuracies(name, recipe).mean() >= FLOORS[name]


@pytest.mark.parametrize(
    "options", [{}, {"method": "symnet-v2", "preset": "eth80"}], ids=["auto", "symnet-v2"]
)
def test_clustering_finds_the_objects(options):
    assert papers.measure_clustering("eth80", TrainingOptions(**options)) >= 80
