"""Vector quantisation by straight-through Gumbel-Softmax."""

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Float

from vqapc_jax.layers import Linear, uniform_parameter


def straight_through(scores: Float[Array, "*batch codes"]) -> Float[Array, "*batch codes"]:
    """The one-hot argmax of `scores`, with the gradient of their softmax."""
    soft = jax.nn.softmax(scores)
    hard = jax.nn.one_hot(scores.argmax(axis=-1), scores.shape[-1], dtype=soft.dtype)
    return hard + (soft - jax.lax.stop_gradient(soft))


class Quantiser(nnx.Module):
    """Scores every code with a linear map, and passes on the vector of the chosen one."""

    def __init__(
        self, inputs: int, codes: int, code_dim: int, temperature: float, *, rngs: nnx.Rngs
    ) -> None:
        self.logits = Linear(inputs, codes, rngs=rngs)
        self.codebook = uniform_parameter(rngs, (codes, code_dim), codes)
        self.temperature = temperature

    def __call__(
        self, hidden: Float[Array, "*batch inputs"], gumbel: Float[Array, "*batch codes"] | None
    ) -> tuple[Float[Array, "*batch code_dim"], Float[Array, "*batch codes"]]:
        """Return the code vectors and the logits. Without `gumbel` noise the best code wins."""
        logits = self.logits(hidden)
        if gumbel is None:
            return jnp.take(self.codebook[...], logits.argmax(axis=-1), axis=0), logits
        choice = straight_through((logits + gumbel) / self.temperature)
        return choice @ self.codebook[...], logits
