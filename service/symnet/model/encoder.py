"""Named branches, each a descriptor and a network, from sets to their joined embeddings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from math import sqrt
from typing import Self

import numpy as np

from symnet.classifiers.kernels import Block
from symnet.data.contents import Content, Frames, FrameSpec
from symnet.descriptors.base import AnyDescriptor, DescriptorConfig, collect_frame_specs
from symnet.descriptors.features import Features, Scatter
from symnet.errors import UnusableInputError
from symnet.model.diagnostics import compute_spectral_flatness
from symnet.model.signatures import compute_signatures
from symnet.network import Network
from symnet.recipe import Recipe
from symnet.spd import Array

type FeaturesByDescriptor = Mapping[DescriptorConfig, Features]


@dataclass(frozen=True)
class EncodedSets:
    """What a gallery keeps of each set.

    Embeddings are (sets, k). Diagnostics (sets, branches, 2) are traces and spectral flatnesses.
    Signatures (sets, rows, d), on which novelty is measured, may have no rows.
    """

    embeddings: Array
    diagnostics: Array
    signatures: Array

    def __getitem__(self, indices: Array) -> Self:
        return type(self)(*(array[indices] for array in vars(self).values()))

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))


@dataclass(frozen=True)
class Branch:
    """`scale` multiplies the embeddings, so that each branch counts by its weight in distances."""

    descriptor: AnyDescriptor
    network: Network
    embedding_size: int
    scale: float = 1

    def compute_flatness(self, features: Features) -> Array | float:
        # Only a plain covariance of channels has a spectrum that its sender may have altered.
        if self.descriptor.config.name == "channels" and isinstance(features, Scatter):
            return compute_spectral_flatness(features, self.network.config.regularisation)
        return 0


@dataclass(frozen=True)
class Encoder:
    """The part of a pipeline that is learned without labels, and that enrolment does not change.

    `signature_branch` names the branch that gives the signatures, if one does.
    """

    recipe: Recipe
    branches: Mapping[str, Branch]
    signature_branch: str | None

    @classmethod
    def fit(
        cls,
        recipe: Recipe,
        descriptors: Mapping[DescriptorConfig, AnyDescriptor],
        sets: Sequence[FeaturesByDescriptor],
    ) -> tuple[Self, EncodedSets]:
        branches, embeddings, diagnostics = {}, [], []
        for name, config in recipe.named_branches.items():
            features = [described[config.descriptor] for described in sets]
            network, block = Network.fit(config, features)
            scale = 1.0
            if len(recipe.branches) > 1:
                scale = sqrt(config.weight / (float(block.var(axis=0).sum()) or 1))
            branches[name] = Branch(descriptors[config.descriptor], network, block.shape[1], scale)
            embeddings.append(block * scale)
            diagnostics.append(
                [(each.trace, branches[name].compute_flatness(each)) for each in features]
            )
        configs = {name: branch.descriptor.config for name, branch in branches.items()}
        signed = [name for name, config in configs.items() if sets[0][config].signature is not None]
        source = max(signed, key=lambda name: configs[name].cost_tier, default=None)
        signatures = _make_empty_signatures(len(sets))
        if source:
            signatures = np.concatenate(
                [np.asarray(each[configs[source]].signature) for each in sets]
            )
        gallery = EncodedSets(np.hstack(embeddings), np.stack(diagnostics, 1), signatures)
        return cls(recipe, branches, source), gallery

    @cached_property
    def descriptors(self) -> dict[DescriptorConfig, AnyDescriptor]:
        return {branch.descriptor.config: branch.descriptor for branch in self.branches.values()}

    @property
    def signature_descriptor(self) -> AnyDescriptor | None:
        return self.branches[self.signature_branch].descriptor if self.signature_branch else None

    @cached_property
    def frame_specs(self) -> tuple[FrameSpec, ...]:
        return collect_frame_specs(self.descriptors.values())

    @cached_property
    def frame_budget(self) -> float:
        """The most frames that a branch reads. It is infinite without a budget."""
        return max((spec.frame_count or np.inf for spec in self.frame_specs), default=np.inf)

    @cached_property
    def blocks(self) -> list[Block]:
        """Each branch's columns of the embeddings, with the settings of its kernel."""
        default, blocks = self.recipe.classifier, []
        sizes = [branch.embedding_size for branch in self.branches.values()]
        for config, size, stop in zip(self.recipe.branches, sizes, accumulate(sizes), strict=True):
            is_rbf = (config.kernel or default.kernel) == "rbf"
            rbf_width = config.width or default.width if is_rbf else None
            blocks.append(Block(slice(stop - size, stop), config.weight, rbf_width))
        return blocks

    def encode(self, contents: Sequence[Content]) -> EncodedSets:
        """Never raises for one set's values: its traces show whether it can be used."""
        described = {config: d.describe_stack(contents) for config, d in self.descriptors.items()}
        embeddings, diagnostics = [], np.empty((len(contents), len(self.branches), 2))
        for index, branch in enumerate(self.branches.values()):
            features = described[branch.descriptor.config]
            traces = features.trace
            if not traces.max() < np.inf:
                features = replace(features, values=features.values.copy())
                features.values[~np.isfinite(traces)] = 0
            embeddings.append(branch.network.embed(features) * branch.scale)
            diagnostics[:, index, 0] = traces
            diagnostics[:, index, 1] = branch.compute_flatness(features)
        source = self.signature_descriptor
        signatures = compute_signatures(source, contents) if source else None
        return EncodedSets(
            np.concatenate(embeddings, axis=1),
            diagnostics,
            _make_empty_signatures(len(contents)) if signatures is None else signatures,
        )


def describe_content(
    descriptors: Mapping[DescriptorConfig, AnyDescriptor], content: Content
) -> dict[DescriptorConfig, Features]:
    """A training set's features under each descriptor, with its signature as a stack of one."""
    described, signatures = {}, None
    for config, descriptor in descriptors.items():
        # All descriptors of a recording have the same signature.
        if signatures is None or isinstance(content, Frames):
            signatures = compute_signatures(descriptor, [content])
        described[config] = replace(descriptor.describe(content), signature=signatures)
    return described


def _make_empty_signatures(set_count: int) -> Array:
    return np.empty((set_count, 0, 0), np.float32)


def validate_traces(descriptors: Sequence[AnyDescriptor], traces: Sequence[float]) -> None:
    """Refuse a set that overflows, or in which no descriptor finds what it needs."""
    if not all(trace < np.inf for trace in traces):
        raise UnusableInputError("The values are too large to square. Send them in a larger unit.")
    if max(traces) <= 0 and all(descriptor.requires_variation for descriptor in descriptors):
        raise UnusableInputError(
            "There is no variation in this set, so its covariance is zero. It needs at least two "
            "frames or rows that differ."
        )
