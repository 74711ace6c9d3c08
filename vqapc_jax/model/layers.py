"""Parameters initialised as PyTorch does, which both published models rely on."""

import jax
from flax import nnx
from jaxtyping import Array

from vqapc_jax.core.devices import FULL_PRECISION


def _uniform(fan_in: int) -> nnx.Initializer:
    bound = fan_in**-0.5
    return lambda key, shape, dtype=None: jax.random.uniform(key, shape, dtype, -bound, bound)


def uniform_parameter(rngs: nnx.Rngs, shape: tuple[int, ...], fan_in: int) -> nnx.Param[Array]:
    """Uniform in ±1/√fan_in."""
    return nnx.Param(_uniform(fan_in)(rngs.params(), shape))


def linear(inputs: int, outputs: int, *, rngs: nnx.Rngs) -> nnx.Linear:
    """An affine map, whose kernel and bias are such parameters."""
    init = _uniform(inputs)
    return nnx.Linear(
        inputs, outputs, kernel_init=init, bias_init=init, precision=FULL_PRECISION, rngs=rngs
    )
