"""Weighted K-means. A point of weight zero is padding."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, Key
from scipy import sparse

from vqapc_jax.core.devices import full_matmul

_ROUNDS = 25


def nearest(
    points: Float[Array, "*points size"], means: Float[Array, "clusters size"]
) -> tuple[Int[Array, "*points"], Float[Array, "*points"]]:
    """Each point's nearest mean, and its squared distance from it."""
    partial = (means**2).sum(-1) - 2 * full_matmul(points, means.T)
    return partial.argmin(-1), jnp.maximum(partial.min(-1) + (points**2).sum(-1), 0.0)


def update_means(
    points: Float[Array, "points size"],
    weights: Float[Array, " points"],
    clusters: Int[Array, " points"],
    means: Float[Array, "clusters size"],
) -> Float[Array, "clusters size"]:
    """The weighted mean of each cluster. An empty one keeps the mean that it had."""
    # A product rather than a scatter, whose order of summing varies on accelerators.
    members = jax.nn.one_hot(clusters, len(means)).T * weights
    totals = members.sum(axis=1, keepdims=True)
    sums = full_matmul(members, points)
    return jnp.where(totals > 0, sums / jnp.where(totals > 0, totals, 1.0), means)


def seed_means(
    points: Float[Array, "points size"],
    weights: Float[Array, " points"],
    count: int,
    key: Key[Array, ""],
) -> Float[Array, "clusters size"]:
    """K-means++ (Arthur and Vassilvitskii 2007): far points are likelier to be drawn."""

    def _step(distances: Array, key: Array) -> tuple[Array, Array]:
        # The floor keeps the draw off padding when there are fewer distinct points than means.
        mean = points[jax.random.categorical(key, jnp.log(weights) + jnp.log(distances + 1e-30))]
        return jnp.minimum(distances, ((points - mean) ** 2).sum(-1)), mean

    farthest = jnp.full(len(points), 4 * (points**2).sum(-1).max())
    return jax.lax.scan(_step, farthest, jax.random.split(key, count))[1]


@jax.jit(static_argnames="count")
def fit_means(
    points: Float[Array | np.ndarray, "points size"],
    weights: Float[Array | np.ndarray, " points"],
    count: int,
    key: Key[Array, ""],
) -> Float[Array, "clusters size"]:
    """Lloyd's algorithm, from `seed_means`."""
    points, weights = jnp.asarray(points), jnp.asarray(weights)

    def _round(_: Array, means: Array) -> Array:
        return update_means(points, weights, nearest(points, means)[0], means)

    return jax.lax.fori_loop(0, _ROUNDS, _round, seed_means(points, weights, count, key))


def cluster_sums(rows: np.ndarray, labels: Int[np.ndarray, " rows"]) -> np.ndarray:
    """The sum of each cluster's rows."""
    members = np.ones(len(labels), np.float32), (labels, np.arange(len(labels)))
    return sparse.csr_array(members) @ rows
