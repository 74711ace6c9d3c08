"""The training objective: masked L1 prediction error, and a push to use the whole codebook."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from vqapc_jax.model import Outputs
from vqapc_jax.quantiser import best_code


class LossTerms(NamedTuple):
    l1: Float[Array, ""]
    diversity: Float[Array, ""]  # 0 when all codes are equally likely, 1 when one takes all
    code_counts: Int[Array, " codes"]  # frames on which each code of the last quantiser won


def loss_terms(
    outputs: Outputs,
    features: Float[Array, "batch frames bins"],
    lengths: Int[Array, " batch"],
    n_future: int,
    axis_name: str | None = None,
) -> LossTerms:
    """Average over the frames whose target, `n_future` ahead, is not padding.

    With `axis_name` the averages run over all devices, so they equal those of the whole batch.
    """

    def total(value: Array) -> Array:
        return value if axis_name is None else jax.lax.psum(value, axis_name)

    # Frames come first, as inside the model, so that nothing large is transposed.
    mask = jnp.arange(features.shape[1])[:, None] + n_future < lengths
    frames = jnp.maximum(total(mask.sum()), 1)

    def mean(values: Array) -> Array:
        values = jnp.where(mask[..., None], values, 0.0)
        return total(values.reshape(mask.size, -1).sum(axis=0)) / frames

    def unevenness(logits: Array) -> Array:
        usage = mean(jax.nn.softmax(logits.swapaxes(0, 1)))
        return 1 + (usage * jnp.log(usage + 1e-9)).sum() / jnp.log(len(usage))

    error = abs(outputs.predicted - jnp.roll(features, -n_future, axis=1))
    logits = outputs.logits[-1].swapaxes(0, 1)
    counts = jnp.zeros(logits.shape[-1], int).at[best_code(logits)].add(mask.astype(int))
    return LossTerms(
        l1=mean(error.swapaxes(0, 1)).mean(),
        diversity=jnp.stack([unevenness(each) for each in outputs.logits]).mean(),
        code_counts=total(counts),
    )
