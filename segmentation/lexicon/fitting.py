"""The training loop of the lexicon's two small networks."""

from collections.abc import Callable
from typing import Any

import jax
import optax
from flax import nnx
from jaxtyping import Array, Key


def fit(
    network: Any,
    loss: Callable[[Any, Key[Array, ""]], Array],
    optimizer: optax.GradientTransformation,
    steps: int,
    key: Key[Array, ""],
) -> Any:
    """The network after `steps` updates. `loss` draws its own batch from a key."""
    graph, params = nnx.split(network)

    def step(carry: tuple[Any, Any], key: Array) -> tuple[tuple[Any, Any], None]:
        params, state = carry
        gradient = jax.grad(lambda params: loss(nnx.merge(graph, params), key))(params)
        updates, state = optimizer.update(gradient, state, params)
        return (optax.apply_updates(params, updates), state), None

    (params, _), _ = jax.lax.scan(
        step, (params, optimizer.init(params)), jax.random.split(key, steps)
    )
    return nnx.merge(graph, params)
