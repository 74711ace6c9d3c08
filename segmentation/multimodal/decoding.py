"""Aligning captions with a trained model."""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Int

from segmentation.multimodal import paper, word
from segmentation.multimodal.batches import Batch, Pair, content_order, make_batches
from segmentation.multimodal.model import (
    Model,
    PaperTables,
    apply_kernels,
    paper_trellis,
    region_concepts,
    word_trellis,
)
from vqapc_jax.core.devices import FULL_PRECISION

NULL = -1

_BALANCING_ROUNDS, _LARGEST_WEIGHT = 6, 100.0


class Alignment(NamedTuple):
    regions: Int[np.ndarray, " segments"]  # an index into the pair's regions, or NULL
    concepts: Int[np.ndarray, " regions"]  # of each region, given the speech too


def _decode_paper(model: Model, batch: Batch) -> tuple[Array, Array]:
    emissions, priors, switches, mask = paper_trellis(model, apply_kernels(model, batch), batch)
    regions, _ = paper.viterbi(emissions, priors, switches, mask)
    # Eq. 17, with the prior that it omits.
    own = (regions[:, None] == jnp.arange(len(priors))[:, None]) & mask[:, None]
    evidence = jnp.where(own[:, :, None], jnp.log(emissions), 0.0).sum(axis=0)
    return regions, (jnp.log(priors) + evidence).argmax(axis=1)


def _decode_words(model: Model, batch: Batch) -> tuple[Array, Array]:
    classes = apply_kernels(model, batch)
    trellis, priors = word_trellis(model, classes, batch), region_concepts(classes, batch)
    count = jnp.maximum(batch.region_mask.sum(axis=0), 1)

    def _round(carry: tuple, _: None) -> tuple[tuple, None]:
        """A caption names each region about once, so regions are weighted towards that."""
        weighted = carry[0][:, None] * priors / count
        shares = weighted.sum(axis=0)
        by_segment, words = word.posteriors(trellis, shares)
        owners = weighted / jnp.maximum(shares, 1e-30)
        named = owners * words
        weights = carry[0] / jnp.maximum(named.sum(axis=1), 1e-6)
        regions = jnp.einsum("tkb,lkb->tlb", by_segment, owners, precision=FULL_PRECISION)
        return (weights.clip(1 / _LARGEST_WEIGHT, _LARGEST_WEIGHT), regions, named), None

    shape = batch.region_mask.shape
    start = jnp.ones(shape), jnp.zeros((len(batch.speech), *shape)), priors
    (_, regions, named), _ = jax.lax.scan(_round, start, length=_BALANCING_ROUNDS)
    # Regions that look alike share a word between them, so null stands against their sum.
    best = jnp.where(regions.sum(axis=1) > 0.5, regions.argmax(axis=1), NULL)
    return best, (named + 1e-3 * priors).argmax(axis=1)


@jax.jit
def _decode(model: Model, batch: Batch) -> tuple[Array, Array]:
    concepts, phones, _ = model.tables.phones.shape
    known = batch._replace(
        speech=batch.speech if model.acoustic else jnp.minimum(batch.speech, phones - 1),
        regions=batch.regions if model.visual else jnp.minimum(batch.regions, concepts - 1),
    )
    if not model.acoustic:
        # The last phone stands for those never met, and must speak for no concept.
        rows = {n: getattr(model.tables, n) for n in ("phones", "null") if hasattr(model.tables, n)}
        even = {name: table.at[:, -1].set(1 / phones) for name, table in rows.items()}
        model = model._replace(tables=model.tables._replace(**even))
    decode = _decode_paper if isinstance(model.tables, PaperTables) else _decode_words
    regions, found = decode(model, known)
    return regions, found if model.visual else jnp.asarray(batch.regions)


def align(model: Model, pairs: Sequence[Pair]) -> list[Alignment]:
    """For each pair, the region of each segment and the concept of each region, or NULL."""
    found = [Alignment(*(np.full(len(side), NULL) for side in pair[:2])) for pair in pairs]
    widths = model.inputs.speech_width, model.inputs.region_width
    for batch, members in zip(*make_batches(pairs, widths), strict=True):
        regions, concepts = jax.device_get(_decode(model, batch))
        for column, index in enumerate(members):
            order, result = content_order(pairs[index].regions), found[index]
            result.regions[:] = np.array([*order, NULL])[regions[: len(result.regions), column]]
            result.concepts[order] = concepts[: len(order), column]
    return found
