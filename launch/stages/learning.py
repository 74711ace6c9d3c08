"""Training the agent on every seed."""

import dataclasses
import functools
import itertools
import math
from collections.abc import Sequence
from typing import Any

from launch.harness.flags import Flags
from launch.harness.progress import share_bar
from launch.harness.run_folder import Plan, RunFolder
from launch.options import TaskFlags
from rl.agent.interface import SIZES
from rl.config import SWEEP_RUNS, EpisodeConfig, SweepConfig
from rl.dqn import DQNConfig
from rl.explorer import ExplorerConfig
from rl.lanes import AgentConfig
from rl.listeners.heard import Heard
from rl.sweep.grid import ActionSet, Outcome, Variant, sweep_grid, write_episodes
from rl.sweep.resume import resumable_sweep
from rl.sweep.scheduler import check_size
from rl.task import Task
from vqapc_jax.core import Config, InputError, hosts
from vqapc_jax.core.limits import check_limit


def _with_lists(config: type[AgentConfig]) -> type[Config]:
    kinds: dict[str, Any] = {}
    members: dict[str, Any] = {"prefix": config.prefix, "__doc__": config.__doc__}
    for field in dataclasses.fields(config):
        kind, default, metadata = field.type, field.default, dict(field.metadata)
        if field.name not in SIZES:
            kind, default = tuple[kind, ...], (default,)  # type: ignore[valid-type]
            metadata["help"] += " For sweep, may be a list."
        kinds[field.name] = kind
        members[field.name] = dataclasses.field(default=default, metadata=metadata)
    return type(config.__name__, (Config,), members | {"__annotations__": kinds})


_CONFIGS: dict[str, type[AgentConfig]] = {"explorer": ExplorerConfig, "thesis": DQNConfig}
AGENT_FLAGS = {name: _with_lists(config) for name, config in _CONFIGS.items()}


def read_variants(flags: Flags, agent: str) -> list[Variant]:
    """One for each combination of the listed values."""
    for other in AGENT_FLAGS.keys() - {agent}:
        flags.refuse([AGENT_FLAGS[other]], f"without --agent={other}")
    group = AGENT_FLAGS[agent]
    lists = {
        name: tuple(dict.fromkeys(value)) if isinstance(value, tuple) else (value,)
        for name, value in vars(flags.get(group)).items()
    }
    check_limit(math.prod(map(len, lists.values())), SWEEP_RUNS, "combinations of settings")
    variants = []
    for values in itertools.product(*lists.values()):
        chosen = dict(zip(lists, values, strict=True))
        swept = {group.prefix + name: chosen[name] for name in lists if len(lists[name]) > 1}
        try:
            variants.append(Variant(_CONFIGS[agent](**chosen), swept))
        except InputError as error:
            raise InputError(f"--{group.prefix}{error}") from None
    return variants


LEARNING = [SweepConfig, EpisodeConfig, *AGENT_FLAGS.values()]


class LearningStage:
    def __init__(
        self,
        flags: Flags,
        plan: Plan,
        *,
        lists: bool = False,
        task: TaskFlags | None = None,
        defaults: SweepConfig = SweepConfig(),
    ) -> None:
        """`lists` allows several values of a hyperparameter. `task` stands in for its flags."""

        self._task_flags = task or flags.get(TaskFlags)
        self.task = Task(self._task_flags.task)
        self.options, self.episodes = flags.over(defaults), flags.get(EpisodeConfig)
        self._variants = read_variants(flags, self.options.agent)
        if not lists and (swept := list(self._variants[0].swept)):
            raise InputError(f"--{swept[0]} takes one value here; only sweep takes a list")
        plan.settings |= {
            "task": self._task_flags,
            "learning": self.options,
            "episodes": self.episodes,
            "agent": flags.get(AGENT_FLAGS[self.options.agent]),
        }
        plan.outputs += ["episodes.csv", "runs.jsonl"]
        plan.progress.append(r"runs\.jsonl")
        self.check_size(1, 0)

    def check_size(self, action_sets: int, actions: int) -> None:
        """Refuse a sweep over so many action sets, of which the largest has `actions`."""
        runs = action_sets * len(self._variants) * self.options.seeds
        check_size(runs, self.episodes.episodes, actions, len(self.task.words) ** 2)

    def real_actions(self, rows: Sequence[Heard]) -> ActionSet:
        heard = [self.task.match(row.word) for row in rows]
        clusters = [row.segment.label for row in rows] if self._task_flags.use_clusters else None
        return ActionSet(lambda seed: heard, clusters)

    def learn(self, run: RunFolder, action_sets: Sequence[ActionSet]) -> list[Outcome]:
        """One outcome for each action set and each combination of hyperparameters."""
        self.check_size(len(action_sets), max(len(each.heard(run.seed)) for each in action_sets))
        seeds = range(run.seed, run.seed + self.options.seeds)
        with run.timed("learning"), share_bar("Learning") as advance:
            sweep = functools.partial(
                resumable_sweep, run.path / "runs.jsonl", config=self.episodes, on_progress=advance
            )
            outcomes = sweep_grid(
                self.task, action_sets, self._variants, self.options, seeds, sweep
            )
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
