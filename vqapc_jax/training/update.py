"""The compiled program of training: gradient steps, written once against an axis of devices."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array

from vqapc_jax.config import TrainingConfig
from vqapc_jax.core import devices
from vqapc_jax.model import ModelConfig, with_params
from vqapc_jax.model.loss import LossTerms, loss_terms


class Measured(NamedTuple):
    l1: Any
    code_counts: Any
    frames: Any
    finite: Any


def optimizer(config: TrainingConfig) -> optax.GradientTransformation:
    """The config's Optax optimiser, after clipping by global norm."""
    rule = getattr(optax, config.optimizer)(config.learning_rate)
    return optax.chain(optax.clip_by_global_norm(config.clip_norm), rule)


def parallel_updates(model: ModelConfig, config: TrainingConfig) -> Callable[..., Any]:
    """A function of `(replica, history)`, a stack of batches and how many of them to use.

    A replica is `(params, optimiser state)`. The history, unless it is None, has room for one for
    each batch, and is given the replica from before that batch's update. Each argument has a
    leading axis of devices. The function gives the new pair, and each step `Measured`.
    """
    return _parallel_updates(model, dataclasses.replace(config, steps=None, epochs=1))


@functools.lru_cache(maxsize=8)
def _parallel_updates(model: ModelConfig, config: TrainingConfig) -> Callable[..., Any]:
    def updates(held: Any, batches: Any, count: Array) -> tuple[Any, Measured]:
        def step(index: Array, carry: tuple[Any, Measured]) -> tuple[Any, Measured]:
            (replica, history), measured = carry
            batch = jax.tree.map(lambda stack: stack[index], batches)
            updated, latest = _update(model, config, replica, batch)
            history = None if history is None else _put(history, index, replica)
            return (updated, history), _put(measured, index, latest)

        zeros = jnp.zeros(len(batches.lengths))
        counts = jnp.zeros((len(zeros), model.codebook_size), int)
        blank = Measured(zeros, counts, zeros.astype(int), zeros.astype(bool))
        return jax.lax.fori_loop(0, count, step, (held, blank))

    return devices.parallel(updates, donate_first=True)


def _put(stacks: Any, index: Array, values: Any) -> Any:
    put = functools.partial(jax.lax.dynamic_update_index_in_dim, index=index, axis=0)
    return jax.tree.map(put, stacks, values)


def _update(
    model: ModelConfig, config: TrainingConfig, replica: tuple[Any, Any], batch: Any
) -> tuple[Any, Measured]:
    params, optimizer_state = replica

    def objective(params: dict[Any, Any]) -> tuple[Array, LossTerms]:
        keys = jax.random.wrap_key_data(batch.seeds, impl="threefry2x32")
        outputs = with_params(model, params)(batch.features, keys=keys, precision=config.precision)
        terms = loss_terms(outputs, batch.features, batch.lengths, config.n_future, devices.AXIS)
        return terms.l1 + config.diversity_weight * terms.diversity, terms

    gradient, terms = jax.grad(objective, has_aux=True)(params)
    # Each device differentiates the whole loss, so its share comes multiplied by their number.
    count = jax.lax.axis_size(devices.AXIS)
    gradient = jax.tree.map(lambda leaf: leaf / count, devices.sum_over_devices(gradient))
    updates, optimizer_state = optimizer(config).update(gradient, optimizer_state, params)
    # A finite loss with an infinite gradient would leave weights that are not worth saving.
    finite = jnp.isfinite(terms.l1 + optax.tree.norm(gradient))
    measured = Measured(terms.l1, terms.code_counts, terms.frames, finite)
    return (optax.apply_updates(params, updates), optimizer_state), measured
