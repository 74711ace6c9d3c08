"""Vector quantisation by straight-through Gumbel-Softmax (Jang, Gu and Poole 2017)."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Float, Int

from vqapc_jax.core.devices import full_matmul
from vqapc_jax.model.layers import linear, uniform_parameter


def best_code(scores: Float[Array, "*batch codes"]) -> Int[Array, "*batch"]:
    """`argmax`, as two plain reductions, which a CPU vectorises."""
    codes = scores.shape[-1]
    is_best = scores == scores.max(axis=-1, keepdims=True)
    index = jnp.arange(codes, dtype=jnp.float32)
    return jnp.where(is_best, index, codes - 1.0).min(axis=-1).astype(jnp.int32)


def straight_through(scores: Float[Array, "*batch codes"]) -> Float[Array, "*batch codes"]:
    """The one-hot argmax of `scores`, with the gradient of their softmax."""
    soft = jax.nn.softmax(scores)
    hard = jax.nn.one_hot(best_code(scores), scores.shape[-1], dtype=soft.dtype)
    return hard + (soft - jax.lax.stop_gradient(soft))


class Quantiser(nnx.Module):
    """Scores every code with a linear map, and passes on the vector of the chosen one."""

    def __init__(
        self, inputs: int, codes: int, code_dim: int, temperature: float, *, rngs: nnx.Rngs
    ) -> None:
        self.logits = linear(inputs, codes, rngs=rngs)
        self.codebook = uniform_parameter(rngs, (codes, code_dim), codes)
        self.temperature = temperature

    def __call__(
        self,
        hidden: Float[Array, "*batch inputs"],
        gumbel: Float[Array, "*batch codes"] | None,
        then: Callable[[Array], Array] = lambda vectors: vectors,
    ) -> tuple[Float[Array, "*batch outputs"], Float[Array, "*batch codes"]]:
        """Return the code vectors and the logits. Without `gumbel` noise the best code wins.

        `then` is an affine map of the vectors. It is applied once a code, not once a frame.
        """
        logits, vectors = self.logits(hidden), then(self.codebook[...])
        if gumbel is None:
            return jnp.take(vectors, best_code(logits), axis=0), logits
        chosen = straight_through((logits + gumbel) / self.temperature)
        return full_matmul(chosen, vectors), logits
