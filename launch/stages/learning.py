"""Training the agent on every seed."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from launch.flags import Flags, Group
from launch.progress import bar
from launch.run_folder import RunFolder
from launch.stages.stage import Stage
from rl.dqn import DQNConfig
from rl.environment import ENVIRONMENTS, make_environment
from rl.lanes import EpisodeConfig, Record
from rl.sweep import Run, sweep
from rl.task import DIGITS, Task
from vqapc_jax.files import write_text
from vqapc_jax.settings import Config, setting

# What each action is heard as, for a given seed.
ActionSet = Callable[[int], Sequence[str]]


@dataclasses.dataclass(frozen=True)
class LearningFlags(Config):
    task: tuple[str, ...] = setting(DIGITS, "The words to say, in order.")
    seeds: int = setting(
        100, "Agents to train, on seeds from --seed up.", at_least=1, at_most=10**6
    )
    environment: str = setting(
        "standard", "As the thesis's text describes it, or as its code does.", choices=ENVIRONMENTS
    )
    agent: str = setting("thesis", "The learner.", choices=("thesis",))


LEARNING_GROUPS = [Group(LearningFlags), Group(EpisodeConfig), Group(DQNConfig, "dqn_")]


class LearningStage(Stage):
    def __init__(self, flags: Flags) -> None:
        super().__init__()
        self._options, self._episodes = flags.get(LearningFlags), flags.get(EpisodeConfig)
        self._agent = flags.get(DQNConfig)
        self.task = Task(self._options.task)
        self.settings = {"learning": self._options, "episodes": self._episodes, "dqn": self._agent}
        self.outputs = ["episodes.csv"]

    def learn(
        self, run: RunFolder, action_sets: Sequence[ActionSet], first_seed: int
    ) -> list[Record]:
        """One record for each action set, with a row for each seed."""
        seeds = range(first_seed, first_seed + self._options.seeds)
        runs = [
            Run(
                make_environment(self._options.environment, self.task, heard(seed)),
                seed,
                self._agent,
            )
            for heard in action_sets
            for seed in seeds
        ]
        with run.timed("learning"), bar("Learning", len(runs), "run") as progress:
            result = sweep(runs, self._episodes, on_run=lambda *_: progress.update())
        records = [
            Record(*parts)
            for parts in zip(*(np.split(p, len(action_sets)) for p in result), strict=True)
        ]

        lines, run.metrics["learning"] = ["actions,valid,seed,episode,steps,finished\n"], []
        for action_set, record in zip(action_sets, records, strict=True):
            heard = action_set(first_seed)
            actions, valid = len(heard), sum(map(bool, heard))
            lines += [
                f"{actions},{valid},{seeds[row]},{episode},{steps},"
                f"{record.finished[row, episode]:d}\n"
                for (row, episode), steps in np.ndenumerate(record.steps)
            ]
            run.metrics["learning"].append(
                {"actions": actions, "valid": valid} | _statistics(record)
            )
        write_text(run.path / "episodes.csv", "".join(lines))
        return records


def _statistics(record: Record) -> dict[str, Any]:
    """As in the thesis, the mean and deviation are over the episodes' means over seeds."""
    curve = record.steps.mean(axis=0)
    return {
        "mean_steps": float(curve.mean()),
        "deviation": float(curve.std()),
        "first_episode": float(curve[0]),
        "last_episode": float(curve[-1]),
        "unfinished_episodes": int((~record.finished).sum()),
    }


def summary(run: RunFolder) -> str:
    template = (
        "Agent: {actions} actions, {valid} valid; {first_episode:.1f} taken in the first episode, "
        "{last_episode:.1f} in the last, {mean_steps:.1f} on average"
    )
    capped = " (lower bounds: --max_steps ended {unfinished_episodes} episodes)"
    return "\n".join(
        (template + capped * bool(row["unfinished_episodes"])).format(**row)
        for row in run.metrics["learning"]
    )
