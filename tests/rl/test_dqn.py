from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import nnx

from rl.agent.interface import DRAWS
from rl.agent.replay import ROUNDS, sample_distinct
from rl.config import EpisodeConfig
from rl.dqn import DQN, DQNConfig
from rl.environment import Transition, make_environment
from rl.q_network import QNetwork, ThesisTrunk
from rl.sweep import Run, sweep
from rl.task import Task

SHORT = Task(("a", "b", "c"))


def play(environment, config, draws):
    """Yield the memory before and after each step, and what happened in it."""
    agent = DQN(
        config,
        QNetwork(ThesisTrunk),
        jnp.asarray(environment.observations),
        jnp.asarray(environment.actions),
    )
    step = jax.jit(lambda m, s, d: agent.step(m, s, d, lambda a: environment.step(s, a, d[0])))
    memory, state = agent.initial_state(jax.random.key(0), environment.actions), jnp.asarray(0)
    for row in draws:
        after, action, result = step(memory, state, row)
        yield agent, memory, after, (int(state), int(action), *(part.item() for part in result))
        memory, state = after, result.state * ~result.done


def test_actions_and_updates_equal_a_plain_pytorch_dqn():
    torch = pytest.importorskip("torch")
    from benchmarks.baselines.dqn import TorchDQN

    environment = make_environment("standard", SHORT, ["a", "", "b", "c", "a"])
    config = DQNConfig(batch_size=8, replay_size=20, eps_decay=30.0)
    draws = np.random.default_rng(0).random((60, DRAWS), np.float32)
    theirs, endings = TorchDQN(environment, config), 0

    def weights(params):
        layers = jax.tree.leaves(nnx.state(ThesisTrunk(3, rngs=nnx.Rngs(0))))
        flat = np.split(np.array(params.trunk), np.cumsum([layer.size for layer in layers])[:-1])
        arrays = [part.reshape(layer.shape).T for part, layer in zip(flat, layers, strict=True)]
        arrays += [np.array(params.head[:, -1]), np.array(params.head[:, :-1])]
        names = [f"{layer}.{part}" for layer in range(0, 8, 2) for part in ("bias", "weight")]
        return dict(zip(names, map(torch.tensor, arrays), strict=True))

    for count, (_, before, after, seen) in enumerate(play(environment, config, draws)):
        if not count:
            for network in (theirs.policy, theirs.target):
                network.load_state_dict(weights(before.params))
        state, action, *result = seen
        assert theirs.act(state, draws[count]) == action
        assert list(theirs.take(state, action)) == result
        if theirs.steps >= 8:
            theirs.learn(np.array(after.sample_indices(jnp.asarray(draws[count, 2:]), 8)))
        expected, endings = dict(theirs.policy.state_dict()), endings + result[-1]
        torch.testing.assert_close(weights(after.params), expected, atol=2e-4, rtol=0)
    assert endings


@pytest.mark.parametrize("stored", [9, 50])
def test_batches_hold_no_transition_twice_and_every_pair_equally_often(stored):
    draws = jax.random.uniform(jax.random.key(0), (50_000, ROUNDS))
    batches = jax.jit(jax.vmap(lambda row: sample_distinct(row, jnp.asarray(stored), 8)))(draws)
    held = np.eye(stored, dtype=np.float32)[batches].sum(axis=1)
    assert held.max() == 1
    expected = np.where(np.eye(stored), 8 / stored, 8 * 7 / (stored * (stored - 1)))
    np.testing.assert_allclose(held.T @ held / len(held), expected, rtol=0.15)  # 5 deviations


class Bandit(NamedTuple):
    """One state, in which every action ends the episode. Its Q-values are its rewards."""

    observations = np.ones((1, 1), np.float32)
    actions = 3

    def step(self, state, action, chance):
        return Transition(state, jnp.array([-2.0, 3.0, 0.5])[action], jnp.asarray(True))


def test_q_values_of_a_probe_environment_are_learnt():
    config = DQNConfig(batch_size=16, eps_end=0.9)
    *_, (agent, _, memory, _) = play(
        Bandit(), config, np.random.default_rng(0).random((400, DRAWS), np.float32)
    )
    values = agent.network.embed(memory.params.trunk, agent.observations) @ memory.params.head.T
    np.testing.assert_allclose(values, [[-2, 3, 0.5]], atol=0.05)


def runs(actions, seeds, **agent):
    environment = make_environment("standard", SHORT, SHORT.simulate(actions, 6, seed=0))
    return [Run(environment, seed, DQNConfig(batch_size=16, **agent)) for seed in seeds]


def test_seeds_differ_repeat_and_learn():
    first, again = (sweep(runs(12, range(6)), EpisodeConfig(30)) for _ in range(2))
    np.testing.assert_array_equal(first.steps, again.steps)
    assert len(np.unique(first.steps, axis=0)) == 6
    assert first.finished.all() and first.steps[:, -5:].mean() < 0.6 * first.steps[:, :5].mean()
    heard = SHORT.simulate(12, 6, seed=0)
    assert {tuple(heard[action] for action in row) for row in first.spoken} == {SHORT.words}


def test_a_runs_random_numbers_depend_on_its_seed_alone():
    # With learning off, rounding cannot grow into different actions.
    config, wanted = EpisodeConfig(5), runs(12, [7], learning_rate=0.0)
    others = runs(40, range(4)) + runs(7, range(3), gamma=0.9)
    together = sweep(others[:5] + wanted + others[5:], config, lanes=3)
    np.testing.assert_array_equal(together.steps[5], sweep(wanted, config).steps[0])
    assert together.spoken[-2:].max() < 7


def test_long_runs_repeat_exactly():
    # On a GPU, sums in a varying order would make every one of these differ.
    environment = make_environment("standard", Task(), Task().simulate(500, 200, seed=0))
    first, again = (sweep([Run(environment, s, DQNConfig()) for s in range(4)]) for _ in range(2))
    np.testing.assert_array_equal(first.steps, again.steps)


def test_the_step_cap_ends_an_episode_and_says_so():
    record = sweep(runs(40, range(4)), EpisodeConfig(5, max_steps=30))
    assert (record.steps[~record.finished] == 30).all() and record.steps.max() == 30
    assert record.finished.any() and not record.finished.all()


@pytest.mark.parametrize(("actions", "valid", "published"), [(200, 200, 38.78), (500, 200, 68.80)])
def test_the_thesiss_means_are_reproduced(actions, valid, published):
    environment = make_environment("thesis", Task(), Task().simulate(actions, valid, seed=0))
    record = sweep([Run(environment, seed, DQNConfig()) for seed in range(40)])
    assert record.steps.mean() == pytest.approx(published, rel=0.2)
