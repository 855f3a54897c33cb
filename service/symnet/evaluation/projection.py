"""t-SNE of held-out sets, before and after the classifier's projection.

Training sets are never plotted: KDA separates those even under random labels.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from sklearn.manifold import TSNE

from symnet.classifiers.kernels import compute_squared_distances
from symnet.evaluation.evaluator import Run
from symnet.io import Source
from symnet.limits import ReadContext
from symnet.model import Model
from symnet.parallel import map_parallel
from symnet.spd import Array
from symnet.training.train import fit_model

MIN_SET_COUNT, MAX_SET_COUNT = 4, 1000


class Projection(NamedTuple):
    """The sets' entry indices, and their points (sets, 2) in the unit square."""

    indices: list[int]
    before: Array
    after: Array


def project_held_out_sets(run: Run) -> Projection | None:
    gallery, probes = run.protocol.plotted_split
    indices = probes[run.protocol.labels[probes].sample_indices(MAX_SET_COUNT)].tolist()
    model = fit_model(run.protocol.select_sets(gallery), run.options).model
    sources = [run.protocol.entries[index].source for index in indices]
    outcomes = map_parallel(partial(_embed_set, model, run.protocol.corpus.read_context), sources)
    embedded = {
        i: row for row, i in zip(outcomes, indices, strict=True) if isinstance(row, np.ndarray)
    }
    if len(embedded) < MIN_SET_COUNT:
        return None
    embeddings = np.concatenate(list(embedded.values()))
    coordinates = model.pipeline.head.classifier.compute_coordinates(embeddings)
    return Projection(list(embedded), _compute_tsne(embeddings), _compute_tsne(coordinates))


def _embed_set(model: Model, read_context: ReadContext, source: Source) -> Array | None:
    """None for a matrix that takes the model's second pipeline, which has a space of its own."""
    content = model.read(source, read_context=read_context)
    pipeline = model.get_pipeline(content)
    return pipeline.encoder.encode([content]).embeddings if pipeline is model.pipeline else None


def _compute_tsne(vectors: Array) -> Array:
    vectors = vectors - vectors.mean(axis=0, dtype=float)
    distances = np.sqrt(compute_squared_distances(vectors, vectors))
    perplexity = min(30, max(len(vectors) / 5, 2))
    tsne = TSNE(perplexity=perplexity, metric="precomputed", init="random", random_state=0)
    points = tsne.fit_transform(distances / (distances.max() or 1))
    points -= (points.min(axis=0) + points.max(axis=0)) / 2
    return np.asarray(points / (np.ptp(points) or 1) + 0.5)
