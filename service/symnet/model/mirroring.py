"""Refusing a class that a model which ignores mirroring could not tell from its mirror image."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from symnet.classifiers.kernels import compute_squared_distances
from symnet.data.contents import Frames, FrameSpec
from symnet.descriptors.base import collect_frame_specs
from symnet.errors import ConflictError
from symnet.io import Source, read_set
from symnet.limits import ReadContext
from symnet.model.encoder import EncodedSets
from symnet.model.model import Model
from symnet.model.novelty import MIN_CLASS_QUERIES, RowIndex
from symnet.model.pipeline import Pipeline
from symnet.spd import Array

MAX_DISTANCE_RATIO = 0.9
"""A set mirrors a class if mirroring brings it this much nearer, where orientation counts."""


def check_mirroring(
    model: Model,
    label: str,
    sources: Sequence[Source],
    added: EncodedSets,
    read_context: ReadContext,
) -> None:
    """Raise if at least half of the sets to enrol are mirror images of another class."""
    pipeline = model.pipeline
    if not all(branch.descriptor.ignores_mirroring for branch in pipeline.recipe.branches):
        return
    neighbors, distances = pipeline.find_neighbors(added.embeddings, 1)
    mirrored_classes = Counter(
        model.classes[target]
        for source, target, distance in zip(
            sources, pipeline.targets[neighbors[:, 0]], distances[:, 0], strict=True
        )
        if model.classes[target] != label
        and distance <= _compute_class_radius(pipeline, target)
        and compute_mirror_ratio(model, source, target, read_context) < MAX_DISTANCE_RATIO
    )
    for other, count in mirrored_classes.most_common(1):
        if 2 * count >= len(sources):
            raise ConflictError(
                f"These sets of {label} are mirror images of the class {other}, and this model's "
                "descriptor ignores mirroring, so it could not tell the two apart. Train again "
                "with both classes in the data."
            )


def compute_mirror_ratio(
    model: Model, source: Source, target: int, read_context: ReadContext
) -> float:
    """The distance of a set's mirror image from a class, over that of the set itself.

    It is the least such ratio on signatures and on the covariance of pixels.
    """
    specs = {spec: _mirror_spec(spec) for spec in collect_frame_specs(model.descriptors)}
    frames = read_set(
        source, model.input_spec, tuple({*specs, *specs.values()}), None, read_context
    )
    assert isinstance(frames, Frames)
    views = {
        s: frames.views[m] if s.describe else frames.views[s][:, :, ::-1] for s, m in specs.items()
    }
    ratios = [1.0]
    for pipeline in model.pipelines:
        pair = pipeline.encoder.encode([frames, replace(frames, views=views)])
        members = pipeline.gallery[np.flatnonzero(pipeline.targets == target)]
        spaces = (
            (members.signatures, pair.signatures),
            (members.embeddings[:, None], pair.embeddings[:, None]),
        )
        for gallery, probes in spaces:
            if gallery.size:
                plain, mirrored = np.sqrt(RowIndex(gallery).find_nearest(probes)[1].mean(axis=1))
                # An exact copy is at a distance of rounding errors, mirrored or not.
                floor = 1e-3 * np.linalg.norm(probes[0, 0]) or 1
                ratios.append(float((mirrored + floor) / (plain + floor)))
    return min(ratios)


def _compute_class_radius(pipeline: Pipeline, target: int) -> float:
    """A set that is farther than this from a class's nearest set can be told from the class."""
    members = pipeline.gallery.embeddings[pipeline.targets == target][:MIN_CLASS_QUERIES]
    # A small class has no threshold of its own, and may be more spread than the others.
    diameter = np.sqrt(compute_squared_distances(members, members).max())
    return float(
        max(pipeline.thresholds.embedding[target], diameter * (len(members) < MIN_CLASS_QUERIES))
    )


def _mirror_spec(spec: FrameSpec) -> FrameSpec:
    return (
        replace(spec, describe=partial(_describe_mirrored, spec.describe))
        if spec.describe
        else spec
    )


def _describe_mirrored(describe: Callable[[Array], Array], frames: Array) -> Array:
    return describe(np.ascontiguousarray(frames[:, :, ::-1]))
