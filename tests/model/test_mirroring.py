import numpy as np
import pytest

from symnet import SymNetClassifier
from symnet.errors import ConflictError
from symnet.io.sources import make_array_source
from symnet.model import add_sets
from symnet.recipe import Recipe
from tests import synthetic


def make_wedges(seed, count):
    """Discs that are cut along a diagonal, so that they differ from their mirror images."""
    return [np.tril(synthetic.make_blobs(255, seed + index)[..., 0]) for index in range(count)]


def enroll_arrays(model, label, sets):
    return add_sets(model, label, [make_array_source(np.ascontiguousarray(s)) for s in sets])


@pytest.fixture(scope="module", params=[True, False], ids=["mirror", "plain"])
def model(request):
    discs = [synthetic.make_blobs(255, seed)[..., 0] for seed in range(8)]
    sets = discs[:4] + [frames * (np.arange(32) % 8 < 4)[:, None] for frames in discs[4:]]
    recipe = Recipe(
        descriptor={"name": "shape", "mirror": request.param},
        unit_length=True,
        layers=[{"layer": "mapping", "size": 48}, {"layer": "log", "relative": True}],
    )
    return SymNetClassifier(recipe=recipe).fit(sets, np.repeat(["disc", "striped"], 4)).model_


@pytest.mark.parametrize("count", [1, 4])
def test_a_mirrored_class_is_refused_if_the_model_could_not_tell_it_apart(model, count):
    model = enroll_arrays(model, "left", make_wedges(10, 3))
    rights = [frames[..., ::-1] for frames in make_wedges(20, count + 1)]
    if model.pipeline.recipe.descriptor.mirror:
        with pytest.raises(ConflictError, match=r"mirror images of the class left.*Train again"):
            enroll_arrays(model, "right", rights[1:])
    else:
        model = enroll_arrays(model, "right", rights[1:])
        scores = model.classify(model.read(make_array_source(rights[0].copy())))["scores"]
        assert scores["right"] > scores["left"]


def test_sets_that_are_no_mirror_images_of_another_class_are_enrolled(model):
    model = enroll_arrays(model, "left", make_wedges(10, 3))
    model = enroll_arrays(model, "left", [frames[..., ::-1] for frames in make_wedges(30, 1)])
    assert "same" in enroll_arrays(model, "same", make_wedges(10, 1)).classes
