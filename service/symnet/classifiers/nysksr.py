"""NYSKSR: sparse representation on the Nyström map, and classification by least residual."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from symnet import config
from symnet.classifiers.kernels import Block
from symnet.classifiers.nystrom import Nystrom
from symnet.classifiers.sparse_coding import compute_laplacian, compute_sparse_codes, update_atoms
from symnet.data.labels import Labels
from symnet.spd import Array, normalize_length

FOLD_COUNT = 5
STEPS_PER_ROUND = 50


@dataclass(frozen=True)
class Nysksr:
    """`prototypes` are the dictionary's atoms."""

    projection: Nystrom
    prototypes: Array
    targets: Array
    class_count: int
    sparsity: float

    @classmethod
    def fit(
        cls,
        settings: config.NysksrConfig,
        embeddings: Array,
        labels: Labels,
        blocks: Sequence[Block] = (),
    ) -> Self:
        """The dictionary has an atom for each landmark, and at least one for each class."""
        chosen = labels.sample_indices(max(settings.landmarks, len(labels.classes)))
        embeddings, labels = embeddings[chosen], labels[chosen]
        projection = Nystrom.fit(settings, embeddings, labels, blocks)
        if projection.is_linear:
            projection = _add_constant_feature(projection, embeddings)
        # Learning is cubic in the number of atoms, and single precision halves its time.
        atoms = vectors = normalize_length(projection.transform(embeddings)).astype(np.float32)
        graph = compute_laplacian(vectors, labels.targets, settings.within, settings.between)
        coupling = (settings.graph * graph).astype(np.float32)
        codes = np.eye(len(atoms), dtype=np.float32)
        for _ in range(settings.rounds):
            codes = compute_sparse_codes(
                vectors, atoms, settings.sparsity, coupling, codes, STEPS_PER_ROUND
            )
            atoms = update_atoms(vectors, codes, atoms)
        return cls(
            projection.fold_landmarks(),
            atoms,
            labels.targets,
            len(labels.classes),
            settings.sparsity,
        )

    def compute_coordinates(self, embeddings: Array) -> Array:
        return normalize_length(self.projection.transform(embeddings))

    def compute_evidence(self, coordinates: Array) -> Array:
        """Minus the residual that each class's atoms leave."""
        codes = compute_sparse_codes(coordinates, self.prototypes, self.sparsity, tolerance=0)
        residuals = [
            np.linalg.norm(coordinates - codes[:, own] @ self.prototypes[own], axis=1)
            for own in self.targets == np.arange(self.class_count)[:, None]
        ]
        return -np.stack(residuals, axis=1)[:, None]


def _add_constant_feature(projection: Nystrom, embeddings: Array) -> Nystrom:
    """Add a constant feature: centred classes sum to zero, so any could be coded by the rest."""
    constant = np.linalg.norm(projection.transform(embeddings), axis=1).mean()
    weights = np.pad(projection.weights, ((0, 0), (0, 1)))
    return replace(projection, weights=weights, offset=np.append(projection.offset, constant))


def predict_left_out(
    settings: config.NysksrConfig, embeddings: Array, labels: Labels, blocks: Sequence[Block] = ()
) -> Array:
    """Evidence (sets, 1, classes) for each set from a fit without its fold."""
    evidence = np.empty((len(labels), 1, len(labels.classes)))
    for fold in labels.make_folds(FOLD_COUNT):
        rest = np.delete(np.arange(len(labels)), fold)
        classifier = Nysksr.fit(settings, embeddings[rest], labels[rest], blocks)
        evidence[fold] = classifier.compute_evidence(
            classifier.compute_coordinates(embeddings[fold])
        )
    return evidence
