"""A GRU layer with PyTorch's gates, arranged so that the scan holds one product a step."""

from typing import Any

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Float

from vqapc_jax.devices import scan_unroll
from vqapc_jax.layers import uniform_parameter


class GRU(nnx.Module):
    """Gates are stacked as r, z, n:

    r = σ(x W_ir + b_ir + h W_hr + b_hr), and z likewise
    n = tanh(x W_in + b_in + r (h W_hn + b_hn))
    h' = (1 - z) n + z h
    """

    def __init__(self, inputs: int, size: int, *, rngs: nnx.Rngs) -> None:
        self.input_kernel = uniform_parameter(rngs, (inputs, 3 * size), size)
        self.input_bias = uniform_parameter(rngs, (3 * size,), size)
        self.hidden_kernel = uniform_parameter(rngs, (size, 3 * size), size)
        self.hidden_bias = uniform_parameter(rngs, (3 * size,), size)

    def __call__(
        self, inputs: Float[Array, "frames batch inputs"], initial: Float[Array, "batch size"]
    ) -> Float[Array, "frames batch size"]:
        projected = inputs @ self.input_kernel[...] + self.input_bias[...]
        return _recur(projected, self.hidden_kernel[...], self.hidden_bias[...], initial)


def _gates(projected: Array, recurrent: Array) -> tuple[Array, Array, Array]:
    (x_r, x_z, x_n), (h_r, h_z, h_n) = jnp.split(projected, 3, -1), jnp.split(recurrent, 3, -1)
    reset, update = jax.nn.sigmoid(x_r + h_r), jax.nn.sigmoid(x_z + h_z)
    return reset, update, jnp.tanh(x_n + reset * h_n)


def _forward(
    projected: Array, kernel: Array, bias: Array, initial: Array
) -> tuple[Array, tuple[Array, ...]]:
    def step(hidden: Array, frame: Array) -> tuple[Array, Any]:
        recurrent = hidden @ kernel + bias
        _, update, candidate = _gates(frame, recurrent)
        hidden = candidate + update * (hidden - candidate)
        return hidden, (hidden, recurrent)

    _, (hidden, recurrent) = jax.lax.scan(step, initial, projected, unroll=scan_unroll())
    return hidden, (projected, recurrent, kernel, initial, hidden)


def _backward(saved: tuple[Array, ...], d_outputs: Array) -> tuple[Array, Array, Array, Array]:
    """Autodiff would add a small product to the kernel's gradient at every step.

    Here the scan carries the state's gradient alone, and one large product follows it.
    """
    projected, recurrent, kernel, initial, hidden = saved
    previous = jnp.concatenate([initial[None], hidden[:-1]])
    transposed = kernel.T

    def step(d_hidden: Array, frame: tuple[Array, ...]) -> tuple[Array, Any]:
        d_output, projected, recurrent, previous = frame
        reset, update, candidate = _gates(projected, recurrent)
        d_hidden = d_hidden + d_output
        d_n = d_hidden * (1 - update) * (1 - candidate**2)
        d_z = d_hidden * (previous - candidate) * update * (1 - update)
        d_r = d_n * jnp.split(recurrent, 3, -1)[2] * reset * (1 - reset)
        d_recurrent = jnp.hstack([d_r, d_z, d_n * reset])
        return d_hidden * update + d_recurrent @ transposed, (d_recurrent, d_n)

    d_initial, (d_recurrent, d_n) = jax.lax.scan(
        step,
        jnp.zeros_like(initial),
        (d_outputs, projected, recurrent, previous),
        reverse=True,
        unroll=scan_unroll(),
    )
    d_projected = d_recurrent.at[..., -d_n.shape[-1] :].set(d_n)
    d_kernel = jnp.einsum("tbh,tbg->hg", previous, d_recurrent)
    return d_projected, d_kernel, d_recurrent.sum(axis=(0, 1)), d_initial


@jax.custom_vjp
def _recur(projected: Array, kernel: Array, bias: Array, initial: Array) -> Array:
    return _forward(projected, kernel, bias, initial)[0]


_recur.defvjp(_forward, _backward)
