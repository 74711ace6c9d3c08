"""Parameters initialised as PyTorch does, which both published models rely on."""

import jax
from flax import nnx
from jaxtyping import Array

from vqapc_jax.devices import full_matmul


def uniform_parameter(rngs: nnx.Rngs, shape: tuple[int, ...], fan_in: int) -> nnx.Param[Array]:
    """Uniform in ±1/√fan_in."""
    bound = fan_in**-0.5
    return nnx.Param(jax.random.uniform(rngs.params(), shape, minval=-bound, maxval=bound))


class Linear(nnx.Module):
    """An affine map."""

    def __init__(self, inputs: int, outputs: int, *, rngs: nnx.Rngs) -> None:
        self.kernel = uniform_parameter(rngs, (inputs, outputs), inputs)
        self.bias = uniform_parameter(rngs, (outputs,), inputs)

    def __call__(self, inputs: Array) -> Array:
        return full_matmul(inputs, self.kernel[...]) + self.bias[...]
