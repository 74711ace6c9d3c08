"""A GRU (Cho et al. 2014) with PyTorch's gates, arranged for one product a step of each scan."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from flax import nnx
from jax.typing import DTypeLike
from jaxtyping import Array, Float

from vqapc_jax.core.devices import FULL_PRECISION, scan_unroll
from vqapc_jax.model.layers import uniform_parameter


class GRU(nnx.Module):
    """The reset gate r, the update gate z and the candidate n are stacked in that order:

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
        self,
        inputs: Float[Array, "frames batch inputs"],
        initial: Float[Array, "batch size"],
        precision: DTypeLike = jnp.float32,
    ) -> Float[Array, "frames batch size"]:
        """The factors of each product are rounded to `precision`. Sums and states are float32."""
        weights = _Weights(*(getattr(self, name)[...] for name in _Weights._fields))
        return _recur(precision, *_varying_alike((weights, inputs.astype(jnp.float32), initial)))


class _Weights(NamedTuple):
    input_kernel: Array
    input_bias: Array
    hidden_kernel: Array
    hidden_bias: Array


def _varying_alike(tree: Any) -> Any:
    """Under `shard_map`, a scan's carry and a custom gradient must keep the axes that they vary on.

    The gradient of this cast is the sum over devices that shared weights need.
    """

    def axes(leaf: Array) -> frozenset[Any]:
        return jax.typeof(leaf).manual_axis_type.varying

    every = frozenset().union(*map(axes, jax.tree.leaves(tree)))
    return jax.tree.map(lambda x: jax.lax.pcast(x, tuple(every - axes(x)), to="varying"), tree)


def _product(precision: DTypeLike, subscripts: str, *factors: Array) -> Array:
    rounded = (factor.astype(precision) for factor in factors)
    passes = FULL_PRECISION if jnp.dtype(precision) == jnp.float32 else None
    return jnp.einsum(subscripts, *rounded, precision=passes, preferred_element_type=jnp.float32)


def _sigmoid(x: Array) -> Array:
    # On a CPU this is one kernel without a division, where `jax.nn.sigmoid` is two.
    return 0.5 + 0.5 * jnp.tanh(0.5 * x)


def _mix(previous: Array, update: Array, candidate: Array) -> Array:
    return candidate + update * (previous - candidate)


def _forward(
    precision: DTypeLike, weights: _Weights, inputs: Array, initial: Array
) -> tuple[Array, Any]:
    product = functools.partial(_product, precision)
    kernel, size = weights.hidden_kernel.astype(precision), initial.shape[1]

    def step(hidden: Array, projected: Array) -> tuple[Array, Any]:
        recurrent = product("bh,hg->bg", hidden, kernel) + weights.hidden_bias
        x_gates, x_n = jnp.split(projected + weights.input_bias, [2 * size], -1)
        h_gates, h_n = jnp.split(recurrent, [2 * size], -1)
        reset, update = jnp.split(_sigmoid(x_gates + h_gates), 2, -1)
        candidate = jnp.tanh(x_n + reset * h_n)
        return _mix(hidden, update, candidate), (hidden, reset, update, candidate, h_n)

    projected = product("tbi,gi->tbg", inputs, weights.input_kernel.T)
    _, steps = jax.lax.scan(step, initial, projected, unroll=scan_unroll())
    previous, _, update, candidate, _ = steps
    # Taking these from the scan leaves one tanh in each kernel. A CPU vectorises no more than one.
    return _mix(previous, update, candidate), (weights, inputs, steps)


def _backward(precision: DTypeLike, saved: Any, d_outputs: Array) -> tuple[_Weights, Array, Array]:
    """Autodiff would add a small product to the kernel's gradient at every step.

    Here the scan carries the state's gradient alone, and large products follow it.
    """
    product = functools.partial(_product, precision)
    weights, inputs, steps = saved
    transposed = weights.hidden_kernel.T.astype(precision)

    def step(d_hidden: Array, frame: Any) -> tuple[Array, Any]:
        d_output, (previous, reset, update, candidate, h_n) = frame
        d_hidden = d_hidden + d_output
        d_n = d_hidden * (1 - update) * (1 - candidate * candidate)
        d_z = d_hidden * (previous - candidate) * update * (1 - update)
        d_recurrent = jnp.hstack([d_n * h_n * reset * (1 - reset), d_z, d_n * reset])
        d_hidden = d_hidden * update + product("bg,gh->bh", d_recurrent, transposed)
        return d_hidden, (d_recurrent, d_n)

    d_initial, (d_recurrent, d_n) = jax.lax.scan(
        step, jnp.zeros_like(d_outputs[0]), (d_outputs, steps), reverse=True, unroll=scan_unroll()
    )
    size = d_n.shape[-1]
    d_projected = d_recurrent.at[..., -size:].set(d_n)
    d_hidden_bias = d_recurrent.sum(axis=(0, 1))
    # `einsum` orders summed axes by their letters, so time as "t" would transpose both factors.
    d_weights = _Weights(
        product("abi,abg->ig", inputs, d_projected),
        d_hidden_bias.at[-size:].set(d_n.sum(axis=(0, 1))),
        product("abh,abg->hg", steps[0], d_recurrent),
        d_hidden_bias,
    )
    return d_weights, product("tbg,ig->tbi", d_projected, weights.input_kernel), d_initial


@functools.partial(jax.custom_vjp, nondiff_argnums=(0,))
def _recur(precision: DTypeLike, weights: _Weights, inputs: Array, initial: Array) -> Array:
    return _forward(precision, weights, inputs, initial)[0]


_recur.defvjp(_forward, _backward)
