"""A sweep refuses an environment that breaks the rules, and no other."""

import subprocess
import sys
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
import pytest

from rl import DQNConfig, EpisodeConfig, ExplorerConfig, Transition
from tests.helpers.corridor import Corridor, sweep
from tests.helpers.paths import ROOT
from tests.helpers.processes import free_address
from vqapc_jax.core import InputError

pytestmark = pytest.mark.usefixtures("unchecked_shapes")


@pytest.mark.parametrize("agent", [ExplorerConfig(), DQNConfig()], ids=["explorer", "dqn"])
@pytest.mark.parametrize("stray", [3, -1, 2**31 - 1])
def test_a_state_outside_the_table_is_refused_and_its_run_is_not_reported(agent, stray):
    reported = {}
    with pytest.raises(InputError, match=r"run 1: .* from state 1 .* outside .* states 0 to 2$"):
        lost = Corridor(np.array([1, stray, 0]))
        sweep(Corridor(), lost, agent=agent, on_run=reported.__setitem__)
    assert 1 not in reported


@pytest.mark.parametrize(("state", "reward"), [(0, np.nan), (1, np.inf), (2, -np.inf)])
def test_a_reward_that_is_not_finite_is_refused(state, reward):
    with pytest.raises(InputError, match=f"run 0: .* from state {state} .* reward .* not finite"):
        sweep(Corridor(rewards=np.where(np.arange(3) == state, reward, 1)))


def test_the_state_of_a_step_that_max_steps_cuts_off_counts():
    with pytest.raises(InputError, match="from state 1 led"):
        sweep(Corridor(np.array([1, 3, 0])), config=EpisodeConfig(episodes=1, max_steps=2))


def test_a_terminal_steps_state_and_an_unreachable_state_are_free():
    beyond = Corridor(np.array([1, 2, 3]))
    skipping = Corridor(np.array([2, 99, -1]), np.array([1, np.nan, 1]))
    assert sweep(beyond, skipping).steps.tolist() == [[3, 3], [2, 2]]


def test_a_state_may_be_a_narrow_integer():
    assert sweep(Corridor(np.array([1, 2, 0], np.int8))).steps.tolist() == [[3, 3]]


class Menu(NamedTuple):
    """A padded action would earn 1 / 0, and a price of 2 leads out of the table."""

    prices: Any
    observations = np.ones((1, 1))

    @property
    def actions(self):
        return len(self.prices)

    def step(self, state, action, chance):
        price = self.prices[action]
        return Transition(state + (price == 2), 1 / price, price != 2)


def test_padded_actions_and_idle_lanes_are_no_faults():
    menus = [Menu(np.ones(size)) for size in (5, 1, 2, 3, 4, 1, 2)]
    assert sweep(*menus, agent=DQNConfig(), lanes=3).finished.all()


def test_steps_after_a_runs_last_episode_are_no_faults():
    # The explorer tries each action once, so whichever it does not take first comes second.
    def outcome(prices, episodes):
        try:
            return sweep(Menu(np.array(prices)), config=EpisodeConfig(episodes)).steps.tolist()
        except InputError:
            return "refused"

    menus = [-0.1, 2], [2, -0.1]
    assert [[1]] in [outcome(prices, episodes=1) for prices in menus]
    assert [outcome(prices, episodes=30) for prices in menus] == ["refused"] * 2


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"observations": np.arange(3.0)}, r"shape \(states, features\), not float64\(3,\)"),
        ({"observations": np.ones((3, 2, 2))}, r"not float64\(3, 2, 2\)"),
        ({"observations": np.ones((0, 2))}, r"not float64\(0, 2\)"),
        ({"observations": np.eye(3) * 1j}, "real numbers"),
        ({"observations": np.array([[0], [np.nan], [1]])}, "observation of state 1 is not finite"),
        ({"observations": np.array([[0], [1], [1e39]])}, "observation of state 2 is not finite"),
        ({"actions": 0}, "at least 1, not 0"),
        ({"actions": 2.5}, "an integer of at least 1, not 2.5"),
        ({"following": np.array([1.0, 2, 0])}, r"integer as its state, not float32\(\)"),
        ({"following": np.array([[1], [2], [0]])}, r"integer as its state, not int32\(1,\)"),
        ({"following": np.array([1, 2, 0], np.uint32)}, "signed integer as its state"),
        ({"rewards": np.ones((3, 2))}, r"as its reward, not float32\(2,\)"),
        ({"ends": np.array([0, 0, 1])}, r"boolean as its done, not int32\(\)"),
    ],
)
def test_wrong_shapes_types_and_values_are_refused(fields, message):
    with pytest.raises(InputError, match=message):
        sweep(Corridor(**fields))


def test_a_step_returns_a_transition_which_may_hold_python_numbers():
    class Plain(Menu):
        def step(self, state, action, chance):
            return state, 1, True

    class Constant(Menu):
        def step(self, state, action, chance):
            return Transition(0, 1, True)

    with pytest.raises(InputError, match="must return a Transition"):
        sweep(Plain(jnp.ones(2)))
    assert sweep(Constant(jnp.ones(2))).steps.tolist() == [[1, 1]]


def test_one_hosts_fault_stops_every_host():
    script = """
import sys, jax, numpy as np
jax.config.update("jax_platforms", "cpu")
jax.distributed.initialize(sys.argv[1], 2, int(sys.argv[2]), coordinator_bind_address=sys.argv[1])
from tests.helpers.corridor import Corridor, sweep
from vqapc_jax.core.errors import InputError
try:
    sweep(Corridor(), Corridor(np.array([3, 2, 0])))
except InputError as error:
    print(error)
"""
    command = [sys.executable, "-c", script, free_address()]
    options = {"cwd": ROOT, "stdout": subprocess.PIPE, "text": True}
    hosts = [subprocess.Popen([*command, index], **options) for index in "01"]
    try:
        for host in hosts:
            assert "run 1: the environment's step from state 0" in host.communicate(timeout=200)[0]
    finally:
        for host in hosts:
            host.kill()
