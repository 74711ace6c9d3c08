"""Training the agent on every seed."""

import dataclasses
import itertools
import types
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from launch.flags import Flags, Group
from launch.run_folder import RunFolder
from launch.stages.agent_flags import AGENT_GROUPS, read_variants
from launch.stages.episodes import Outcome, write_episodes
from launch.stages.finished_runs import resumable_sweep
from launch.stages.stage import Stage
from rl.environment import ENVIRONMENTS, make_environment
from rl.heard import Heard
from rl.lanes import EpisodeConfig, Record
from rl.sweep import Run, check_size
from rl.task import DIGITS, Task
from vqapc_jax import hosts, limits
from vqapc_jax.errors import InputError
from vqapc_jax.settings import Config, setting


class ActionSet(NamedTuple):
    heard: Callable[[int], Sequence[str]]  # what each action is heard as, for a given seed
    clusters: Sequence[str] | None = None
    labels: Mapping[str, str] = types.MappingProxyType({})  # further columns of episodes.csv


@dataclasses.dataclass(frozen=True)
class TaskFlags(Config):
    task: tuple[str, ...] = setting(DIGITS, "The words to say, in order.")
    use_clusters: bool = setting(True, "Tell the explorer which real segments share a cluster.")


@dataclasses.dataclass(frozen=True)
class LearningFlags(Config):
    seeds: int = setting(
        100, "Agents to train, on seeds from --seed up.", at_least=1, at_most=limits.SWEEP_RUNS
    )
    environment: str = setting(
        "standard", "As the thesis's text describes it, or as its code does.", choices=ENVIRONMENTS
    )
    mishearing: float = setting(
        0.0, "Share of actions heard as another word or as none.", at_least=0, below=1
    )
    agent: str = setting("explorer", "The learner.", choices=tuple(AGENT_GROUPS))


RUN_GROUPS = [Group(EpisodeConfig), *AGENT_GROUPS.values()]
LEARNING_GROUPS = [Group(TaskFlags), Group(LearningFlags), *RUN_GROUPS]


class LearningStage(Stage):
    def __init__(
        self,
        flags: Flags,
        *,
        lists: bool = False,
        task: TaskFlags | None = None,
        defaults: LearningFlags = LearningFlags(),
    ) -> None:
        """`lists` allows several values of a hyperparameter. `task` stands in for its flags."""
        super().__init__()
        self._task_flags = task or flags.get(TaskFlags)
        self.task = Task(self._task_flags.task)
        self.options, self.episodes = flags.over(defaults), flags.get(EpisodeConfig)
        self._variants = read_variants(flags, self.options.agent)
        if not lists and (swept := list(self._variants[0].swept)):
            raise InputError(f"--{swept[0]} takes one value here; only sweep takes a list")
        self.settings = {
            "task": self._task_flags,
            "learning": self.options,
            "episodes": self.episodes,
            "agent": flags.get(AGENT_GROUPS[self.options.agent].config),
        }
        self.outputs = ["episodes.csv", "runs.jsonl"]
        self.check_size(1, 0)

    def check_size(self, action_sets: int, actions: int) -> None:
        """Refuse a sweep over so many action sets, of which the largest has `actions`."""
        runs = action_sets * len(self._variants) * self.options.seeds
        check_size(runs, self.episodes.episodes, actions, len(self.task.words) ** 2)

    def real_actions(self, rows: Sequence[Heard]) -> ActionSet:
        heard = [self.task.match(row.word) for row in rows]
        clusters = [row.segment.label for row in rows] if self._task_flags.use_clusters else None
        return ActionSet(lambda seed: heard, clusters)

    def learn(
        self, run: RunFolder, action_sets: Sequence[ActionSet], first_seed: int
    ) -> list[Outcome]:
        """One outcome for each action set and each combination of hyperparameters."""
        self.check_size(len(action_sets), max(len(each.heard(first_seed)) for each in action_sets))
        options, settings = self.options, list(itertools.product(action_sets, self._variants))
        seeds = range(first_seed, first_seed + options.seeds)
        runs = [
            Run(
                make_environment(options.environment, self.task, heard(seed), options.mishearing),
                seed,
                variant.config,
                clusters,
            )
            for (heard, clusters, _), variant in settings
            for seed in seeds
        ]
        with run.timed("learning"):
            result = resumable_sweep(run.path / "runs.jsonl", runs, self.episodes)

        outcomes = []
        parts = (np.split(part, len(settings)) for part in result)
        for (action_set, variant), *record in zip(settings, *parts, strict=True):
            heard, labels = action_set.heard(first_seed), {**action_set.labels, **variant.swept}
            outcomes.append(Outcome(len(heard), sum(map(bool, heard)), labels, Record(*record)))
        if hosts.is_first():
            write_episodes(run.path / "episodes.csv", outcomes, seeds)
        run.metrics["learning"] = [outcome.metrics() for outcome in outcomes]
        return outcomes


def summary(run: RunFolder) -> str:
    template = (
        "Agent: {actions} actions, {valid} valid{swept}; {first_episode:.1f} taken in the first "
        "episode, {last_episode:.1f} in the last, {mean_steps:.1f} on average"
    )
    capped = " (lower bounds: --max_steps ended {unfinished_episodes} episodes)"
    return "\n".join(
        (template + capped * row["lower_bounds"]).format(
            **row, swept="".join(f", {name} {value}" for name, value in row["labels"].items())
        )
        for row in run.metrics["learning"]
    )
