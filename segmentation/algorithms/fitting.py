"""The training loop of the small networks, as one scan."""

from collections.abc import Callable
from typing import Any

import jax
import optax
from flax import nnx
from jaxtyping import Array


def fit(
    network: Any,
    loss: Callable[[Any, Array], Array],
    optimizer: optax.GradientTransformation,
    batches: Array,
) -> Any:
    """The network after an update for each of `batches`, such as keys or rows of indices."""

    def step(carry: tuple[Any, Any], batch: Array) -> tuple[tuple[Any, Any], None]:
        params, state = carry
        gradient = jax.grad(lambda params: loss(replace_params(network, params), batch))(params)
        updates, state = optimizer.update(gradient, state, params)
        return (optax.apply_updates(params, updates), state), None

    params = nnx.state(network, nnx.Param)
    (params, _), _ = jax.lax.scan(step, (params, optimizer.init(params)), batches)
    return replace_params(network, params)


def replace_params(network: nnx.Module, params: Any) -> Any:
    """A copy with other parameters. The rest of its state is never trained."""
    graph, rest = nnx.graphdef(network), nnx.state(network, nnx.Not(nnx.Param))
    return nnx.merge(graph, params, rest, copy=True)
