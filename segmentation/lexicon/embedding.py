"""An acoustic word embedding, in which one word by different speakers is in one place.

A small convolutional network pairs an augmented word with an augmented near neighbour, against the
rest of the batch, by the NT-Xent loss (Chen et al. 2020). Neighbours come from DTW at first. After
each round the network has a say in them, and more of them are trusted.
"""

import functools
import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import nnx
from jaxtyping import Array, Float, Key

from segmentation.algorithms.fitting import fit
from segmentation.lexicon import patches, similarity

_WIDTH, _SIZE, _STRIDES = 128, 32, (1, 2, 2)
_PAIRS, _TEMPERATURE, _STEPS_PER_ROUND, _LEARNING_RATE = 96, 0.3, 150, 3e-3
_SHORTLIST = 128
_FIRST_NEIGHBOURS, _LAST_NEIGHBOURS = 10, 30
# Few words cannot each have that many right neighbours.
_LARGEST_SHARE = 1 / 14
_DTW_WEIGHT = 1.2


class WordEncoder(nnx.Module):
    def __init__(self, bands: int, *, rngs: nnx.Rngs) -> None:
        linear = functools.partial(nnx.Linear, kernel_init=nnx.initializers.he_normal(), rngs=rngs)
        self.layers = nnx.List([linear(3 * size, _WIDTH) for size in (bands, _WIDTH, _WIDTH)])
        self.output = linear(patches.STEPS // math.prod(_STRIDES) * _WIDTH, _SIZE, use_bias=False)

    def __call__(self, x: Float[Array, "words steps bands"]) -> Float[Array, "words size"]:
        # As products over shifted copies, because convolutions are slow inside a scan on CPU.
        for layer, stride in zip(self.layers, _STRIDES, strict=True):
            padded = jnp.pad(x, ((0, 0), (1, 1), (0, 0)))
            taps = [padded[:, tap : tap + x.shape[1] : stride] for tap in range(3)]
            x = jax.nn.relu(layer(jnp.concatenate(taps, axis=-1)))
        return similarity.unit_length(self.output(x.reshape(len(x), -1)))


@jax.jit
def _shortlists(padded: Array) -> tuple[Array, Array]:
    """Each word's likely neighbours by downsampling, and its DTW similarity to them."""
    cropped = jax.vmap(patches.crop)(padded)
    plain, steps = similarity.downsampled_embedding(cropped), similarity.step_vectors(cropped)
    others = plain @ plain.T - 3 * jnp.eye(len(plain))
    near = jax.lax.top_k(others, max(1, min(_SHORTLIST, len(plain) - 1)))[1]

    def warp(word: Array) -> Array:
        return similarity.dtw_similarity(steps[word], steps[near[word]])

    return near, jax.lax.map(warp, jnp.arange(len(near)), batch_size=8)


@jax.jit
def _train_round(
    encoder: WordEncoder,
    padded: Array,
    near: Array,
    dtw: Array,
    trust: Array,
    count: Array,
    key: Array,
) -> WordEncoder:
    vectors = encoder(jax.vmap(patches.crop)(padded))
    learnt = jnp.take_along_axis(vectors @ vectors.T, near, axis=1)
    scores = _DTW_WEIGHT * dtw / (dtw.std() + 1e-9) + trust * learnt / (learnt.std() + 1e-9)
    best = min(_LAST_NEIGHBOURS, near.shape[1])
    # Hubs would be everyone's neighbour, so CSLS (Conneau et al. 2018) discounts them.
    hubness = jax.lax.top_k(scores, best)[0].mean(axis=1)
    neighbours = jnp.take_along_axis(near, jax.lax.top_k(scores - hubness[near] / 2, best)[1], 1)

    def nt_xent(encoder: WordEncoder, key: Array) -> Array:
        word_key, neighbour_key, augment_key = jax.random.split(key, 3)
        chosen = jax.random.randint(word_key, (_PAIRS,), 0, len(padded))
        partners = neighbours[chosen, jax.random.randint(neighbour_key, (_PAIRS,), 0, count)]
        keys = jax.random.split(augment_key, 2 * _PAIRS)
        vectors = encoder(jax.vmap(patches.augment)(padded[jnp.append(chosen, partners)], keys))
        logits = vectors @ vectors.T / _TEMPERATURE - 1e4 * jnp.eye(2 * _PAIRS)
        wanted = jnp.roll(jnp.arange(2 * _PAIRS), _PAIRS)
        return optax.softmax_cross_entropy_with_integer_labels(logits, wanted).mean()

    # Few words are all met in every step, and more steps group them no better.
    steps = min(_STEPS_PER_ROUND, len(padded))
    optimizer = optax.adamw(_LEARNING_RATE, weight_decay=0.05)
    return fit(encoder, nt_xent, optimizer, jax.random.split(key, steps))


def train_encoder(
    padded: Float[np.ndarray, "words steps bands"],
    rounds: int,
    key: Key[Array, ""],
    on_round: Callable[[], object],
) -> WordEncoder:
    """Compares all pairs of `padded`, so they must be a sample of bounded size."""
    first_key, *keys = jax.random.split(key, rounds + 1)
    encoder = WordEncoder(padded.shape[2], rngs=nnx.Rngs(first_key))
    near, dtw = _shortlists(padded)
    scale = min(1, _LARGEST_SHARE * len(padded) / _LAST_NEIGHBOURS)
    counts = np.ceil(scale * np.linspace(_FIRST_NEIGHBOURS, _LAST_NEIGHBOURS, rounds)).astype(int)
    for index, count in enumerate(counts):
        encoder = _train_round(encoder, padded, near, dtw, float(index > 0), count, keys[index])
        jax.block_until_ready(encoder)
        on_round()
    return encoder
