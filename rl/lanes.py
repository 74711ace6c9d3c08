"""The jitted program: runs side by side in lanes, each going through all its episodes."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Int

from rl.agent.interface import DRAWS, Agent, LearnerState
from rl.config import EpisodeConfig
from rl.dqn import DQN, DQNConfig
from rl.environment import Environment
from rl.environment.interface import fault_code
from rl.explorer import ExplorerConfig
from rl.explorer.agent import Explorer
from rl.q_network import QNetwork, ThesisTrunk, WideTrunk

# Random numbers are drawn for this many steps at once. Runs start on a block's edge, so their
# numbers depend on nothing but seed and step.
_BLOCK_STEPS = 32

AgentConfig = ExplorerConfig | DQNConfig


class Job(NamedTuple):
    """What differs between runs. All of it is traced."""

    environment: Environment
    actions: Any
    agent: AgentConfig
    seed: Any
    clusters: Any


class Record(NamedTuple):
    """JAX arrays inside the program, and NumPy arrays as a sweep returns them."""

    steps: Int[Any, "*runs episodes"]
    finished: Bool[Any, "*runs episodes"]  # false where `max_steps` ended the episode
    spoken: Int[Any, "*runs states"]  # the last action that led out of each state, or -1


class Lane(NamedTuple):
    job: Job
    learner: LearnerState
    record: Record
    state: Int[Array, ""]
    # A finished run has `episodes` plus its `fault_code`. Another field would slow every step.
    episode: Int[Array, ""]
    episode_steps: Int[Array, ""]


def select(chosen: Bool[Array, " lanes"], new: Lane, old: Lane) -> Lane:
    """`new` in the chosen lanes, and `old` in the others."""
    return jax.vmap(lambda c, n, o: jax.tree.map(lambda a, b: jnp.where(c, a, b), n, o))(
        chosen, new, old
    )


class Program(NamedTuple):
    """What runs must share in order to be compiled once. Methods take a leading axis of lanes."""

    config: EpisodeConfig
    network: QNetwork | None  # None gives each agent its own
    outputs: int

    def _agent(self, job: Job) -> Agent:
        world = jnp.asarray(job.environment.observations), job.actions
        if isinstance(job.agent, DQNConfig):
            return DQN(job.agent, self.network or QNetwork(ThesisTrunk), *world)
        return Explorer(job.agent, self.network or QNetwork(WideTrunk), *world, job.clusters)

    def _start(self, job: Job) -> Lane:
        key = jax.random.fold_in(jax.random.key(job.seed), 0)
        zero, episodes = jnp.zeros((), jnp.int32), self.config.episodes
        spoken = jnp.full(len(job.environment.observations), -1, jnp.int32)
        record = Record(jnp.zeros(episodes, jnp.int32), jnp.zeros(episodes, bool), spoken)
        return Lane(
            job, self._agent(job).initial_state(key, self.outputs), record, zero, zero, zero
        )

    def _draws(self, lane: Lane) -> Array:
        key = jax.random.fold_in(jax.random.key(lane.job.seed), lane.learner.steps + 1)
        return jax.random.uniform(key, (_BLOCK_STEPS, 1 + DRAWS))

    def _step(self, lane: Lane, draws: Array) -> tuple[Lane, Array]:
        """Also says whether the target network is due. A finished run goes on, unrecorded."""
        job, record, state, episode = lane.job, lane.record, lane.state, lane.episode
        learner, action, result = self._agent(job).step(
            lane.learner,
            state,
            draws[1:],
            lambda action: job.environment.step(state, action, draws[0]),
        )
        steps = lane.episode_steps + 1
        over = result.done | (steps >= self.config.max_steps)
        running = episode < self.config.episodes
        moved = (result.done | (result.state != state)) & running
        record = Record(
            record.steps.at[episode].set(steps, mode="drop"),
            record.finished.at[episode].set(result.done, mode="drop"),
            jnp.where(moved & (jnp.arange(len(record.spoken)) == state), action, record.spoken),
        )
        due = over & running & (episode % job.agent.target_update == 0)
        fault = fault_code(state, result, len(record.spoken))
        following = jnp.where(fault > 0, self.config.episodes + fault, episode + over)
        episode = jnp.where(running, following, episode)
        state = (result.state * ~over).astype(state.dtype)
        return Lane(job, learner, record, state, episode, steps * ~over), due

    def _step_all(self, lanes: Lane, draws: Array) -> tuple[Lane, None]:
        lanes, due = jax.vmap(self._step)(lanes, draws)
        targets = lanes.learner.target_values

        def copied() -> Array:
            values = jax.vmap(lambda lane: self._agent(lane.job).state_values(lane.learner))
            return jnp.where(due[:, None], values(lanes), targets)

        # Inside `vmap` both branches would run at every step.
        learner = lanes.learner._replace(
            target_values=jax.lax.cond(due.any(), copied, lambda: targets)
        )
        return lanes._replace(learner=learner), None

    def start(self, jobs: Job) -> Lane:
        return jax.vmap(self._start)(jobs)

    def advance(
        self, lanes: Lane, jobs: Job, fresh: Bool[Array, " lanes"], blocks: Int[Array, ""]
    ) -> Lane:
        """Start `jobs` in the `fresh` lanes, then go on until a run finishes or `blocks` pass."""
        lanes = select(fresh, self.start(jobs), lanes)
        running = lanes.episode < self.config.episodes

        def go_on(carry: tuple[Lane, Array]) -> Array:
            lanes, block = carry
            return (block < blocks) & ~(running & (lanes.episode >= self.config.episodes)).any()

        def run_block(carry: tuple[Lane, Array]) -> tuple[Lane, Array]:
            lanes, block = carry
            draws = jax.vmap(self._draws, out_axes=1)(lanes)
            return jax.lax.scan(self._step_all, lanes, draws)[0], block + 1

        return jax.lax.while_loop(go_on, run_block, (lanes, jnp.zeros((), jnp.int32)))[0]
