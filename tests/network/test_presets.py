from itertools import product
from typing import get_args

import numpy as np
import pytest
from numpy.testing import assert_allclose

import symnet
from symnet import SymNetClassifier
from symnet.descriptors.features import compute_covariance
from symnet.descriptors.image.pixels import PixelsConfig
from symnet.errors import RecipeError
from symnet.network import Network
from symnet.presets import PaperMethod, Preset, build_paper_recipe
from tests import synthetic

METHODS = get_args(PaperMethod)
# Maps and their size at the output, from SymNet's tables II and III.
OUTPUTS = {
    "eth80": [(8, 10), (20, 9)],
    "virus": [(12, 15), (9, 8)],
    "ytc": [(4, 30), (9, 38)],
    "mdsd": [(4, 20), (16, 7)],
    "afew": [(5, 35), (20, 15)],
}


@pytest.mark.parametrize(("preset", "version"), list(product(get_args(Preset), (1, 2))))
def test_presets_have_the_papers_sizes(preset, version):
    scatters = [
        compute_covariance(rows) for rows in np.random.default_rng(0).normal(size=(4, 9, 400))
    ]
    recipe = build_paper_recipe(f"symnet-v{version}", preset, PixelsConfig(), 400)
    maps, size = OUTPUTS[preset][version - 1]
    _, embeddings = Network.fit(recipe.branches[0], scatters)
    assert embeddings.shape == (4, maps * size * (size + 1) // 2)
    assert np.isfinite(embeddings).all()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("channels", [2, 3, 22, 33, 129])
def test_without_a_preset_sizes_fit_the_data(method, channels):
    shape = {"classes": 2, "channels": channels, "steps": (150, 200)}
    model = SymNetClassifier(method).fit(*synthetic.make_recordings(**shape))
    assert model.score(*synthetic.make_recordings(**shape, seed=1)) == 1


def test_a_preset_too_large_for_the_data_is_refused():
    with pytest.raises(RecipeError, match="no preset"):
        SymNetClassifier("symnet-v2", "eth80").fit(*synthetic.make_recordings())


@pytest.mark.parametrize("method", METHODS)
def test_training_in_any_unit_gives_the_same_model(method):
    (gallery, labels), (probes, _) = synthetic.make_matrices(), synthetic.make_matrices(seed=1)
    usual, tiny = (
        SymNetClassifier(method).fit(gallery * unit, labels).predict_proba(probes * unit)
        for unit in (1, 1e-24)
    )
    assert_allclose(tiny, usual, atol=1e-3)


@pytest.mark.parametrize(
    ("method", "preset"), [*product(METHODS, [None]), *product(METHODS[:2], ["eth80", "virus"])]
)
def test_a_saved_model_takes_frames_and_their_matrix_in_either_unit(method, preset, tmp_path):
    random = np.random.default_rng(0)
    patterns = random.uniform(0, 60, (2, 3, 400))
    rows = [random.uniform(size=(9, 3)) @ patterns[at % 2] for at in range(9)]
    rows = (rows + random.uniform(0, 40, (9, 9, 400))).astype(np.uint8)
    frames = list(rows.reshape(9, 9, 20, 20))
    model = SymNetClassifier(method, preset).fit(frames[1:], [1, 0] * 4)
    model.save(tmp_path / "model.symnet")
    probes = [frames[0], np.cov(rows[0].T), np.cov(rows[0].T / 255)]
    scores = symnet.load(tmp_path / "model.symnet").predict_proba(probes)
    assert_allclose(scores, model.predict_proba(frames[:1]).repeat(3, axis=0), atol=1e-3)
    assert scores[0, 0] > 0.5
