"""The objective: APC's L1 prediction error, and a diversity loss on the codebook's entropy."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from vqapc_jax.core.devices import sum_over_devices
from vqapc_jax.model.quantiser import best_code
from vqapc_jax.model.vqapc import Outputs


class LossTerms(NamedTuple):
    l1: Float[Array, ""]
    diversity: Float[Array, ""]  # 0 when all codes are equally likely, 1 when one takes all
    code_counts: Int[Array, " codes"]  # frames on which each code of the last quantiser won
    frames: Int[Array, ""]  # without padding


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
    # Frames come first, as inside the model, so that nothing large is transposed.
    mask = jnp.arange(features.shape[1])[:, None] + n_future < lengths

    def summed(values: Array) -> Array:
        return jnp.where(mask[..., None], values, 0.0).reshape(mask.size, -1).sum(axis=0)

    error = abs(outputs.predicted - jnp.roll(features, -n_future, axis=1)).swapaxes(0, 1)
    logits = [each.swapaxes(0, 1) for each in outputs.logits]
    sums = (
        summed(error).mean(),
        jnp.stack([summed(jax.nn.softmax(each)) for each in logits]),
        jnp.zeros(logits[-1].shape[-1]).at[best_code(logits[-1])].add(mask.astype(float)),
        lengths.sum().astype(float),
    )
    errors, shares, counts, frames = sum_over_devices(sums, axis_name) if axis_name else sums
    predicted = jnp.maximum(counts.sum(), 1)
    usage = shares / predicted
    entropy = -(usage * jnp.log(usage + 1e-9)).sum(axis=1) / jnp.log(usage.shape[1])
    return LossTerms(errors / predicted, 1 - entropy.mean(), counts.astype(int), frames.astype(int))
