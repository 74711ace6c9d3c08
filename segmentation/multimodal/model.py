"""A model's parameters, and the trellis that they give for a batch.

Symbols are the case in which a kernel is certain. So the three settings (concept to phone, concept
to audio, image to audio) differ only in whether a table is indexed or multiplied.
"""

import dataclasses
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Float

from segmentation.multimodal import paper, word
from segmentation.multimodal.batches import Batch
from vqapc_jax.core.devices import FULL_PRECISION

# No class is ever impossible, which keeps every backward probability finite.
_LEAST_POSTERIOR = 1e-8


class PaperTables(NamedTuple):
    phones: Float[Array, "concepts phones 1"]
    switches: Float[Array, "region_counts 2"]  # stay or move, for each number of regions


class WordTables(NamedTuple):
    phones: Float[Array, "concepts phones positions"]
    null: Float[Array, "contexts phones"]
    entries: Float[Array, "concepts positions"]
    moves: Float[Array, "concepts 4 positions"]
    turns: Float[Array, "3 2"]


Tables = PaperTables | WordTables


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class Inputs:
    """What a model takes. A width is a number of features, or None for symbols."""

    speech_width: int | None
    region_width: int | None
    acoustic_scale: float


class Model(NamedTuple):
    tables: Tables
    visual: nnx.Module | None  # absent where regions are symbols
    acoustic: nnx.Module | None
    phone_prior: Float[Array, " phones"]
    inputs: Inputs


class Posteriors(NamedTuple):
    """What the kernels make of a batch. Each is None where its side is symbols."""

    concepts: Float[Array, "regions captions concepts"] | None
    phones: Float[Array, "segments captions phones"] | None


def apply_kernels(model: Model, batch: Batch) -> Posteriors:
    """p(concept | region) and p(phone | segment), for each side that is features."""

    def classify(kernel: nnx.Module | None, features: Array) -> Array | None:
        if kernel is None:
            return None
        logits = kernel(features.reshape(-1, features.shape[-1]))
        return jax.nn.softmax(logits).reshape(*features.shape[:2], -1) + _LEAST_POSTERIOR

    return Posteriors(*map(classify, (model.visual, model.acoustic), (batch.regions, batch.speech)))


def _of_concepts(table: Array, classes: Posteriors, batch: Batch) -> Array:
    """The rows of `table` for the concepts in play, with concept and caption as the last axes."""
    rows = table[batch.regions] if classes.concepts is None else table[:, None]
    return jnp.moveaxis(rows, (0, 1), (-2, -1))


def _likelihood_ratios(model: Model, phones: Array, table: Array, axes: str) -> Array:
    """p(x | state) / p(x), by Eq. 6. Under Eq. 7's uniform prior, one phone for all is best."""
    ratios = jnp.einsum(f"tbv,{axes}", phones / model.phone_prior, table, precision=FULL_PRECISION)
    if model.inputs.acoustic_scale == 1:
        return ratios
    return jnp.exp(model.inputs.acoustic_scale * jnp.log(ratios))


def _emissions(model: Model, classes: Posteriors, batch: Batch) -> Array:
    """p(x | concept, position), by segment, position, concept in play and caption."""
    table = model.tables.phones
    if classes.phones is None:
        concepts = batch.regions if classes.concepts is None else jnp.arange(len(table))[:, None]
        return jnp.moveaxis(table[concepts, batch.speech[:, None]], -1, 1)
    if classes.concepts is None:
        return _likelihood_ratios(model, classes.phones, table[batch.regions], "lbvp->tplb")
    return _likelihood_ratios(model, classes.phones, table, "kvp->tpkb")


def region_concepts(classes: Posteriors, batch: Batch) -> Float[Array, "regions concepts captions"]:
    """The probability of each concept in play. For symbols, those are the caption's own."""
    if classes.concepts is None:
        return jnp.eye(len(batch.region_mask))[:, :, None] * batch.region_mask
    return jnp.moveaxis(classes.concepts, 1, 2) * batch.region_mask[:, None]


def paper_trellis(model: Model, classes: Posteriors, batch: Batch) -> tuple[Any, ...]:
    """The arguments of the functions in `paper`."""
    assert isinstance(model.tables, PaperTables)
    emissions, count = _emissions(model, classes, batch), batch.region_mask.sum(axis=0)
    stay, move = model.tables.switches[count].T
    switches = jnp.stack([stay, move / jnp.maximum(count - 1, 1)])
    if classes.concepts is None:
        # A region has one possible concept, so that axis shrinks to one.
        concepts = jnp.asarray(batch.region_mask[:, None], float)
        return emissions.swapaxes(1, 2), concepts, switches, batch.speech_mask
    return emissions, region_concepts(classes, batch), switches, batch.speech_mask


def context_order(table: Array) -> int:
    """How many phones a context holds. Each has one more value, for the caption's start."""
    contexts, phones = table.shape
    return next(order for order in range(contexts) if (phones + 1) ** order == contexts)


def _null_emissions(model: Model, classes: Posteriors, batch: Batch) -> Array:
    assert isinstance(model.tables, WordTables)
    table = model.tables.null
    if classes.phones is not None:
        return _likelihood_ratios(model, classes.phones, table[0], "v->tb")
    context = jnp.zeros_like(batch.speech)
    for back in range(context_order(table), 0, -1):
        before = jnp.pad(batch.speech + 1, ((back, 0), (0, 0)))[:-back]
        context = context * (table.shape[1] + 1) + before
    return table[context, batch.speech]


def word_trellis(model: Model, classes: Posteriors, batch: Batch) -> word.Trellis:
    """The argument of the functions in `word`."""
    tables = model.tables
    assert isinstance(tables, WordTables)
    emissions, null = _emissions(model, classes, batch), _null_emissions(model, classes, batch)
    entries, moves = (_of_concepts(each, classes, batch) for each in (tables.entries, tables.moves))
    return word.Trellis(emissions, null, entries, moves, tables.turns, batch.speech_mask)


def log_likelihood(model: Model, classes: Posteriors, batch: Batch) -> Float[Array, " captions"]:
    """log p(x | y). Where speech is features, it is relative to p(x)."""
    if isinstance(model.tables, PaperTables):
        return paper.log_likelihood(*paper_trellis(model, classes, batch))
    count = jnp.maximum(batch.region_mask.sum(axis=0), 1)
    shares = region_concepts(classes, batch).sum(axis=0) / count
    return word.log_likelihood(word_trellis(model, classes, batch), shares)
