"""The training objective: masked L1 prediction error, and a push to use the whole codebook."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from vqapc_jax.model import Outputs


class LossTerms(NamedTuple):
    l1: Float[Array, ""]
    diversity: Float[Array, ""]  # 0 when all codes are equally likely, 1 when one takes all
    code_counts: Float[Array, " codes"]  # frames on which each code of the last quantiser won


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

    mask = (jnp.arange(features.shape[1]) + n_future < lengths[:, None])[..., None]
    frames = jnp.maximum(total(mask.sum()), 1)

    def summed(values: Array) -> Array:
        return total(jnp.where(mask, values, 0.0).sum(axis=(0, 1)))

    def unevenness(logits: Array) -> Array:
        usage = summed(jax.nn.softmax(logits)) / frames
        return 1 + (usage * jnp.log(usage + 1e-9)).sum() / jnp.log(len(usage))

    error = abs(outputs.predicted - jnp.roll(features, -n_future, axis=1))
    logits = outputs.logits[-1]
    return LossTerms(
        l1=summed(error).mean() / frames,
        diversity=jnp.stack([unevenness(each) for each in outputs.logits]).mean(),
        code_counts=summed(logits == logits.max(axis=-1, keepdims=True)),
    )
