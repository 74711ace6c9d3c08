"""A dueling Q-network with directed exploration: it takes the best of Q plus a novelty bonus.

Q(s, a) = V(s) + A(s, a), where V is the mean worth of the actions tried in s. A starts at zero, so
an untried action looks like an ordinary one, and an action that paid stands out after one update.
"""

import dataclasses
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, Int, Key

from rl.agent import SIZES, Batch, Memory
from rl.environment import Transition
from rl.novelty import Counts, initial_counts
from rl.q_network import Params, QNetwork
from rl.rows import add_rows, rows
from vqapc_jax import limits
from vqapc_jax.settings import Config, setting, traced


@traced(static=SIZES)
@dataclasses.dataclass(frozen=True)
class ExplorerConfig(Config):
    """`novelty` and `impatience` are in units of reward, and suit rewards some 10 apart."""

    batch_size: int = setting(
        16,
        "Transitions in each update, the newest among them.",
        at_least=1,
        at_most=limits.AGENT_BATCH,
    )
    replay_size: int = setting(
        10_000, "Transitions kept for replay.", at_least=1, at_most=limits.REPLAY_SIZE
    )
    gamma: float = setting(0.5, "Discount factor.", at_least=0, at_most=1)
    novelty: float = setting(3.0, "Bonus for an untried action.", at_least=0, at_most=10**6)
    impatience: float = setting(
        1.0,
        "Penalty for each try of an action since the observation changed.",
        at_least=0,
        at_most=10**6,
    )
    target_update: int = setting(
        1, "Episodes between copies to the target network.", at_least=1, below=2**31
    )
    learning_rate: float = setting(
        1.0, "Share of a new transition's error that the head removes.", at_least=0, at_most=1
    )
    trunk_learning_rate: float = setting(
        3e-4, "Adam's learning rate for the trunk.", at_least=0, at_most=10**6
    )


class Exploration(NamedTuple):
    inputs: Float[Array, "states inputs"]  # the observations, whitened
    seen: Int[Array, " states"]  # the first state that looks the same, under which tries count
    counts: Counts


def _whiten(observations: Float[Array, "states features"]) -> Float[Array, "states inputs"]:
    """A linear map under which observations overlap as little as they can."""
    padded = jnp.pad(observations, ((0, 0), (0, 1)), constant_values=1.0)
    padded /= jnp.maximum(abs(padded).max(axis=0), 1e-30)
    left, scales, _ = jnp.linalg.svd(padded, full_matrices=False)
    return left * (scales > 1e-4 * scales[0])


class Explorer(NamedTuple):
    """An `Agent`. The head's last row gives V and the others A, which has no bias."""

    config: ExplorerConfig
    network: QNetwork
    observations: Float[Array, "states features"]
    actions: Int[Array, ""]
    clusters: Int[Array, " outputs"]

    def initial_memory(self, key: Key[Array, ""], outputs: int) -> Memory:
        network_key, order_key = jax.random.split(key)
        states = len(self.observations)
        seen = jax.lax.map(
            lambda row: (self.observations == row).all(axis=1).argmax(), self.observations
        )
        inputs = _whiten(self.observations)[seen]
        trunk, head = self.network.initial_params(network_key, inputs, outputs + 1)
        clusters = jnp.where(jnp.arange(outputs) < self.actions, self.clusters, -1)
        return Memory(
            Params(trunk, jnp.zeros_like(head[:, :-1])),
            optax.scale_by_adam().init(trunk),
            jnp.zeros(states),
            jnp.zeros((self.config.replay_size, 4)),
            jnp.zeros((), jnp.int32),
            Exploration(inputs, seen, initial_counts(order_key, states, clusters)),
        )

    def _embed(self, trunk: Array, inputs: Array) -> Array:
        """Of length 1, so that a step of the head has the same effect whatever the trunk."""
        embedded = self.network.embed(trunk, inputs)[:, :-1]
        return embedded * jax.lax.rsqrt(jnp.square(embedded).sum(axis=1, keepdims=True) + 1e-12)

    def _q_values(self, head: Array, embedded: Array) -> Array:
        outputs = jnp.inner(embedded, head)
        real = jnp.arange(len(head) - 1) < self.actions
        return jnp.where(real, outputs[..., :-1] + outputs[..., -1:], -jnp.inf)

    def q_values(self, memory: Memory) -> Float[Array, "states outputs"]:
        trunk, head = memory.params
        return self._q_values(head, self._embed(trunk, memory.exploration.inputs))

    def state_values(self, memory: Memory) -> Float[Array, " states"]:
        return self.q_values(memory).max(axis=1)

    def step(
        self,
        memory: Memory,
        state: Int[Array, ""],
        draws: Float[Array, " draws"],
        take: Callable[[Array], Transition],
    ) -> tuple[Memory, Int[Array, ""], Transition]:
        config, (trunk, head) = self.config, memory.params
        inputs, seen, counts = memory.exploration
        values = self._q_values(head, self._embed(trunk, inputs[state][None])[0])
        action = (values + counts.bonus(seen[state], config.novelty, config.impatience)).argmax()
        result = take(action)

        left = result.done | (seen[result.state] != seen[state])
        counts = counts.after(seen[state], action, self.clusters, left)
        newest = memory.steps % config.replay_size
        memory = memory.store(seen[state], action, result)
        memory = memory._replace(exploration=Exploration(inputs, seen, counts))
        places = memory.places(draws[2:], config.batch_size).at[0].set(newest)
        return self._learn(memory, memory.recall(places, config.gamma)), action, result

    def _learn(self, memory: Memory, batch: Batch) -> Memory:
        """Descend the squared error, in which each distinct observation and action weighs 1."""
        config, (trunk, head) = self.config, memory.params
        inputs, _, counts = memory.exploration
        embedded, to_trunk = jax.vjp(lambda w: self._embed(w, rows(inputs, batch.states)), trunk)
        tries = counts.tries[batch.states, batch.actions]

        def head_step(errors: Array, weights: Array, same_row: Array) -> Array:
            # Transitions that move the same output share one step, or they would overshoot.
            crowding = (same_row * abs(embedded @ embedded.T)) @ weights
            return (errors * weights / jnp.maximum(crowding, 1))[:, None] * embedded

        errors = batch.targets - embedded @ head[-1]
        distinct = (rows(counts.tries, batch.states) > 0).sum(axis=1)
        baseline = head[-1] + config.learning_rate * head_step(
            errors, 1 / (tries * distinct), jnp.ones(())
        ).sum(axis=0)

        weights = baseline + rows(head, batch.actions)
        errors = batch.targets - (embedded * weights).sum(axis=1)
        steps = head_step(errors, 1 / tries, batch.actions[:, None] == batch.actions)
        head = add_rows(head, batch.actions, config.learning_rate * steps).at[-1].set(baseline)

        (gradient,) = to_trunk(-(errors / tries)[:, None] * weights)
        direction, adam = optax.scale_by_adam().update(gradient, memory.adam)
        trunk = trunk - config.trunk_learning_rate * direction
        return memory._replace(params=Params(trunk, head), adam=adam)
