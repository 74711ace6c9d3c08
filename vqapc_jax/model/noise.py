"""Noise for dropout and Gumbel-Softmax that is computed where it is used, and never stored."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Key


def uniform_noise(
    keys: Key[Array, " batch"], stream: int, frames: int, width: int
) -> Float[Array, "frames batch width"]:
    """Uniform strictly between 0 and 1.

    Threefry seeds each frame, and MurmurHash3's finaliser spreads the seed over its values.
    Threefry for every value takes a tenth of a training step on a CPU.
    """
    seeds = jax.vmap(
        lambda key: jax.random.bits(jax.random.fold_in(key, stream), (frames,), jnp.uint32),
        out_axes=1,
    )(keys)
    bits = seeds[..., None] + jnp.arange(width, dtype=jnp.uint32) * np.uint32(0x9E3779B9)
    for shift, multiplier in ((16, 0x85EBCA6B), (13, 0xC2B2AE35)):
        bits = (bits ^ (bits >> shift)) * np.uint32(multiplier)
    return ((bits >> 9).astype(jnp.float32) + 0.5) * 2.0**-23
