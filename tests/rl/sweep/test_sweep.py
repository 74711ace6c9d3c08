from types import SimpleNamespace

import numpy as np
import pytest

from rl.environment import make_environment
from rl.explorer import ExplorerConfig
from rl.sweep import Run, sweep
from rl.task import Task
from vqapc_jax.core import InputError

DIGITS = Task()


def test_clusters_of_the_wrong_length_are_refused():
    environment = make_environment("standard", DIGITS, DIGITS.words)
    with pytest.raises(InputError, match="each of the 10 actions"):
        sweep([Run(environment, 0, clusters=[0, 1])])


def test_an_environment_that_is_no_pytree_is_refused():
    with pytest.raises(InputError, match="NamedTuple"):
        sweep([Run(SimpleNamespace(actions=2), 0)])


def test_a_run_is_the_same_whatever_it_is_swept_with():
    def run(actions, seed, **agent):
        environment = make_environment("standard", DIGITS, DIGITS.simulate(actions, actions, seed))
        return Run(environment, seed, ExplorerConfig(**agent), np.arange(actions) % 7)

    wanted = run(500, 3, learning_rate=0.0)
    together = sweep([run(600, 0), wanted, run(20, 1, gamma=0.9), run(50, 2)], lanes=2)
    np.testing.assert_array_equal(together.steps[1], sweep([wanted]).steps[0])
    assert together.spoken[2].max() < 20
    # With learning on, it is the same beside any runs of no more actions.
    alone, beside = sweep([run(600, 0)], lanes=1), sweep([run(50, 2), run(600, 0)], lanes=1)
    np.testing.assert_array_equal(alone.steps[0], beside.steps[1])
