"""Comparing the patches of words without any training: by downsampling, and by DTW."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float
from scipy import fft

from segmentation.lexicon.acoustics import smooth
from vqapc_jax.core.devices import FULL_PRECISION, full_matmul

_CEPSTRA = 12


def unit_length(vectors: Array) -> Array:
    return vectors * jax.lax.rsqrt((vectors**2).sum(axis=-1, keepdims=True) + 1e-12)


def liftered_cepstra(levels: Float[Array, "*rows bands"]) -> Float[Array, "*rows cepstra"]:
    """The broad shape of the spectrum. Finer terms are smaller, so they are weighted up."""
    basis = fft.dct(np.eye(levels.shape[-1]), norm="ortho")[:, :_CEPSTRA]
    return full_matmul(levels, basis * np.arange(1, _CEPSTRA + 1) ** 0.3)


def step_vectors(patches: Float[Array, "words steps bands"]) -> Float[Array, "words steps size"]:
    """Cepstra and their slopes, as a unit vector for each step."""
    shapes = liftered_cepstra(patches)
    return unit_length(jnp.concatenate([shapes, 2 * jnp.asarray(jnp.gradient(shapes, axis=1))], -1))


def downsampled_embedding(patches: Float[Array, "words steps bands"]) -> Float[Array, "words size"]:
    """Unit vectors to compare by dot product. A blur forgives small differences of rhythm."""
    blurred = jnp.einsum(
        "st,ntc->nsc",
        smooth(np.eye(patches.shape[1]), 1.2),
        step_vectors(patches),
        precision=FULL_PRECISION,
    )
    return unit_length(blurred.reshape(len(patches), -1))


def dtw_similarity(
    word: Float[Array, "steps size"], others: Float[Array, "others steps size"]
) -> Float[Array, " others"]:
    """The mean similarity along the best DTW path, by Sakoe and Chiba's (1978) symmetric steps."""
    similarity = jnp.einsum("ic,njc->ijn", word, others, precision=FULL_PRECISION)

    def next_row(above: Array, row: Array) -> tuple[Array, None]:
        entered = (above + row).at[1:].max(above[:-1] + 2 * row[1:])
        # Moves along the row are a running maximum, once the row's own sums are taken out.
        sums = jnp.cumsum(row, axis=0)
        return sums + jax.lax.cummax(entered - sums, axis=0), None

    first = similarity[0, 0] + jnp.cumsum(similarity[0], axis=0)
    return jax.lax.scan(next_row, first, similarity[1:])[0][-1] / (2 * len(word))
