"""Grouping embedded words, without being told how many kinds there are."""

import numpy as np
from jaxtyping import Float, Int
from scipy.cluster import hierarchy

from segmentation.lexicon.chunks import in_chunks


def cluster(
    sample: Float[np.ndarray, "sample size"],
    vectors: Float[np.ndarray, "words size"],
    distance: float,
) -> Int[np.ndarray, " words"]:
    """Merge `sample` by average linkage up to a cosine `distance`, and give each of `vectors` the
    nearest cluster. Clusters are numbered from the largest down."""
    if len(sample) < 2:
        return np.zeros(len(vectors), int)
    distances = (1 - sample @ sample.T)[np.triu_indices(len(sample), 1)].clip(0)
    labels = hierarchy.fcluster(hierarchy.linkage(distances, "average"), distance, "distance") - 1
    centres = np.zeros((labels.max() + 1, sample.shape[1]), np.float32)
    np.add.at(centres, labels, sample)
    centres /= np.linalg.norm(centres, axis=1, keepdims=True) + 1e-9
    nearest = in_chunks(lambda chunk: (chunk @ centres.T).argmax(axis=1), vectors)
    return np.argsort(np.argsort(-np.bincount(nearest), kind="stable"))[nearest]
