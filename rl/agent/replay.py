"""The replay buffer's batches: sampling without replacement, at a cost that is constant."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

# Each round moves half of the numbers, so one in 65,536 is never moved.
ROUNDS = 16


def _coin(number: Array, salt: Array) -> Array:
    """A fair coin that the same arguments always toss the same way, by MurmurHash3's constants."""
    mixed = (number.astype(jnp.uint32) ^ salt) * jnp.uint32(0x85EBCA6B)
    return (mixed ^ (mixed >> 13)) * jnp.uint32(0xC2B2AE35) >> 31 == 1


def sample_distinct(
    draws: Float[Array, " rounds"], population: Int[Array, ""], size: int
) -> Int[Array, " size"]:
    """Numbers below `population`, all different unless it is smaller than `size`.

    They are the start of a swap-or-not shuffle (Hoang, Morris and Rogaway 2012): each round pairs
    off the numbers, and a coin says whether a pair is swapped. `draws` are uniform on [0, 1).
    """
    sums = (draws * population).astype(jnp.int32)
    salts = jax.lax.bitcast_convert_type(draws.astype(jnp.float32), jnp.uint32)
    numbers = jnp.arange(size, dtype=jnp.int32) % population
    for total, salt in zip(sums, salts, strict=True):
        partners = total - numbers + population * (numbers > total)
        numbers = jnp.where(_coin(jnp.maximum(numbers, partners), salt), partners, numbers)
    return numbers
