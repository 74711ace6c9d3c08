from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from rl.agent.interface import DRAWS
from rl.environment import Transition, make_environment
from rl.explorer import ExplorerConfig
from rl.explorer.agent import Explorer
from rl.q_network import QNetwork, WideTrunk
from rl.sweep import Run, sweep
from rl.task import Task

DIGITS = Task()


def learn(valid, seeds=20, name="standard", mishearing=0.0, clusters=None, **agent):
    """Steps among 500 actions. `clusters` makes labels from what the actions are heard as."""
    runs = []
    for seed in range(seeds):
        heard = DIGITS.simulate(500, valid, seed)
        labels = clusters and clusters(np.array(heard), np.random.default_rng(seed))
        environment = make_environment(name, DIGITS, heard, mishearing)
        runs.append(Run(environment, seed, ExplorerConfig(**agent), labels))
    record = sweep(runs)
    assert record.finished.all()
    return record.steps


def search(valid):
    """The expected draws without replacement until each of ten words is found."""
    return 10 * 501 / (valid / 10 + 1)


@pytest.mark.parametrize("valid", [50, 500])
def test_it_is_near_the_floor_and_every_seed_converges(valid):
    steps = learn(valid)
    assert steps.mean() < 1.25 * (search(valid) + 490) / 50
    assert (np.median(steps[:, -10:], axis=1) == 10).all()
    assert len(np.unique(steps[:, 0])) > 10


def test_only_the_network_remembers_what_paid():
    steps = learn(500, seeds=5, learning_rate=0.0)
    assert steps[:, -10:].mean() > 0.8 * search(500)


def test_it_converges_when_misheard():
    # Even the right action must be said 1 / 0.9 times.
    late = learn(50, mishearing=0.1)[:, -10:]
    assert 10.8 < late.mean() < 11.5 and late.mean(axis=1).max() < 13


def test_it_learns_the_thesiss_environment_whose_first_states_look_alike():
    assert learn(200, name="thesis")[:, -10:].mean() < 30


def test_imperfect_clusters_halve_the_first_episode():
    def a_tenth_wrong(heard, random):
        return np.where(random.random(500) < 0.1, random.permutation(heard), heard)

    assert learn(500, clusters=a_tenth_wrong)[:, 0].mean() < search(500) / 2


@pytest.mark.parametrize(
    "clusters",
    [
        lambda heard, random: random.integers(0, 20, 500),
        lambda heard, random: np.zeros(500),
        lambda heard, random: np.where(heard == "", np.arange(500), -1),
    ],
    ids=["random", "one", "all words in one"],
)
def test_wrong_clusters_never_stop_it(clusters):
    steps = learn(50, seeds=5, clusters=clusters)
    assert steps.max() <= 10 * 500 and np.median(steps[:, -10:], axis=1).max() == 10


def test_a_hundred_words_with_repeats_are_said_in_order():
    task = Task(tuple(np.random.default_rng(0).choice(list("abcdefgh"), 100)))
    heard = task.simulate(100, 40, seed=0)
    record = sweep([Run(make_environment("standard", task, heard), seed) for seed in range(3)])
    assert record.steps[:, -10:].mean() < 101
    assert {tuple(heard[action] for action in row) for row in record.spoken} == {task.words}


class Detour(NamedTuple):
    """Action 0 earns 1 and ends. Action 1 earns nothing, but leads to a choice of 4 or -2."""

    observations = np.array([[1.0, 1.0], [1.0, 2.0]], np.float32)

    def step(self, state, action):
        reward = jnp.array([[1.0, 0.0], [4.0, -2.0]])[state, action]
        return Transition(jnp.asarray(1), reward, (state == 1) | (action == 0))


def test_q_values_solve_the_bellman_equation():
    world = Detour()
    agent = Explorer(
        ExplorerConfig(novelty=1000.0),
        QNetwork(WideTrunk),
        jnp.asarray(world.observations),
        jnp.asarray(2),
        jnp.full(2, -1),
    )

    def step(carry, draws):
        memory, state = carry
        memory, _, result = agent.step(memory, state, draws, lambda a: world.step(state, a))
        memory = memory._replace(target_values=agent.state_values(memory))
        return (memory, result.state * ~result.done), None

    start = agent.initial_state(jax.random.key(0), 2), jnp.asarray(0)
    (memory, _), _ = jax.lax.scan(step, start, jax.random.uniform(jax.random.key(1), (300, DRAWS)))
    np.testing.assert_allclose(agent.q_values(memory), [[1, 0.5 * 4], [4, -2]], atol=0.1)
