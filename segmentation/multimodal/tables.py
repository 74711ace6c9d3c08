"""The tables before training, and the M-step: tables from expected counts."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Int

from segmentation.multimodal import word
from segmentation.multimodal.batches import MOST_REGIONS
from segmentation.multimodal.model import PaperTables, Tables, WordTables, context_order

_CONTEXT_PHONES, _LARGEST_CONTEXT_TABLE = 2, 2**22
# Counts added before normalising.
_LEAST_COUNT, _PHONE_COUNT, _MOVE_COUNT, _CONTEXT_COUNT = 1e-3, 1.0, 3.0, 10.0
# Null ignores its context this often, so that a concept says its own word better than null does.
_FORGETTING = 0.2
# Null keeps its first share of the speech this long, or words would take in what is around them.
_TURNS_FROM_ITERATION = 10
# A null that is seldom used has learnt the worst-said words. This discount starves it.
_NULL_DISCOUNT, _RAREST_TURN = 0.05, 1e-4
_FIRST_TURNS = (0.7, 0.3), (0.7, 0.3), (0.3, 0.7)


def _normalise(counts: Array, axis: int = -1) -> Array:
    return counts / counts.sum(axis=axis, keepdims=True)


def paper_tables(concepts: int, phones: int) -> PaperTables:
    """Uniform, as in the paper."""
    stay = 1 / np.maximum(np.arange(MOST_REGIONS + 1, dtype=np.float32), 1)
    uniform = np.full((concepts, phones, 1), 1 / phones, np.float32)
    return PaperTables(jnp.asarray(uniform), jnp.asarray(np.stack([stay, 1 - stay], axis=1)))


def _usual_moves(positions: int) -> Array:
    odds = jnp.array([0.1, 0.65, 0.05, 0.2])[:, None]
    return _normalise(odds * word.possible_moves(positions), axis=0)


def _usual_entries(positions: int) -> Array:
    return _normalise(0.1 ** jnp.arange(positions) + 1e-4)


def word_tables(concepts: int, phones: int, positions: int, in_context: bool) -> WordTables:
    """Every concept alike. `in_context` lets null's phones depend on those before."""
    order = _CONTEXT_PHONES if in_context else 0
    while order and (phones + 1) ** order * phones > _LARGEST_CONTEXT_TABLE:
        order -= 1
    return WordTables(
        phones=jnp.full((concepts, phones, positions), 1 / phones, jnp.float32),
        null=jnp.full(((phones + 1) ** order, phones), 1 / phones, jnp.float32),
        entries=jnp.tile(_usual_entries(positions), (concepts, 1)),
        moves=jnp.tile(_usual_moves(positions), (concepts, 1, 1)),
        turns=jnp.array(_FIRST_TURNS),
    )


def _backed_off(counts: Array, order: int) -> Array:
    """Each context leans on the one that lacks its earliest phone."""
    phones = counts.shape[1]
    if not order:
        return _normalise(counts.sum(axis=0, keepdims=True) + 1 / phones)
    grouped = counts.reshape(phones + 1, -1, phones)
    shorter = _backed_off(grouped.sum(axis=0), order - 1)
    return _normalise(grouped + _CONTEXT_COUNT * shorter).reshape(counts.shape)


def reestimate(counts: Tables, iteration: Int[Array, ""], context_from: Array | int) -> Tables:
    """Before iteration `context_from`, null's phones do not depend on those before."""
    if isinstance(counts, PaperTables):
        # A number of regions that was never met switches as the others do.
        usual = _normalise(counts.switches[2:].sum(axis=0) + _LEAST_COUNT)
        switches = _normalise(counts.switches + _LEAST_COUNT * usual)
        return PaperTables(_normalise(counts.phones + _LEAST_COUNT, axis=1), switches)
    positions = counts.phones.shape[2]
    overall = _normalise(counts.phones.sum(axis=(0, 2)) + counts.null.sum(axis=0) + 1)
    forgetting = jnp.where(iteration < context_from, 1.0, _FORGETTING)
    alone, in_context = (_backed_off(counts.null, n) for n in (0, context_order(counts.null)))
    turns = _normalise(counts.turns + _LEAST_COUNT)
    turns = _normalise(jnp.maximum(turns - jnp.array([0, _NULL_DISCOUNT]), _RAREST_TURN))
    return WordTables(
        phones=_normalise(counts.phones + _PHONE_COUNT * overall[:, None], axis=1),
        null=forgetting * alone + (1 - forgetting) * in_context,
        entries=_normalise(counts.entries + _MOVE_COUNT * _usual_entries(positions)),
        moves=_normalise(counts.moves + _MOVE_COUNT * _usual_moves(positions), axis=1),
        turns=jnp.where(iteration < _TURNS_FROM_ITERATION, jnp.array(_FIRST_TURNS), turns),
    )
