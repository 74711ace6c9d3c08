"""What the training loop needs of an agent, and the replay buffer that agents share."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol, TypeVar, runtime_checkable

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, Int, Key

from rl.agent.replay import ROUNDS, sample_distinct
from rl.agent.rows import rows
from rl.environment import Transition
from rl.q_network import Params

# The settings that fix the shapes of arrays. The others are traced, and may differ within a sweep.
SIZES = ("batch_size", "replay_size")
# The random numbers of one step: two to choose the action, and the rest to choose the batch.
DRAWS = 2 + ROUNDS


class ReplayBatch(NamedTuple):
    states: Int[Array, " batch"]
    actions: Int[Array, " batch"]
    targets: Float[Array, " batch"]  # reward + gamma × the target network's value of what followed


class LearnerState(NamedTuple):
    """Everything in an agent that changes."""

    params: Params
    adam: optax.ScaleByAdamState
    target_values: Float[Array, " states"]  # the target network's best value of each state
    replay_buffer: Float[Array, "capacity 4"]  # state, action, reward, next state or -1 at the end
    steps: Int[Array, ""]
    exploration: Any = None  # whatever directs it

    def add_transition(
        self, state: Int[Array, ""], action: Int[Array, ""], result: Transition
    ) -> "LearnerState":
        row = [state, action, result.reward, jnp.where(result.done, -1, result.state)]
        slot = self.replay_buffer.at[self.steps % len(self.replay_buffer)]
        return self._replace(replay_buffer=slot.set(jnp.array(row, float)), steps=self.steps + 1)

    def sample_indices(self, draws: Float[Array, " rounds"], size: int) -> Int[Array, " size"]:
        """Where a random batch is stored."""
        return sample_distinct(draws, jnp.minimum(self.steps, len(self.replay_buffer)), size)

    def replay_batch(self, indices: Int[Array, " batch"], gamma: Any) -> ReplayBatch:
        batch = rows(self.replay_buffer, indices)
        states, actions, _, following = batch.T.astype(int)
        future = rows(jnp.pad(self.target_values, (1, 0)), following + 1)
        return ReplayBatch(states, actions, batch[:, 2] + gamma * future)


@runtime_checkable
class Agent(Protocol):
    """One run's learner. Its network has `outputs` outputs, of which the last may be padding."""

    def initial_state(self, key: Key[Array, ""], outputs: int) -> LearnerState: ...

    def state_values(self, learner: LearnerState) -> Float[Array, " states"]:
        """The best Q-value of each state."""
        ...

    def step(
        self,
        learner: LearnerState,
        state: Int[Array, ""],
        draws: Float[Array, " draws"],
        take: Callable[[Array], Transition],
    ) -> tuple[LearnerState, Int[Array, ""], Transition]:
        """Choose an action, `take` it, and learn from one batch. `draws` are uniform on [0, 1)."""
        ...


T = TypeVar("T")


def traced(*, static: Sequence[str]) -> Callable[[type[T]], type[T]]:
    """Make a config a pytree, so that one compiled program serves all values not `static`."""

    def register(cls: Any) -> Any:
        dynamic = [field.name for field in dataclasses.fields(cls) if field.name not in static]

        def flatten(config: Any) -> tuple[list[Any], tuple[Any, ...]]:
            values = vars(config)
            return [values[name] for name in dynamic], tuple(values[name] for name in static)

        def unflatten(fixed: tuple[Any, ...], leaves: Any) -> Any:
            # Tracers cannot be checked, and their values were when the config was made.
            config = object.__new__(cls)
            vars(config).update(zip([*static, *dynamic], [*fixed, *leaves], strict=True))
            return config

        jax.tree_util.register_pytree_node(cls, flatten, unflatten)
        return cls

    return register
