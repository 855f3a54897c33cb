"""The sample of the sets on which descriptors are compared and networks learn their filters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from symnet.data.contents import Content
from symnet.descriptors.base import AnyDescriptor, DescriptorConfig, collect_frame_specs
from symnet.descriptors.features import Features
from symnet.errors import SymNetError
from symnet.model.encoder import EncodedSets, Encoder, describe_content, validate_traces
from symnet.parallel import catch_error
from symnet.recipe import Recipe
from symnet.training.candidates import Candidates
from symnet.training.corpus import Corpus

MAX_SAMPLE_SIZE = 512
MIN_SETS_PER_CLASS = 8
MAX_SAMPLE_ELEMENTS = 100_000_000


@dataclass(frozen=True)
class Sample:
    """`features` has each sampled set's features by descriptor, by the set's index."""

    corpus: Corpus
    candidates: Candidates
    features: dict[int, dict[DescriptorConfig, Features]] = field(default_factory=dict)

    @classmethod
    def read(
        cls,
        corpus: Corpus,
        candidates: Candidates,
        configs: Sequence[DescriptorConfig],
        max_size: int = MAX_SAMPLE_SIZE,
    ) -> Sample:
        """Scan the corpus, and describe a sample by `configs`."""
        descriptors = candidates.fit_descriptors(configs)
        element_count = sum(
            d.width ** (1 if c.yields_vector else 2) for c, d in descriptors.items()
        )
        size = min(max(MAX_SAMPLE_ELEMENTS // element_count, 4 * MIN_SETS_PER_CLASS), max_size)
        frame_specs = collect_frame_specs(descriptors.values())
        corpus.scan(frame_specs if len(corpus.indices) <= size else ())
        labels = corpus.encode_labels(corpus.indices)
        indices = corpus.indices[labels.sample_indices(size, MIN_SETS_PER_CLASS)]
        describe = partial(
            _describe_set, descriptors, [c for c in configs if c in candidates.tiers[0]]
        )
        return cls(corpus, candidates, corpus.read(indices, frame_specs, describe, "Describing"))

    def add_descriptors(self, configs: Sequence[DescriptorConfig]) -> list[DescriptorConfig]:
        """Describe the sample by `configs` too. Returns those that describe every set."""
        known = next(iter(self.features.values()))
        if descriptors := self.candidates.fit_descriptors(c for c in configs if c not in known):
            frame_specs = collect_frame_specs(descriptors.values())
            describe = partial(_describe_set, descriptors, ())
            for index, new in self.corpus.read(
                self.features, frame_specs, describe, "Describing"
            ).items():
                self.features[index] |= new
        return [
            config
            for config, descriptor in self.candidates.fit_descriptors(configs).items()
            if all(_is_usable(descriptor, each.get(config)) for each in self.features.values())
        ]

    def fit_encoder(self, recipe: Recipe) -> tuple[Encoder, EncodedSets]:
        descriptors = self.candidates.fit_descriptors(b.descriptor for b in recipe.branches)
        return Encoder.fit(recipe, descriptors, list(self.features.values()))

    def encode_corpus(self, recipes: Sequence[Recipe]) -> list[tuple[Encoder, EncodedSets]]:
        """Fit each recipe's encoder, and encode all sets in the order of `corpus.indices`."""
        encoders, galleries = zip(*map(self.fit_encoder, recipes), strict=True)
        rest = (index for index in self.corpus.indices if index not in self.features)
        frame_specs = [spec for encoder in encoders for spec in encoder.frame_specs]
        streamed = self.corpus.read_stacks(
            rest, frame_specs, partial(_encode_stack, encoders), "Embedding"
        )
        rows = {index: row for row, index in enumerate([*self.features, *streamed])}
        order = np.array([rows[index] for index in self.corpus.indices])
        return [
            (
                encoder,
                EncodedSets.concatenate([gallery, *(s.pop(0) for s in streamed.values())])[order],
            )
            for encoder, gallery in zip(encoders, galleries, strict=True)
        ]


def _is_usable(descriptor: AnyDescriptor, features: Features | None) -> bool:
    if features is None or not np.isfinite(features.trace):
        return False
    return bool(features.trace > 0) or not descriptor.requires_variation


def _describe_set(
    descriptors: Mapping[DescriptorConfig, AnyDescriptor],
    required: Sequence[DescriptorConfig],
    content: Content,
) -> dict[DescriptorConfig, Features]:
    """A set's features under each descriptor. One of those `required` must be able to use it."""
    features = describe_content(descriptors, content)
    if required:
        validate_traces(
            [descriptors[c] for c in required], [float(features[c].trace) for c in required]
        )
    return features


def _encode_stack(
    encoders: Sequence[Encoder], contents: Sequence[Content]
) -> list[list[EncodedSets] | SymNetError]:
    """Each set under each encoder. The first must be able to use it."""
    stacks = [encoder.encode(contents) for encoder in encoders]
    validate = partial(validate_traces, [b.descriptor for b in encoders[0].branches.values()])
    errors = [catch_error(validate, traces) for traces in stacks[0].diagnostics[:, :, 0].tolist()]
    return [
        error or [stack[np.array([row])] for stack in stacks] for row, error in enumerate(errors)
    ]
