"""The paper's recursion over (region, concept): its Eq. 9, with the destination's emission.

A concept is kept while the alignment stays in a region and drawn anew on entering one, so the
recursion is exact for alignments that enter no region twice. The backward pass is the gradient of
the forward one: a probability times the log-likelihood's derivative by it is its expected count.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

Emissions = Float[Array, "segments #regions concepts captions"]
ConceptPriors = Float[Array, "regions concepts captions"]  # p(z | y), and zero for padding
Switches = Float[Array, "2 captions"]  # of staying, and of moving to each one other region
SpeechMask = Bool[Array | np.ndarray, "segments captions"]


def is_last(speech_mask: SpeechMask) -> Bool[Array, "segments captions"]:
    return ~jnp.roll(speech_mask, -1, axis=0).at[-1].set(False) & speech_mask


def _start(concepts: ConceptPriors) -> ConceptPriors:
    return concepts / jnp.maximum((concepts.sum(axis=1) > 0).sum(axis=0), 1)


def log_likelihood(
    emissions: Emissions, concepts: ConceptPriors, switches: Switches, speech_mask: SpeechMask
) -> Float[Array, " captions"]:
    """log p(x | y). Each step is rescaled to sum to one, so no length underflows."""
    stay, move = switches
    others = 1 - jnp.eye(len(concepts))[:, :, None]
    # Padding would otherwise gather an unbounded backward probability.
    region_mask = concepts.sum(axis=1, keepdims=True) > 0

    @jax.checkpoint
    def _step(predicted: Array, inputs: tuple[Array, Array]) -> tuple[Array, Array]:
        emission, present = inputs
        alpha = predicted * jnp.where(region_mask, emission, 0.0)
        masses = alpha.sum(axis=1)
        total = jnp.where(present, masses.sum(axis=0), 1.0)
        scale = jax.lax.stop_gradient(jnp.where(present, 1 / total, 0.0))
        arriving = (others * masses).sum(axis=1) * move * scale
        return alpha * (stay * scale) + arriving[:, None] * concepts, total

    totals = jax.lax.scan(_step, _start(concepts), (emissions, speech_mask))[1]
    # The scales are constants, so only the last total carries a gradient.
    last = is_last(speech_mask)
    return jnp.log(jnp.where(last, totals, jax.lax.stop_gradient(totals))).sum(axis=0)


def posteriors(
    emissions: Emissions, concepts: ConceptPriors, switches: Switches, speech_mask: SpeechMask
) -> Float[Array, "segments regions concepts captions"]:
    """Forward-backward: the probability of each region and concept at each segment."""
    full = jnp.broadcast_to(emissions, (len(emissions), *concepts.shape))
    return full * jax.grad(lambda e: log_likelihood(e, concepts, switches, speech_mask).sum())(full)


def viterbi(
    emissions: Emissions, concepts: ConceptPriors, switches: Switches, speech_mask: SpeechMask
) -> tuple[Int[Array, "segments captions"], Int[Array, "segments captions"]]:
    """The region and the concept of each segment on the likeliest path."""
    stay, move = jnp.log(switches)
    priors, columns = jnp.log(concepts), jnp.arange(speech_mask.shape[1])
    barred = jnp.log(1 - jnp.eye(len(concepts)))[:, :, None]

    def _forward(predicted: Array, emission: Array) -> tuple[Array, tuple[Array, ...]]:
        scores = predicted + jnp.log(emission)
        scores -= jnp.nan_to_num(scores.max(axis=(0, 1)))
        best = scores.max(axis=1)
        stayed, moved = scores + stay, (barred + best).max(axis=1)[:, None] + move + priors
        pointers = stayed >= moved, (barred + best).argmax(axis=1), scores.argmax(axis=1)
        return jnp.maximum(stayed, moved), (*pointers, best.argmax(axis=0))

    def _back(after: tuple[Array, ...], inputs: tuple) -> tuple[tuple, tuple]:
        (region, concept, goes_on), (stayed, source, favourite, winner, present) = after, inputs
        kept = goes_on & stayed[region, concept, columns]
        region = jnp.where(kept, region, jnp.where(goes_on, source[region, columns], winner))
        concept = jnp.where(kept, concept, favourite[region, columns])
        return (region, concept, present), (region, concept)

    pointers = jax.lax.scan(_forward, jnp.log(_start(concepts)), emissions)[1]
    end = columns * 0, columns * 0, jnp.zeros_like(speech_mask[0])
    return jax.lax.scan(_back, end, (*pointers, speech_mask), reverse=True)[1]
