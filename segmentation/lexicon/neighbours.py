"""How closely spans resemble other places in the audio."""

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from segmentation.algorithms.chunks import subsample
from segmentation.algorithms.spans import Spans
from vqapc_jax.core.batching import in_chunks
from vqapc_jax.core.devices import full_matmul

# Spans are compared with this many others at most, so time is linear in the audio.
POOL = 4096

# From frames and spans of them to a unit vector for each span.
Embed = Callable[[Array, Array], Array]


@jax.jit(static_argnames="embed")
def embed_spans(embed: Embed, frames: Array, spans: Array) -> Array:
    return embed(frames, spans)


@jax.jit(static_argnames=("embed", "neighbours"))
def _closeness(
    embed: Embed, frames: Array, pool: Array, vectors: Array, spans: Array, neighbours: int
) -> Array:
    apart = (spans.min(axis=1)[:, None] >= pool[:, 1]) | (spans.max(axis=1)[:, None] <= pool[:, 0])
    similarity = jnp.where(apart, full_matmul(embed(frames, spans), vectors.T), 0.0)
    return jax.lax.top_k(similarity, neighbours)[0].mean(axis=1)


def recurrence(
    embed: Embed, frames: Array, spans: Spans, pool: np.ndarray, neighbours: int
) -> Float[np.ndarray, " spans"]:
    """Each span's mean similarity to its nearest neighbours in `pool`, overlapping ones aside."""
    pool = subsample(pool, POOL)
    vectors = in_chunks(functools.partial(embed_spans, embed, frames), pool)
    # Padding keeps compilations few. A zero vector resembles nothing.
    padding = (0, -len(pool) % (POOL // 4)), (0, 0)
    padded = jax.device_put((np.pad(pool, padding), np.pad(vectors, padding)))
    closeness = functools.partial(_closeness, embed, frames, *padded, neighbours=neighbours)
    return in_chunks(closeness, spans)
