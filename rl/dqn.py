"""DQN (Mnih et al. 2015; thesis section 5.2.2): epsilon-greedy, replay buffer, target network.

States are few, so the trunk runs once for each state instead of once for each row of a batch, and
the target network is kept as its value of each state. The gradient is the same.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, Int, Key

from rl.agent.interface import SIZES, LearnerState, traced
from rl.agent.rows import add_rows, rows
from rl.config import AGENT_BATCH, REPLAY_SIZE
from rl.environment import Transition
from rl.q_network import Params, QNetwork
from vqapc_jax.core import Config, InputError, setting
from vqapc_jax.core.devices import FULL_PRECISION


@traced(static=SIZES)
class DQNConfig(Config):
    """The thesis's agent. The defaults are those of its Table 6 and its code."""

    prefix = "dqn_"

    batch_size: int = setting(128, "Transitions in each update.", at_least=1, at_most=AGENT_BATCH)
    replay_size: int = setting(
        10_000, "Size of the replay buffer.", at_least=1, at_most=REPLAY_SIZE
    )
    gamma: float = setting(0.5, "Discount factor.", at_least=0, at_most=1)
    eps_start: float = setting(0.9, "First chance of a random action.", at_least=0, at_most=1)
    eps_end: float = setting(0.05, "Final chance of a random action.", at_least=0, at_most=1)
    eps_decay: float = setting(
        200.0, "Time constant of that chance, in actions.", above=0, at_most=10**12
    )
    target_update: int = setting(
        10, "Episodes between copies to the target network.", at_least=1, below=2**31
    )
    learning_rate: float = setting(0.01, "Adam's learning rate.", at_least=0, at_most=10**6)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.replay_size < self.batch_size:
            raise InputError(f"replay_size must be at least the batch size, {self.batch_size}")


class DQN(NamedTuple):
    """An `Agent`. Outputs from `actions` on are padding, and are never used."""

    config: DQNConfig
    network: QNetwork
    observations: Float[Array, "states features"]
    actions: Int[Array, ""]

    def initial_state(self, key: Key[Array, ""], outputs: int) -> LearnerState:
        params = self.network.initial_params(key, self.observations, outputs)
        return LearnerState(
            params,
            optax.scale_by_adam().init(params),
            self._state_values(params),
            jnp.zeros((self.config.replay_size, 4)),
            jnp.zeros((), jnp.int32),
        )

    def _q_values(self, head: Array, embedded: Array) -> Array:
        values = jnp.inner(embedded, head, precision=FULL_PRECISION)
        return jnp.where(jnp.arange(len(head)) < self.actions, values, -jnp.inf)

    def _state_values(self, params: Params) -> Array:
        embedded = self.network.embed(params.trunk, self.observations)
        return self._q_values(params.head, embedded).max(axis=1)

    def state_values(self, learner: LearnerState) -> Float[Array, " states"]:
        return self._state_values(learner.params)

    def step(
        self,
        learner: LearnerState,
        state: Int[Array, ""],
        draws: Float[Array, " draws"],
        take: Callable[[Array], Transition],
    ) -> tuple[LearnerState, Int[Array, ""], Transition]:
        config, params = self.config, learner.params
        embedded, to_trunk = jax.vjp(
            lambda w: self.network.embed(w, self.observations), params.trunk
        )

        decay = jnp.exp(-learner.steps / config.eps_decay)
        explore = draws[0] < config.eps_end + (config.eps_start - config.eps_end) * decay
        greedy = self._q_values(params.head, embedded[state]).argmax()
        action = jnp.where(explore, (draws[1] * self.actions).astype(greedy.dtype), greedy)
        result = take(action)

        learner = learner.add_transition(state, action, result)
        indices = learner.sample_indices(draws[2:], config.batch_size)
        states, actions, targets = learner.replay_batch(indices, config.gamma)

        # Until a batch is stored the gradient is zero and Adam's clock stands, so nothing moves.
        ready = learner.steps >= config.batch_size

        def loss(features: Array, weights: Array) -> Array:
            return optax.huber_loss((features * weights).sum(axis=1), targets).mean() * ready

        d_features, d_weights = jax.grad(loss, (0, 1))(
            rows(embedded, states), rows(params.head, actions)
        )
        d_embedded = add_rows(jnp.zeros_like(embedded), states, d_features)
        d_head = add_rows(jnp.zeros_like(params.head), actions, d_weights)
        gradient = jax.tree.map(lambda g: g.clip(-1, 1), Params(to_trunk(d_embedded)[0], d_head))
        direction, adam = optax.scale_by_adam().update(gradient, learner.adam)
        params = jax.tree.map(lambda p, d: p - config.learning_rate * d, params, direction)
        adam = adam._replace(count=adam.count * ready)
        return learner._replace(params=params, adam=adam), action, result
