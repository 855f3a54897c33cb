"""Sparse subspace clustering (Elhamifar and Vidal) of a network's embeddings, without labels."""

import numpy as np
from scipy.sparse import csr_array, diags_array, eye_array
from scipy.sparse.linalg import eigsh
from sklearn.cluster import KMeans
from sklearn.neighbors import NearestNeighbors

from symnet.classifiers.sparse_coding import compute_sparse_codes
from symnet.errors import Parameter, UnusableInputError
from symnet.messages import format_count
from symnet.recipe import Recipe
from symnet.spd import Array, normalize_length
from symnet.training.candidates import Candidates
from symnet.training.corpus import Corpus
from symnet.training.options import TrainingOptions
from symnet.training.sample import Sample

SAMPLE_SIZE = 256
# A set is coded by its nearest sets alone, so that the work grows only as their number does.
NEIGHBOR_COUNT = 100
# The penalty is this fraction of the smallest one that would leave a set's code empty.
SPARSITY = 0.1


def cluster_sets(corpus: Corpus, count: int, options: TrainingOptions) -> dict[str, int]:
    """Each set's cluster by its name. Clusters are numbered from 0, as they first appear."""
    candidates = Candidates(options, corpus.input_spec, corpus.read_fit_sample())
    # With no labels to choose by, `auto` is its first recipe.
    recipe = candidates.fixed_recipe or Recipe(
        branches=(candidates.propose_branches(candidates.tiers[0][:1])[0],)
    )
    sample = Sample.read(
        corpus, candidates, [branch.descriptor for branch in recipe.branches], SAMPLE_SIZE
    )
    embeddings = sample.encode_corpus([recipe])[0][1].embeddings
    if count > len(embeddings):
        raise UnusableInputError(
            t"{format_count(len(embeddings), 'set')} cannot make {count} clusters. "
            t"Lower {Parameter('clusters')}."
        )
    clusters = cluster_subspaces(embeddings, count)
    order = list(dict.fromkeys(clusters))
    return {
        corpus.entries[i].name: order.index(c)
        for i, c in zip(corpus.indices, clusters, strict=True)
    }


def cluster_subspaces(embeddings: Array, count: int) -> Array:
    """Code each set as a sparse sum of others, and cluster the graph of the coefficients."""
    if count in (1, len(embeddings)):
        return np.arange(len(embeddings)) % count
    codes = _compute_self_expression(normalize_length(embeddings - embeddings.mean(axis=0)))
    affinities = codes + codes.T
    # Raising every degree by the mean keeps a few close sets from taking a cluster to themselves.
    degrees: Array = affinities.sum(axis=1)
    scale = diags_array((degrees + (degrees.mean() or 1)) ** -0.5)
    graph = eye_array(len(embeddings)) + scale @ affinities @ scale
    _, axes = eigsh(graph, count, which="LA", rng=0)
    return np.asarray(KMeans(count, n_init=20, random_state=0).fit_predict(normalize_length(axes)))


def _compute_self_expression(vectors: Array) -> csr_array:
    """(sets, sets): each set's sparse code over the others, scaled to a largest entry of 1."""
    search = NearestNeighbors(n_neighbors=min(NEIGHBOR_COUNT, len(vectors) - 1)).fit(vectors)
    neighbors = search.kneighbors(return_distance=False)
    codes = np.empty(neighbors.shape)
    for code, vector, indices in zip(codes, vectors, neighbors, strict=True):
        # Centred sets sum to zero, so the opposite ones could code any set: they are left out.
        similarities = vectors[indices] @ vector
        atoms = vectors[indices] * (similarities > 0)[:, None]
        penalty = SPARSITY * 2 * similarities.max(initial=0)
        code[:] = compute_sparse_codes(vector[None], atoms, penalty)[0].clip(min=0)
        if not code.any():
            code[0] = 1  # A set that resembles no other joins its nearest.
        code /= code.max()
    row_starts = np.arange(len(vectors) + 1) * neighbors.shape[1]
    return csr_array((codes.ravel(), neighbors.ravel(), row_starts), shape=[len(vectors)] * 2)
