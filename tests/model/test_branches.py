import tomllib
from typing import Literal

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.kernel_ridge import KernelRidge

import symnet
from symnet import SymNetClassifier
from symnet.data.contents import TimeSeries
from symnet.descriptors.base import Descriptor, DescriptorConfig
from symnet.descriptors.features import Vector
from symnet.descriptors.registry import DESCRIPTORS, propose_configs
from symnet.errors import ModelFileError, RecipeError
from symnet.io.sources import make_array_source
from symnet.model import add_sets, load_model
from symnet.recipe import Recipe, read_recipe
from tests import synthetic

FUSED = """
classifier = { name = "kda", ridge = 0.1, decision = "regression" }

[[branches]]
descriptor = { name = "channels" }
weight = 3

[[branches]]
descriptor = { name = "motion" }
kernel = "rbf"
width = 2
"""


class SkewnessConfig(DescriptorConfig):
    name: Literal["skewness"] = "skewness"
    input_kinds = ("tables",)

    @property
    def yields_vector(self):
        return True


class SkewnessDescriptor(Descriptor):
    @classmethod
    def propose_configs(cls, input_spec, contents):
        return [SkewnessConfig()]

    @classmethod
    def fit(cls, config, input_spec, contents):
        return cls(config, input_spec, {"unit": np.std([c.values for c in contents])[...]})

    @property
    def width(self):
        return self.input_spec.width

    def describe(self, content):
        centered = (content.values - content.values.mean(axis=0)) / self.state["unit"]
        return Vector(np.mean(centered**3, axis=0))


@pytest.fixture
def skewness_model(monkeypatch, tmp_path):
    monkeypatch.setitem(DESCRIPTORS, SkewnessConfig, SkewnessDescriptor)
    SymNetClassifier(descriptor="skewness").fit(*make_skewed_sets(0)).save(tmp_path / "toy.symnet")
    return tmp_path / "toy.symnet"


def make_skewed_sets(seed):
    signs = np.tile([-1, 1], 8)
    noise = np.random.default_rng(seed).exponential(size=(16, 30, 8)) - 1
    return noise * signs[:, None, None], signs


def test_a_new_descriptor_needs_only_its_module_and_a_registry_line(skewness_model):
    estimator = symnet.load(skewness_model)
    assert estimator.recipe_.descriptor == SkewnessConfig()
    assert estimator.score(*make_skewed_sets(1)) == 1
    contents = list(map(TimeSeries, make_skewed_sets(0)[0]))
    assert SkewnessConfig() in propose_configs(estimator.model_.input_spec, contents)


def test_a_model_whose_descriptor_cannot_run_does_not_load(skewness_model, monkeypatch):
    def raise_missing_weights(self):
        raise RecipeError("Its weights are missing.")

    monkeypatch.setattr(SkewnessDescriptor, "load_resources", raise_missing_weights)
    with pytest.raises(ModelFileError, match=r"toy cannot run here\. Its weights are missing"):
        load_model(skewness_model)


def test_branches_are_classified_under_the_weighted_sum_of_their_kernels(tmp_path):
    sets, labels = synthetic.make_recordings()
    SymNetClassifier(recipe=Recipe(**tomllib.loads(FUSED))).fit(sets, labels).save(tmp_path / "m")
    pipeline = load_model(tmp_path / "m").pipeline
    assert list(pipeline.encoder.branches) == ["channels", "motion"]

    embeddings = pipeline.gallery.embeddings
    channels, motion = np.hsplit(embeddings.astype(float), [15])
    squared, centering = cdist(motion, motion, "sqeuclidean"), np.eye(18) - 1 / 18
    kernels = channels @ channels.T, np.exp(-squared / (2 * squared.mean()))
    linear, rbf = (centering @ k @ centering / np.trace(centering @ k) for k in kernels)
    kernel, targets = 3 * linear + rbf, (labels[:, None] == np.unique(labels)) - 1 / 3
    ridge = KernelRidge(0.1 * kernel.trace() / 18, kernel="precomputed").fit(kernel, targets)
    classifier = pipeline.head.classifier
    actual = classifier.compute_evidence(classifier.compute_coordinates(embeddings))[:, 0]
    assert actual == pytest.approx(ridge.predict(kernel), abs=1e-4)


def test_a_model_of_several_branches_learns_an_enrolled_class():
    (sets, labels), (probes, _) = synthetic.make_recordings(), synthetic.make_recordings(seed=1)
    model = (
        SymNetClassifier(recipe=Recipe(**tomllib.loads(FUSED))).fit(sets[:12], labels[:12]).model_
    )
    model = add_sets(model, "c2", [make_array_source(table) for table in sets[12:]])
    assert [model.classify(model.read(make_array_source(p)))["label"] for p in probes] == list(
        labels
    )


@pytest.mark.parametrize("text", [FUSED, 'variance = 2\ndescriptor = { name = "shape" }'])
def test_a_recipe_prints_in_the_form_that_it_was_read_in(text, tmp_path):
    (path := tmp_path / "recipe.toml").write_text(text)
    recipe = read_recipe(path)
    assert ("branches" in recipe.to_toml()) == ("branches" in text)
    assert Recipe(**tomllib.loads(recipe.to_toml())) == Recipe(**recipe.summarize()) == recipe
    assert recipe.summarize()["descriptor"]["name"] == recipe.descriptor.name


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('descriptor = { name = "outline" }', "descriptor.*one of.*shape"),
        ('descriptor = { name = "shape", side = 3 }', r"descriptor\.side"),
        (FUSED.replace("[[branches]]", '[[branches]]\nname = "a"'), "same name"),
    ],
)
def test_an_invalid_recipe_names_the_setting(text, cause, tmp_path):
    (path := tmp_path / "recipe.toml").write_text(text)
    with pytest.raises(RecipeError, match=cause):
        read_recipe(path)
