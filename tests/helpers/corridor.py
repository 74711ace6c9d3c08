"""A small environment of a user's own."""

from typing import Any, NamedTuple

import numpy as np

from rl import EpisodeConfig, ExplorerConfig, Run, Transition, run_sweep

SHORT = EpisodeConfig(episodes=2, max_steps=20)


class Corridor(NamedTuple):
    """Any action leads to the state's `following`, and state 2 ends the episode."""

    following: Any = np.array([1, 2, 0])
    rewards: Any = np.ones(3)
    observations: Any = np.eye(3)
    actions: Any = 2
    ends: Any = np.array([False, False, True])

    def step(self, state, action, chance):
        return Transition(self.following[state], self.rewards[state], self.ends[state])


def sweep(*environments, agent=ExplorerConfig(), config=SHORT, **options):
    return run_sweep([Run(each, 0, agent) for each in environments], config, **options)
