import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from symnet.data.contents import InputSpec
from symnet.descriptors import features
from symnet.descriptors.image import flow, pixels, shape, texture
from symnet.descriptors.registry import fit_descriptor
from symnet.io import read_set, select_frames
from symnet.io.sources import make_array_source
from symnet.spd import normalize_length

IMAGES = InputSpec("images", 400)
UNORDERED_CONFIGS = [
    pixels.PixelsConfig(),
    pixels.PixelsConfig(centre="frame"),
    shape.ShapeConfig(),
    shape.ShapeConfig(mirror=True),
    shape.ColorConfig(),
    texture.TextureConfig(side=24),
]


def make_noise(*size, seed=0):
    return np.random.default_rng(seed).uniform(0, 255, size).astype(np.float32)


def describe_frames(config, change=lambda frames: frames):
    """The matrix of some random frames, at trace 1."""
    descriptor = fit_descriptor(config, IMAGES, [])
    (view,) = descriptor.frame_specs
    frames = change(make_noise(6, view.side, view.side, *[3] * view.color))
    scatter = descriptor.describe(read_set(make_array_source(frames), IMAGES, [view]))
    assert len(scatter.to_matrix()) == descriptor.width
    return scatter.to_matrix() / scatter.trace


@pytest.mark.parametrize("config", UNORDERED_CONFIGS, ids=str)
def test_images_are_described_whatever_their_order_and_unit(config):
    plain = describe_frames(config)
    assert np.linalg.eigvalsh(plain)[0] > -1e-7
    for factor in (1e-12, 257):
        changed = describe_frames(config, lambda frames, factor=factor: frames[::-1] * factor)
        np.testing.assert_allclose(changed, plain, atol=1e-5)


@pytest.mark.parametrize("count", [3, 20, 2 * features.CHUNK_ROWS + 1])
def test_covariance_is_numpys_at_any_length(count):
    rows = make_noise(count, 7) + 1e4
    np.testing.assert_allclose(
        features.compute_covariance(rows).to_matrix(), np.cov(rows.T), atol=1e-7
    )


def test_edges_agree_with_their_definition():
    frames = make_noise(3, 64, 64) / 255
    dy, dx = np.gradient(frames.astype(float), axis=(1, 2))
    angle, length = np.arctan2(dy, dx), np.hypot(dy, dx)
    votes = [length * np.maximum(np.cos(2 * (angle - k * np.pi / 8)), 0) ** 3 for k in range(8)]
    tents = np.array([np.maximum(1 - abs(np.arange(64) - 3.5 - 8 * c) / 8, 0) for c in range(8)])
    rows = np.sqrt(np.einsum("knyx,iy,jx->nkij", votes, tents, tents, optimize=True)).reshape(3, -1)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    np.testing.assert_allclose(shape.compute_edges(frames), rows, atol=1e-5)


def test_mirror_equals_adding_the_flipped_frames():
    both = describe_frames(
        shape.ShapeConfig(), lambda frames: np.concatenate([frames, frames[..., ::-1]])
    )
    np.testing.assert_allclose(describe_frames(shape.ShapeConfig(mirror=True)), both, atol=1e-7)


def test_texture_filters_agree_with_scipy():
    patch = make_noise(30, 30)
    gray = (patch - patch.mean()) / patch.std()
    blur, slope, laplacian = texture.compute_pixel_features(patch[None])[13:16, 0]

    def compute_derivative(*order):
        return gaussian_filter(gray, 1.4, order) * 1.4 ** sum(order)

    np.testing.assert_allclose(blur, compute_derivative(0, 0), atol=1e-5)
    np.testing.assert_allclose(
        slope**2, np.hypot(compute_derivative(0, 1), compute_derivative(1, 0)), atol=1e-5
    )
    np.testing.assert_allclose(
        laplacian, compute_derivative(0, 2) + compute_derivative(2, 0), atol=1e-5
    )


@pytest.mark.parametrize("config", UNORDERED_CONFIGS, ids=str)
def test_a_frame_budget_equals_sending_only_those_frames(config):
    expected = describe_frames(config, lambda frames: frames[list(select_frames(6, 3))])
    np.testing.assert_allclose(describe_frames(config.copy_with(frames=3)), expected, atol=1e-6)


@pytest.mark.parametrize(
    "config", [*UNORDERED_CONFIGS, flow.FlowConfig(), flow.FlowConfig(mirror=True)], ids=str
)
def test_a_config_states_whether_it_ignores_mirroring(config):
    mirrored = describe_frames(config, lambda frames: frames[:, :, ::-1])
    assert np.allclose(mirrored, describe_frames(config), atol=1e-6) == config.ignores_mirroring


def make_moving_spot(velocity_x, velocity_y):
    y, x = np.mgrid[-24:24, -24:24]
    times = np.arange(-6, 6)[:, None, None]
    squared_distances = (x - velocity_x * times) ** 2 + (y - velocity_y * times) ** 2
    return np.exp(-squared_distances / 30).astype(np.float32)


@pytest.mark.parametrize("velocity", [(1, 0), (-1, 0), (0, 1), (0.7, -0.7)])
def test_flow_has_the_direction_of_the_motion(velocity):
    moment = flow.compute_flow_moment(make_moving_spot(*velocity))
    mean_flow = moment[0, flow.COORDINATES + 1 : flow.COORDINATES + 3]
    np.testing.assert_allclose(normalize_length(mean_flow), velocity, atol=0.02)
    reversed_moment = flow.compute_flow_moment(make_moving_spot(*velocity)[::-1])
    reversed_flow = reversed_moment[0, flow.COORDINATES + 1 : flow.COORDINATES + 3]
    np.testing.assert_allclose(reversed_flow, -mean_flow, atol=1e-4)


def test_flow_ignores_position_contrast_and_a_static_clip():
    clip = make_moving_spot(0.5, 0)
    moved = 0.5 * np.roll(clip, (3, -2), axis=(1, 2)) + 0.2
    np.testing.assert_allclose(
        flow.compute_flow_moment(moved), flow.compute_flow_moment(clip), atol=0.01
    )
    assert not flow.compute_flow_moment(clip[[0, 0, 0]]).any()
    assert not flow.compute_flow_moment(clip[:1]).any()
