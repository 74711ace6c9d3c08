"""The semi-Markov Viterbi DP that covers a sequence with the cheapest words."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int


@jax.jit
def best_cuts(costs: Float[Array | np.ndarray, "atoms longest"]) -> Int[Array, " atoms"]:
    """The cheapest split: at each word's last atom its number of atoms, elsewhere 0.

    `costs[i, n - 1]` is the cost of the word of n atoms that ends with atom i. It may be infinite
    for n > 1. Atoms are what lies between two candidate cuts, such as syllables.

    >>> best_cuts(jnp.array([[1.0, jnp.inf], [3.0, 2.0], [1.0, 9.0]])).tolist()
    [0, 2, 1]
    """

    def _forward(before: Array, cost: Array) -> tuple[Array, Array]:
        totals = before + cost
        # Totals are kept relative to the latest, so float32 stays accurate on long inputs.
        return jnp.append(0.0, before[:-1] - totals.min()), totals.argmin() + 1

    def _back(remaining: Array, size: Array) -> tuple[Array, Array]:
        return jnp.where(remaining, remaining, size) - 1, jnp.where(remaining, 0, size)

    start = jnp.full(costs.shape[1], jnp.inf).at[0].set(0.0)
    _, sizes = jax.lax.scan(_forward, start, jnp.asarray(costs))
    return jax.lax.scan(_back, jnp.zeros_like(sizes[0]), sizes, reverse=True)[1]
