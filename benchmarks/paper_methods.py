"""The papers' methods and ablations as recipes, each with its published accuracies."""

from collections.abc import Iterator
from typing import NamedTuple

from symnet.config import LayerConfig, LogConfig, PoolingConfig, PoolingMethod, RectifyingConfig
from symnet.data.contents import PLAIN_SIDE
from symnet.descriptors.image.pixels import PixelsConfig
from symnet.presets import V2, PaperMethod, Preset, build_paper_recipe
from symnet.recipe import Recipe

PublishedAccuracies = tuple[float, float] | None
"""On ETH-80, then on Virus."""

POOLINGS: dict[PoolingMethod, tuple[str, PublishedAccuracies, PublishedAccuracies]] = {
    "tangent-max": ("TMaP", (96.00, 71.67), (89.75, 61.00)),
    "tangent-mean": ("TMeP", (95.00, 65.00), (89.25, 59.67)),
    "manifold-max": ("SMaP", (70.50, 52.78), (87.75, 60.00)),
    "manifold-mean": ("SMeP", (96.00, 72.78), (86.75, 64.33)),
}


class Method(NamedTuple):
    title: str
    recipe: Recipe
    published: PublishedAccuracies = None


def build_recipe(method: PaperMethod, preset: Preset | None) -> Recipe:
    return build_paper_recipe(method, preset, PixelsConfig(), PLAIN_SIDE**2)


def list_methods(preset: Preset) -> Iterator[Method]:
    yield Method("CDL", build_recipe("cdl", preset), (93.75, 48.33))
    yield Method("SymNet-v1", build_recipe("symnet-v1", preset), (96.00, 71.67))
    yield Method("SymNet-v2", build_recipe("symnet-v2", preset), (97.00, 73.00))
    yield Method("NYSKSR", build_recipe("nysksr", preset), (96.00, 62.67))
    yield Method("SymNet-v1, no preset", build_recipe("symnet-v1", None))
    yield Method("SymNet-v2, no preset", build_recipe("symnet-v2", None))


def list_poolings(preset: Preset) -> Iterator[Method]:
    """SymNet's tables VII and VIII. Both networks pool after their first rectifying layer."""
    v1, v2 = build_recipe("symnet-v1", preset), build_recipe("symnet-v2", preset)
    for pooling, (title, on_v1, on_v2) in POOLINGS.items():
        pool = PoolingConfig(method=pooling)
        yield Method(
            f"v1, {title}", v1.copy_with(layers=(*v1.layers[:2], pool, v1.layers[-1])), on_v1
        )
        # Pooling halves the second mapping's input, which then holds half as many filters.
        second = v2.layers[2].copy_with(maps=V2[preset][1].maps // 2)
        layers = (*v2.layers[:2], pool, second, *v2.layers[3:])
        yield Method(f"v2, {title}", v2.copy_with(layers=layers), on_v2)


def list_ablations(preset: Preset) -> Iterator[Method]:
    """SymNet's table VI, whose fourth rows are the whole networks."""
    v1, v2 = build_recipe("symnet-v1", preset), build_recipe("symnet-v2", preset)

    def keep_layers(
        title: str, recipe: Recipe, indices: list[int], published: PublishedAccuracies
    ) -> Method:
        layers = [recipe.layers[index] for index in indices]
        names = ", ".join(layer.layer for layer in layers)
        return Method(f"{title}: {names}", recipe.copy_with(layers=layers), published)

    yield keep_layers("v1", v1, [0], (89.75, 42.67))
    yield keep_layers("v1", v1, [0, 3], (96.50, 71.11))
    yield keep_layers("v1", v1, [0, 1, 3], (96.50, 71.11))
    yield keep_layers("v2", v2, [0, 2], (87.25, 34.67))
    yield keep_layers("v2", v2, [0, 2, 4], (96.50, 72.00))
    yield keep_layers("v2", v2, [0, 1, 2, 4], (97.00, 72.00))


def list_variations(method: PaperMethod, preset: Preset) -> Iterator[Method]:
    """A network with one of the settings changed that the paper leaves open."""
    recipe = build_recipe(method, preset)

    def change_layers(kind: type[LayerConfig], **changes: bool) -> Recipe:
        changed = [
            old.copy_with(**changes) if isinstance(old, kind) else old for old in recipe.layers
        ]
        return recipe.copy_with(layers=changed)

    def change_kda(**changes: object) -> Recipe:
        return recipe.copy_with(classifier=recipe.classifier.copy_with(**changes))

    yield Method("As shipped", recipe)
    yield Method("Log-maps not weighted", change_layers(LogConfig, weighted=False))
    yield Method("ε absolute", change_layers(RectifyingConfig, relative=False))
    yield Method("ε relative to the trace", change_layers(RectifyingConfig, relative=True))
    yield Method("Sets scaled to one trace", recipe.copy_with(scaling="set"))
    yield Method("Sets keep their own scale", recipe.copy_with(scaling="gallery"))
    yield Method("Variance 10,000", recipe.copy_with(variance=1e4))
    yield Method("Regularisation 1e-5", recipe.copy_with(regularisation=1e-5))
    yield Method("Linear kernel", change_kda(kernel="linear"))
    yield Method("RBF kernel, width 2", change_kda(kernel="rbf", width=2))
    yield Method("RBF kernel, width 0.5", change_kda(kernel="rbf", width=0.5))
    yield Method("Ridge 0.1", change_kda(ridge=0.1))
    yield Method("Decision by regression", change_kda(decision="regression"))
