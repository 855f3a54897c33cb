"""The ONNX graphs against their publishers' implementations, and the loading of weights."""

import json
import pickle
import shutil
from importlib.util import find_spec

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file
from sklearn.datasets import load_sample_image

from symnet.descriptors.backbones.checkpoint import find_file
from symnet.descriptors.backbones.loading import (
    create_backbone_state,
    load_exact_backbone,
    open_backbone,
)
from symnet.descriptors.backbones.pytorch import TorchBackbone
from symnet.descriptors.backbones.runtime import OnnxBackbone
from symnet.descriptors.image.cnn import CnnConfig
from symnet.descriptors.image.pretrained import PretrainedConfig
from symnet.errors import RecipeError
from symnet.spd import normalize_length

MOBILENET, DINOV2 = CnnConfig().weights, PretrainedConfig().weights
IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
CUSTOM = (0.3, 0.5, 0.6), (0.5, 0.4, 0.3)
SMALL_TRANSFORMER = {"hidden_size": 32, "num_hidden_layers": 4, "num_attention_heads": 2}
SMALL_RESNET = {"embedding_size": 8, "hidden_sizes": [16, 32, 48, 64], "depths": [1, 2, 3, 2]}


@pytest.fixture(scope="module")
def torch():
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)
    with torch.no_grad():
        yield torch


@pytest.fixture(scope="module")
def timm(torch):
    return pytest.importorskip("timm")


@pytest.fixture(scope="module")
def transformers(torch):
    return pytest.importorskip("transformers")


@pytest.fixture
def mobilenet_directory(hub_weights, tmp_path):
    for filename in ("config.json", "model.safetensors"):
        shutil.copyfile(find_file(MOBILENET, filename), tmp_path / filename)
    return tmp_path


def load_photo(side):
    return load_sample_image("flower.jpg")[100 : 100 + side, 200 : 200 + side] / np.float32(255)


def make_pixels(torch, side, normalization):
    mean, deviation = np.float32(normalization)
    return torch.from_numpy((load_photo(side) - mean) / deviation).permute(2, 0, 1)[None]


def randomize_vectors(torch, network):
    """Fresh norms, biases and layer scales are identities, and would hide a mistake."""
    for tensor in network.state_dict().values():
        if tensor.ndim == 1:
            tensor += 0.3 * torch.rand_like(tensor)
    return network.eval()


def save_transformers_model(torch, network, directory):
    randomize_vectors(torch, network).save_pretrained(directory)
    preprocessor = {"image_mean": CUSTOM[0], "image_std": CUSTOM[1]}
    (directory / "preprocessor_config.json").write_text(json.dumps(preprocessor))


def run_exact_backbone(weights, side):
    backbone = load_exact_backbone(str(weights), side)
    assert isinstance(backbone, OnnxBackbone)
    return backbone.run(load_photo(side))


def assert_close(actual, expected):
    expected = expected.numpy().squeeze()
    np.testing.assert_allclose(actual, expected, atol=2e-4 * abs(expected).max())


def test_mobilenet_agrees_with_timm(torch, timm, hub_weights):
    network = timm.create_model(f"hf-hub:{MOBILENET}", pretrained=True).eval()
    maps = []
    for block in (network.blocks[1], network.blocks[2][2], network.blocks[3][1], network.blocks):
        block.register_forward_hook(lambda _, __, output: maps.append(output[0].flatten(1).T))
    network.forward_features(make_pixels(torch, 128, IMAGENET))
    outputs = run_exact_backbone(MOBILENET, 128)
    for actual, expected in zip(outputs, [*maps, maps[-1].mean(0)], strict=True):
        assert_close(actual, expected)


def test_dinov2_agrees_with_transformers(torch, transformers, hub_weights):
    network = transformers.AutoModel.from_pretrained(DINOV2).eval()
    expected = network(pixel_values=make_pixels(torch, 112, IMAGENET))
    outputs = run_exact_backbone(DINOV2, 112)
    assert_close(outputs.pooled, expected.pooler_output)
    assert_close(outputs.last, expected.last_hidden_state[0, 1:])


@pytest.mark.parametrize(
    ("architecture", "side"),
    [
        ("resnet18", 64),
        ("resnet26", 64),
        ("mobilenetv4_conv_medium", 64),
        ("vit_tiny_patch16_224", 224),
        ("deit_tiny_patch16_224", 224),
    ],
)
def test_timm_architectures_agree(torch, timm, tmp_path, architecture, side):
    network = randomize_vectors(torch, timm.create_model(architecture))
    save_file(
        {k: v.numpy() for k, v in network.state_dict().items()}, tmp_path / "model.safetensors"
    )
    config = {"architecture": architecture, "pretrained_cfg": {"mean": CUSTOM[0], "std": CUSTOM[1]}}
    (tmp_path / "config.json").write_text(json.dumps(config))
    features = network.forward_features(make_pixels(torch, side, CUSTOM))
    expected = features[0, 0] if features.ndim == 3 else features.mean((2, 3))
    assert_close(run_exact_backbone(tmp_path, side).pooled, expected)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("ResNet", SMALL_RESNET),
        ("ResNet", SMALL_RESNET | {"layer_type": "basic"}),
        ("ViT", SMALL_TRANSFORMER | {"intermediate_size": 48}),
        ("Dinov2", SMALL_TRANSFORMER),
    ],
)
def test_transformers_architectures_agree(torch, transformers, tmp_path, name, settings):
    config = getattr(transformers, f"{name}Config")(**settings)
    network = getattr(transformers, f"{name}ForImageClassification")(config)
    save_transformers_model(torch, network, tmp_path)
    options = {"interpolate_pos_encoding": True} if name == "ViT" else {}
    features = network.base_model(make_pixels(torch, 112, CUSTOM), **options).last_hidden_state
    expected = features[0, 0] if features.ndim == 3 else features.mean((2, 3))
    assert_close(run_exact_backbone(tmp_path, 112).pooled, expected)


def test_another_architecture_runs_in_transformers(torch, transformers, tmp_path):
    config = transformers.ConvNextConfig(hidden_sizes=[8, 8, 16, 16], depths=[1] * 4)
    save_transformers_model(torch, network := transformers.ConvNextModel(config), tmp_path)
    state = create_backbone_state(str(tmp_path), 64)
    backbone = open_backbone(str(tmp_path), 64, state)
    assert isinstance(backbone, TorchBackbone)
    expected = network(make_pixels(torch, 64, CUSTOM)).pooler_output
    assert_close(backbone.run(load_photo(64)).pooled, expected)
    with pytest.raises(RecipeError, match="not those that the model was trained with"):
        open_backbone(str(tmp_path), 64, state | {"fingerprint": -state["fingerprint"]})


def test_a_pooler_without_weights_is_replaced_by_the_class_token(torch, transformers, tmp_path):
    config = transformers.ViTConfig(**SMALL_TRANSFORMER, image_size=64, hidden_act="relu")
    network = transformers.ViTForImageClassification(config)
    save_transformers_model(torch, network, tmp_path)
    expected = network.vit(make_pixels(torch, 64, CUSTOM)).last_hidden_state[0, 0]
    assert_close(load_exact_backbone(str(tmp_path), 64).run(load_photo(64)).pooled, expected)


@pytest.mark.parametrize(
    ("weights", "max_megabytes", "min_similarity"), [(MOBILENET, 3, 0.9999), (DINOV2, 24, 0.98)]
)
def test_stored_weights_are_small_and_keep_the_features(
    hub_weights, weights, max_megabytes, min_similarity
):
    state = create_backbone_state(weights, 112)
    assert sum(array.nbytes for array in state.values()) < max_megabytes * 1e6
    backbone = pickle.loads(pickle.dumps(open_backbone("not/read", 112, state)))
    actual, expected = backbone.run(load_photo(112)), run_exact_backbone(weights, 112)
    assert normalize_length(actual.pooled) @ normalize_length(expected.pooled) > min_similarity


def test_a_directory_gives_the_same_weights_as_the_hub(mobilenet_directory):
    local, published = (
        open_backbone(weights, 64, create_backbone_state(weights, 64))
        for weights in (str(mobilenet_directory), MOBILENET)
    )
    assert local == published


def remove_tensor(directory):
    tensors = load_file(directory / "model.safetensors")
    del tensors["bn1.bias"]
    save_file(tensors, directory / "model.safetensors")


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda path: (path / "config.json").unlink(), "no config.json"),
        (lambda path: (path / "config.json").write_text("{"), "not a vision model"),
        (lambda path: (path / "model.safetensors").unlink(), "model.safetensors"),
        (lambda path: (path / "model.safetensors").write_text("text"), "not a vision model"),
        (remove_tensor, "no 'bn1.bias'"),
    ],
)
def test_a_damaged_directory_is_explained(mobilenet_directory, damage, cause):
    damage(mobilenet_directory)
    with pytest.raises(RecipeError, match=cause):
        create_backbone_state(str(mobilenet_directory), 64)


def test_an_unknown_architecture_names_the_supported_ones(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "unheard-of"}')
    with pytest.raises(RecipeError, match=r"MobileNetV4.*DINOv2") as error:
        create_backbone_state(str(tmp_path), 64)
    assert find_spec("transformers") or "`pretrained` extra" in str(error.value)
