"""Models of the costlier image descriptors, from training to a result."""

import json
import os
import socket
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from sklearn.datasets import load_sample_images

from symnet import SymNetClassifier
from symnet.data.contents import InputSpec
from symnet.descriptors.backbones.checkpoint import find_file
from symnet.descriptors.base import collect_frame_specs
from symnet.descriptors.image.cnn import CnnConfig, CnnDescriptor
from symnet.descriptors.registry import fit_descriptor
from symnet.io import read_set
from symnet.io.sources import make_array_source
from symnet.limits import ReadContext

CLIPS = InputSpec("images", 400, resolution=64, length=6)


def crop_photos(label_index, count, seed):
    """Random 200×200 crops of one of scikit-learn's two photos, at 64×64."""
    photo = Image.fromarray(load_sample_images().images[label_index])
    corners = np.random.default_rng(seed).integers((150, 80), (300, 170), (count, 2))
    return np.stack([photo.resize((64, 64), box=(x, y, x + 200, y + 200)) for x, y in corners])


def write_photos(directory, count, seed=0):
    for label_index, label in enumerate(("china", "flower")):
        (directory / label).mkdir(parents=True)
        for index, photo in enumerate(crop_photos(label_index, count, seed)):
            Image.fromarray(photo).save(directory / label / f"{index}.jpg")
    return directory


def make_pan(seed):
    """A camera that pans to the right over a random part of a photo."""
    x, y = np.random.default_rng(seed).integers((0, 200), (500, 350))
    photo = load_sample_images().images[0]
    return np.stack([photo[y : y + 48, x + step : x + step + 48] for step in range(8)])


@pytest.fixture
def offline_environment(tmp_path):
    """An empty hub cache, and a hub address that refuses connections."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield os.environ | {
            "HF_ENDPOINT": f"http://127.0.0.1:{reserved.getsockname()[1]}",
            "HF_HUB_CACHE": str(tmp_path / "cache"),
            "no_proxy": "127.0.0.1",
        }


def describe_with_cnn(frames, thread_count=1):
    configs = CnnDescriptor.propose_configs(CLIPS, [])
    descriptors = [fit_descriptor(config, CLIPS, []) for config in configs]
    (shared_spec,) = collect_frame_specs(descriptors)
    context = ReadContext(threads=thread_count)
    content = read_set(make_array_source(frames), CLIPS, [shared_spec], read_context=context)
    return {each.config.pooling: each.describe(content) for each in descriptors}


def test_cnn_ignores_order_unit_and_thread_count(hub_weights):
    frames = crop_photos(0, 6, 0)
    expected = describe_with_cnn(frames)
    actual = describe_with_cnn(frames[::-1] * np.float32(1e-6), thread_count=2)
    for pooling, features in expected.items():
        assert actual[pooling].trace == pytest.approx(features.trace, rel=1e-4)
    for pooling in ("layout", "mean"):
        np.testing.assert_allclose(actual[pooling].values, expected[pooling].values, atol=1e-5)


def test_the_moment_of_a_set_is_the_mean_of_its_parts(hub_weights):
    frames = crop_photos(1, 4, 0)
    whole, *halves = (
        describe_with_cnn(part)["moment"].to_matrix() for part in (frames, frames[:2], frames[2:])
    )
    np.testing.assert_allclose(whole, np.mean(halves, axis=0), atol=1e-4 * whole.max())


def test_flow_tells_a_clip_from_its_reverse():
    clips = [make_pan(seed)[::step] for seed in range(7) for step in (1, -1)]
    labels = ["right", "left"] * 7
    model = SymNetClassifier(descriptor="flow").fit(clips[:8], labels[:8])
    assert list(model.predict(clips[8:])) == labels[8:]


def test_loose_photos_get_dinov2_and_the_file_is_all_that_is_needed(
    symnet, hub_weights, offline_environment, tmp_path
):
    model = tmp_path / "photos.symnet"
    symnet("train", write_photos(tmp_path / "train", 3), "-o", model)
    summary = json.loads(symnet("info", model, "--json").stdout)
    assert '"pretrained"' in json.dumps(summary["recipe"])
    assert model.stat().st_size < 30e6

    Image.fromarray(np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)).save(
        noise := tmp_path / "noise.png"
    )
    probe = write_photos(tmp_path / "test", 1, seed=1) / "flower/0.jpg"
    command = [sys.executable, "-X", "importtime", "-m", "symnet", "predict", "--json"]
    done = subprocess.run(
        [*command, model, probe, noise], env=offline_environment, capture_output=True, text=True
    )
    flower, foreign = map(json.loads, done.stdout.splitlines())
    assert (flower["label"], foreign["unknown"]) == ("flower", True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "onnxruntime" in imported
    assert not imported & {"torch", "huggingface_hub", "sklearn"}


def test_offline_training_goes_on_without_backbones(symnet, offline_environment, tmp_path):
    arguments = "train", write_photos(tmp_path / "train", 3), "-o", tmp_path / "photos.symnet"
    refused = symnet(*arguments, "--descriptor", "cnn", env=offline_environment, status=1)
    assert "cannot be downloaded" in refused.stderr
    done = symnet(*arguments, env=offline_environment)
    output = " ".join((done.stdout + done.stderr).split())
    assert "without `cnn`" in output
    assert "without `pretrained`" in output


def test_weights_come_from_a_directory_offline(symnet, hub_weights, offline_environment, tmp_path):
    directory = find_file(CnnConfig().weights, "model.safetensors").parent
    data, model = write_photos(tmp_path / "train", 3), tmp_path / "photos.symnet"
    options = "--descriptor", "cnn", "--weights", directory
    symnet("train", data, "-o", model, *options, env=offline_environment)
    assert model.stat().st_size < 4e6
