"""A left-to-right word for each concept, and a null concept for speech that no region explains.

Between words the next one is drawn from the concepts of the image, whatever came before. So a
state is a concept and a position, and the regions enter only through each concept's share.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from segmentation.multimodal.paper import SpeechMask, is_last

STAY, NEXT, SKIP, EXIT = range(4)
AT_START, AFTER_WORD, AFTER_NULL = range(3)


class Trellis(NamedTuple):
    emissions: Float[Array, "segments positions concepts captions"]
    null_emissions: Float[Array, "segments captions"]
    entries: Float[Array, "positions concepts #captions"]  # where a word begins
    moves: Float[Array, "4 positions concepts #captions"]
    turns: Float[Array, "3 2"]  # to a word or to null: at the start, after a word, after null
    speech_mask: SpeechMask


def possible_moves(positions: int) -> Bool[Array, "4 positions"]:
    """No move leads past the last position."""
    return jnp.arange(positions) + jnp.array([0, 1, 2, 0])[:, None] < positions


def _later(chains: Array, steps: int) -> Array:
    return jnp.pad(chains, ((steps, 0), (0, 0), (0, 0)))[: len(chains)]


def log_likelihood(
    trellis: Trellis, shares: Float[Array, "concepts captions"]
) -> Float[Array, " captions"]:
    """log p(x | y), where `shares` is the probability that a word is of each concept."""
    moves, turns, entries = trellis.moves, trellis.turns, trellis.entries * shares

    @jax.checkpoint
    def _step(predicted: tuple[Array, Array], inputs: tuple[Array, ...]) -> tuple[tuple, tuple]:
        emission, null_emission, present = inputs
        # Padding would otherwise gather an unbounded backward probability.
        chains = predicted[0] * jnp.where(shares > 0, emission, 0.0)
        null = predicted[1] * null_emission
        total = jax.lax.stop_gradient(jnp.where(present, chains.sum(axis=(0, 1)) + null, 1.0))
        scale = jnp.where(present, 1 / total, 0.0)
        chains, null = chains * scale, null * scale
        ended = (chains * moves[EXIT]).sum(axis=(0, 1))
        to_word, to_null = turns[AFTER_WORD, :, None] * ended + turns[AFTER_NULL, :, None] * null
        inside = sum(_later(chains * moves[move], move) for move in (STAY, NEXT, SKIP))
        return (inside + to_word * entries, to_null), (total, ended + null)

    speech_mask = trellis.speech_mask
    start = turns[AT_START, 0] * entries, jnp.full(speech_mask.shape[1], turns[AT_START, 1])
    inputs = trellis.emissions, trellis.null_emissions, speech_mask
    totals, endings = jax.lax.scan(_step, start, inputs)[1]
    return (jnp.log(totals) + jnp.log(jnp.where(is_last(speech_mask), endings, 1.0))).sum(axis=0)


def posteriors(
    trellis: Trellis, shares: Float[Array, "concepts captions"]
) -> tuple[Float[Array, "segments concepts captions"], Float[Array, "concepts captions"]]:
    """Each concept's probability at each segment, and its expected number of words."""

    def total(emissions: Array, shares: Array) -> Array:
        return log_likelihood(trellis._replace(emissions=emissions), shares).sum()

    by_emission, by_share = jax.grad(total, (0, 1))(trellis.emissions, shares)
    return (trellis.emissions * by_emission).sum(axis=1), shares * by_share
