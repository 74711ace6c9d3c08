"""Grouping embedded words, without being told how many kinds there are."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from segmentation.algorithms.chunks import unit_rows
from vqapc_jax.core.batching import in_chunks
from vqapc_jax.encoding.kmeans import cluster_sums
from vqapc_jax.intervals import Interval


class Lexicon(NamedTuple):
    words: list[Interval]  # labelled with a cluster, 0 for the largest
    embeddings: np.ndarray  # a unit vector for each word
    styles: dict[str, int]  # how many words were cut in each way


NO_WORDS = Lexicon([], np.zeros((0, 0), np.float32), {})


def link_by_average(similarity: Float[np.ndarray, "words words"]) -> Callable[[float], np.ndarray]:
    """A function from a mean cosine distance to the words' clusters, when merged up to it."""
    if len(similarity) < 2:
        return lambda _: np.zeros(len(similarity), int)
    tree = hierarchy.linkage((1 - squareform(similarity, checks=False)).clip(0), "average")
    return lambda distance: hierarchy.fcluster(tree, distance, "distance") - 1


def by_size(labels: Int[np.ndarray, " words"]) -> Int[np.ndarray, " words"]:
    """The same clusters, numbered from the largest down."""
    return np.argsort(np.argsort(-np.bincount(labels), kind="stable"))[labels]


def cluster(
    sample: Float[np.ndarray, "sample size"],
    vectors: Float[np.ndarray, "words size"],
    distance: float,
) -> Int[np.ndarray, " words"]:
    """Merge `sample` by average linkage up to a cosine `distance`, and give each of `vectors` the
    nearest cluster. Clusters are numbered from the largest down."""
    centres = unit_rows(cluster_sums(sample, link_by_average(sample @ sample.T)(distance)))
    return by_size(in_chunks(lambda chunk: (chunk @ centres.T).argmax(axis=1), vectors))
