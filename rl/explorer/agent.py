"""A dueling Q-network (Wang et al. 2016) that takes the best of Q plus a count-based bonus.

Q(s, a) = V(s) + A(s, a), where V is the mean worth of the actions tried in s. A starts at zero, so
an untried action looks like an ordinary one, and an action that paid stands out after one update.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, Int, Key

from rl.agent.interface import SIZES, LearnerState, ReplayBatch, traced
from rl.agent.rows import add_rows, rows
from rl.config import AGENT_BATCH, REPLAY_SIZE
from rl.environment import Transition
from rl.explorer.novelty import Counts, initial_counts
from rl.q_network import Params, QNetwork
from vqapc_jax.core import Config, setting


@traced(static=SIZES)
class ExplorerConfig(Config):
    """The explorer. `novelty` and `impatience` are rewards, and suit rewards some 10 apart."""

    prefix = "explorer_"

    batch_size: int = setting(
        16, "Transitions in each update, the newest among them.", at_least=1, at_most=AGENT_BATCH
    )
    replay_size: int = setting(
        10_000, "Size of the replay buffer.", at_least=1, at_most=REPLAY_SIZE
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

    def initial_state(self, key: Key[Array, ""], outputs: int) -> LearnerState:
        network_key, order_key = jax.random.split(key)
        states = len(self.observations)
        seen = jax.lax.map(
            lambda row: (self.observations == row).all(axis=1).argmax(), self.observations
        )
        inputs = _whiten(self.observations)[seen]
        trunk, head = self.network.initial_params(network_key, inputs, outputs + 1)
        clusters = jnp.where(jnp.arange(outputs) < self.actions, self.clusters, -1)
        return LearnerState(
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

    def q_values(self, learner: LearnerState) -> Float[Array, "states outputs"]:
        trunk, head = learner.params
        return self._q_values(head, self._embed(trunk, learner.exploration.inputs))

    def state_values(self, learner: LearnerState) -> Float[Array, " states"]:
        return self.q_values(learner).max(axis=1)

    def step(
        self,
        learner: LearnerState,
        state: Int[Array, ""],
        draws: Float[Array, " draws"],
        take: Callable[[Array], Transition],
    ) -> tuple[LearnerState, Int[Array, ""], Transition]:
        config, (trunk, head) = self.config, learner.params
        inputs, seen, counts = learner.exploration
        values = self._q_values(head, self._embed(trunk, inputs[state][None])[0])
        action = (values + counts.bonus(seen[state], config.novelty, config.impatience)).argmax()
        result = take(action)

        left = result.done | (seen[result.state] != seen[state])
        counts = counts.after(seen[state], action, self.clusters, left)
        newest = learner.steps % config.replay_size
        learner = learner.add_transition(seen[state], action, result)
        learner = learner._replace(exploration=Exploration(inputs, seen, counts))
        indices = learner.sample_indices(draws[2:], config.batch_size).at[0].set(newest)
        return self._learn(learner, learner.replay_batch(indices, config.gamma)), action, result

    def _learn(self, learner: LearnerState, batch: ReplayBatch) -> LearnerState:
        """Descend the squared error, in which each distinct observation and action weighs 1."""
        config, (trunk, head) = self.config, learner.params
        inputs, _, counts = learner.exploration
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
        direction, adam = optax.scale_by_adam().update(gradient, learner.adam)
        trunk = trunk - config.trunk_learning_rate * direction
        return learner._replace(params=Params(trunk, head), adam=adam)
