"""The papers' methods as recipes, with the settings that they publish for each data set."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from symnet import config
from symnet.descriptors.base import DescriptorConfig
from symnet.recipe import BranchRecipe, Recipe

PaperMethod = Literal["symnet-v1", "symnet-v2", "nysksr", "cdl"]
Preset = Literal["eth80", "virus", "ytc", "mdsd", "afew"]

# A small matrix has no redundant directions to drop, and its weak ones are signal. So without a
# preset the first layer keeps all of it, and no layer cuts a map below `MIN_MAP_SIZE`.
MAX_UNREDUCED_WIDTH = 128
MIN_MAP_SIZE = 16
SMALL_REGULARISATION = 1e-5


class Stage(NamedTuple):
    """A mapping layer (`maps` for each incoming map) and the rectifying layer after it."""

    size: int
    maps: int
    eta: float = 0
    epsilon: float = 1e-3


class UnpublishedSettings(NamedTuple):
    """What SymNet's paper leaves open. docs/papers.md says how each was chosen.

    Its η is in the units of 8-bit pixels, so sets are scaled to the `variance` of those.
    """

    variance: float = 1000
    scaling: Literal["set", "gallery"] = "set"
    relative: bool = True
    kernel: config.KernelName = "rbf"


V1: dict[Preset, tuple[Stage, config.PoolingMethod]] = {
    "eth80": (Stage(20, 8, 5, 1e-3), "tangent-max"),
    "virus": (Stage(30, 12, 30.5, 1e-3), "tangent-max"),
    "ytc": (Stage(60, 4, 0.5, 5e-5), "tangent-mean"),
    "mdsd": (Stage(40, 4, 2.98, 1e-3), "tangent-max"),
    "afew": (Stage(70, 5, 6e-5, 1e-3), "tangent-mean"),
}
V2: dict[Preset, tuple[Stage, Stage]] = {
    "eth80": (Stage(40, 5, 5, 3e-3), Stage(9, 4, 5, 3e-3)),
    "virus": (Stage(30, 3, 30, 7e-3), Stage(8, 3, 30, 1e-3)),
    "ytc": (Stage(120, 3, 1, 1e-4), Stage(38, 3, 0.1, 1e-3)),
    "mdsd": (Stage(40, 4, 6.5, 1e-3), Stage(7, 4, 3, 1e-2)),
    "afew": (Stage(70, 5, 1e-6, 1e-3), Stage(15, 4, 1e-6, 1e-4)),
}
UNPUBLISHED: dict[Preset | None, UnpublishedSettings] = {
    None: UnpublishedSettings(relative=False),
    "eth80": UnpublishedSettings(variance=500, kernel="linear"),
    "virus": UnpublishedSettings(variance=2100, scaling="gallery", relative=False),
}


def build_paper_recipe(
    method: PaperMethod, preset: Preset | None, descriptor: DescriptorConfig, width: int
) -> Recipe:
    """The recipe of a method for matrices of `width`. Presets set SymNet's two networks only."""
    branch = BranchRecipe(descriptor=descriptor)
    if method == "cdl":
        return Recipe(branches=(branch.copy_with(scaling="gallery"),))
    unreduced = Stage(width, 1) if width <= MAX_UNREDUCED_WIDTH else None
    if unreduced and (method == "nysksr" or not preset):
        branch = branch.copy_with(regularisation=SMALL_REGULARISATION)
    if method == "nysksr":
        if not unreduced:
            branch = branch.copy_with(layers=(config.MappingConfig(size=20), config.LogConfig()))
        classifier = config.NysksrConfig(kernel="rbf", sparsity=1e-3 if unreduced else 0.03)
        return Recipe(branches=(branch,), classifier=classifier)

    stages, pooling = _choose_stages(method, preset, unreduced)
    variance, scaling, relative, kernel = UNPUBLISHED.get(preset, UnpublishedSettings())
    layers: list[config.LayerConfig] = []
    for size, maps, eta, epsilon in stages:
        layers.append(config.MappingConfig(size=size, maps=maps))
        layers.append(config.RectifyingConfig(eta=eta, epsilon=epsilon, relative=relative))
    if pooling:
        layers.append(config.PoolingConfig(method=pooling))
    layers.append(config.LogConfig(weighted=True))
    branch = branch.copy_with(variance=variance, scaling=scaling, layers=layers)
    return Recipe(branches=(branch,), classifier=config.KdaConfig(kernel=kernel, width=2))


def _choose_stages(
    method: PaperMethod, preset: Preset | None, unreduced: Stage | None
) -> tuple[Sequence[Stage], config.PoolingMethod | None]:
    if preset:
        return (V2[preset], None) if method == "symnet-v2" else ([V1[preset][0]], V1[preset][1])
    if method == "symnet-v1":
        stage = unreduced or Stage(32, 4)
        return [stage], "manifold-mean" if stage.size >= 2 * MIN_MAP_SIZE else None
    first = unreduced or Stage(64, 2)
    maps = max(first.size // MIN_MAP_SIZE, 1)
    return [first, Stage(first.size // maps, maps)], None
