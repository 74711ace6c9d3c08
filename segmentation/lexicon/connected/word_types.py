"""Grouping words into as many types as there are, whether ten or ten thousand."""

import functools
import itertools

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from segmentation.algorithms.chunks import cross_product, project, subsample, unit_rows
from segmentation.lexicon.clusters import by_size, link_by_average
from segmentation.lexicon.connected.config import ConnectedConfig
from vqapc_jax.core.batching import in_chunks
from vqapc_jax.core.devices import full_matmul
from vqapc_jax.encoding.kmeans import cluster_sums

Vectors = Float[np.ndarray, "words size"]

# Only this many words are compared in pairs at a time.
_SAMPLE = 4096
# Neighbours teach a metric only if they are mostly the same word, which takes this many tokens.
_NEIGHBOURS, _FREQUENT = 30, 20
# The silhouette has a broad peak, on whose near side rare words stay apart.
_NEAR_BEST, _NEAR_BEST_IN_METRIC = 0.95, 0.98
_DISTANCES, _CENTROID_SHARE = np.arange(0.2, 0.91, 0.05), 0.55
# Later samples' types are not offered to the remaining words, which keeps the cost linear.
_OFFERED_SAMPLES = 16


def _padded(vectors: Vectors) -> Array:
    """A zero vector resembles nothing, and keeps compilations few."""
    return jnp.asarray(np.pad(vectors, ((0, -len(vectors) % (_SAMPLE // 4)), (0, 0))))


@jax.jit(static_argnames="count")
def _nearest(vectors: Array, others: Array, count: int) -> Array:
    return jax.lax.top_k(full_matmul(vectors, others.T), count)[1]


def learn_metric(vectors: Vectors, count: int) -> Vectors:
    """Stretch the directions in which words agree with their `count` nearest neighbours (by CCA).

    Those tell types apart, while the rest are speakers and noise. With ten types, few remain.
    """
    others = _padded(sample := subsample(vectors, _SAMPLE))
    near = in_chunks(lambda rows: _nearest(rows, others, _NEIGHBOURS + 1), sample)[:, 1 : count + 1]
    shared = cross_product(sample, np.asarray(others)[near].mean(axis=1))
    variances, axes = np.linalg.eigh(cross_product(sample, sample))
    whitener = axes / np.sqrt(variances.clip(0) + variances.mean() + 1e-12)
    correlations, directions = np.linalg.eigh(whitener.T @ (shared + shared.T) @ whitener / 2)
    return unit_rows(project(vectors, whitener @ directions * correlations.clip(0) ** 2))


def silhouette(similarity: Float[np.ndarray, "words words"], labels: np.ndarray) -> float:
    """How much nearer words are to their own type than to the next (Rousseeuw 1987)."""
    sizes, words = np.bincount(labels), np.arange(len(labels))
    sums = cluster_sums(similarity, labels)
    own = 1 - (sums[labels, words] - np.diag(similarity)) / np.maximum(sizes[labels] - 1, 1)
    sums /= sizes[:, None]
    sums[labels, words] = -np.inf
    other = 1 - sums.max(axis=0)
    judged = (sizes[labels] > 1) & (len(sizes) > 1)
    own, other = own[judged], other[judged]
    return float(((other - own) / np.maximum(np.maximum(own, other), 1e-9)).sum() / len(labels))


@jax.jit
def _best_type(vectors: Array, means: Array) -> Array:
    similarity = full_matmul(vectors, means.T)
    return jnp.column_stack([similarity.argmax(axis=1), similarity.max(axis=1)])


def _merge_centroids(vectors: Vectors, labels: np.ndarray, distance: float) -> np.ndarray:
    """Merge the largest types while their centroids are mutual nearest neighbours that near.

    A frequent word's tokens are varied enough to be split, but centroids lack that noise.
    """
    while True:
        labels = by_size(np.unique_inverse(labels)[1])
        centroids = unit_rows(cluster_sums(vectors, labels)[:_SAMPLE])
        distances, own = 1 - project(centroids, centroids.T), np.arange(len(centroids))
        distances[own, own] = np.inf
        nearest = distances.argmin(axis=1)
        merging = (nearest[nearest] == own) & (nearest < own) & (distances.min(axis=1) <= distance)
        if not merging.any():
            return labels
        labels = np.r_[np.where(merging, nearest, own), len(own) : labels.max() + 1][labels]


def find_types(
    vectors: Vectors, distance: float | None = None, near_best: float = _NEAR_BEST
) -> Int[np.ndarray, " words"]:
    """Merge unit vectors by average linkage, and number the types from the largest down.

    A sample is merged first. Other words join its types by the same rule, and those that fit none
    make the next sample, so a rare word keeps a type of its own. Last, types merge whose
    centroids are much nearer than that distance.

    Args:
        vectors: One for each word.
        distance: The mean cosine distance up to which types merge. Unset, the first sample's
            `silhouette` chooses it.
        near_best: The least distance is chosen that reaches this share of the best silhouette.
    """
    labels = np.full(len(vectors), -1)
    for index in itertools.count():
        if not len(chosen := subsample(np.flatnonzero(labels < 0), _SAMPLE)):
            break
        sample, first = vectors[chosen], labels.max() + 1
        similarity = project(sample, sample.T)
        cut = link_by_average(similarity)
        if distance is None:
            scores = np.array([silhouette(similarity, cut(each)) for each in _DISTANCES])
            distance = _DISTANCES[(scores >= near_best * max(scores.max(), 0)).argmax()]
        labels[chosen] = first + (own := cut(distance))
        if len(rest := np.flatnonzero(labels < 0)) and index < _OFFERED_SAMPLES:
            means = cluster_sums(sample, own) / np.bincount(own)[:, None].astype(np.float32)
            best = functools.partial(_best_type, means=_padded(means))
            types, closeness = in_chunks(best, vectors[rest]).T
            fits = (1 - closeness <= distance) & (types < len(means))
            labels[rest[fits]] = first + types[fits]
    return _merge_centroids(vectors, labels, _CENTROID_SHARE * (distance or 0))


def group_words(vectors: Vectors, config: ConnectedConfig) -> tuple[np.ndarray, Vectors]:
    """Each word's type, and the unit vectors by which the types were found."""
    vectors = unit_rows(vectors - vectors.mean(axis=0))
    labels = find_types(vectors, config.merge_distance)
    # The tokens in the sample, of the type of a typical word.
    tokens = np.median(np.bincount(labels)[labels]) * min(1, _SAMPLE / len(labels))
    if config.learn_metric and tokens >= _FREQUENT:
        vectors = learn_metric(vectors, min(_NEIGHBOURS, len(vectors) // 8))
        labels = find_types(vectors, config.merge_distance, _NEAR_BEST_IN_METRIC)
    return labels, vectors
