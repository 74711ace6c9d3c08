"""A Q-network: a Flax trunk that embeds an observation, and one linear output for each action."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from flax import nnx
from jax.flatten_util import ravel_pytree
from jaxtyping import Array, Float, Key

from vqapc_jax.core.devices import FULL_PRECISION
from vqapc_jax.model.layers import linear


class ThesisTrunk(nnx.Module):
    """Three ReLU layers of 32."""

    def __init__(self, features: int, *, rngs: nnx.Rngs) -> None:
        self.layers = nnx.List([linear(size, 32, rngs=rngs) for size in (features, 32, 32)])

    def __call__(self, x: Float[Array, "states features"]) -> Float[Array, "states width"]:
        for layer in self.layers:
            x = jax.nn.relu(layer(x))
        return x


class WideTrunk(nnx.Module):
    """One tanh layer, wider than its input and orthogonal at first, so inputs stay distinct."""

    def __init__(self, features: int, *, rngs: nnx.Rngs) -> None:
        self.layer = nnx.Linear(
            features,
            max(32, features + 16),
            kernel_init=nnx.initializers.orthogonal(),
            precision=FULL_PRECISION,
            rngs=rngs,
        )

    def __call__(self, x: Float[Array, "states features"]) -> Float[Array, "states width"]:
        return jnp.tanh(self.layer(x))


class Params(NamedTuple):
    """Two arrays make few kernels, and at this size starting a kernel is most of its cost."""

    trunk: Float[Array, " weights"]
    head: Float[Array, "actions width"]


class QNetwork(NamedTuple):
    """`trunk(features, rngs=...)` builds the module."""

    trunk: Callable[..., Any]

    def _flatten(self, features: int, rngs: nnx.Rngs) -> tuple[Array, Callable[[Array], Any]]:
        graph, params, *rest = nnx.split(self.trunk(features, rngs=rngs), nnx.Param, ...)
        flat, unravel = ravel_pytree(params)
        return flat, lambda weights: nnx.merge(graph, unravel(weights), *rest)

    def initial_params(
        self, key: Key[Array, ""], observations: Float[Array, "states features"], actions: int
    ) -> Params:
        """An action's first weights do not depend on how many actions follow it."""
        trunk_key, head_key = jax.random.split(key)
        trunk, _ = self._flatten(observations.shape[1], nnx.Rngs(trunk_key))
        width = jax.eval_shape(self.embed, trunk, observations).shape[1]
        bound = (width - 1) ** -0.5
        return Params(trunk, jax.random.uniform(head_key, (actions, width), float, -bound, bound))

    def embed(
        self, trunk: Float[Array, " weights"], observations: Float[Array, "states features"]
    ) -> Float[Array, "states width_plus_bias"]:
        """The trunk's output and a final 1. Q-values are its products with rows of the head."""
        _, rebuild = self._flatten(observations.shape[1], nnx.Rngs(0))
        return jnp.pad(rebuild(trunk)(observations), ((0, 0), (0, 1)), constant_values=1.0)
