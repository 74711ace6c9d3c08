"""A sweep over action sets, hyperparameters and seeds, and its `episodes.csv`."""

import csv
import functools
import io
import itertools
import types
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rl.config import SweepConfig
from rl.environment.speaking import make_environment
from rl.lanes import AgentConfig, Record
from rl.sweep.scheduler import Run
from rl.sweep.statistics import sweep_statistics
from rl.task import Task
from vqapc_jax.core.files import write_text


class ActionSet(NamedTuple):
    heard: Callable[[int], Sequence[str]]  # what each action is heard as, for a given seed
    clusters: Sequence[str] | None = None
    labels: Mapping[str, str] = types.MappingProxyType({})  # further columns of episodes.csv


class Variant(NamedTuple):
    config: AgentConfig
    swept: dict[str, Any]  # its value of each setting that was given several


class Outcome(NamedTuple):
    """The runs of one setting, with a row of `record` for each seed."""

    actions: int
    valid: int
    labels: dict[str, Any]  # what else tells it from the sweep's other settings
    record: Record

    def metrics(self) -> dict[str, Any]:
        setting = {"actions": self.actions, "valid": self.valid, "labels": self.labels}
        return setting | sweep_statistics(self.record)


def sweep_grid(
    task: Task,
    action_sets: Sequence[ActionSet],
    variants: Sequence[Variant],
    config: SweepConfig,
    seeds: Sequence[int],
    sweep: Callable[[Sequence[Run]], Record],
) -> list[Outcome]:
    """One outcome for each action set and variant, in `config`'s environment, made by `sweep`."""
    settings = list(itertools.product(action_sets, variants))
    environment = functools.partial(make_environment, config.environment, task)
    runs = [
        Run(environment(heard(seed), config.mishearing), seed, variant.config, clusters)
        for (heard, clusters, _), variant in settings
        for seed in seeds
    ]
    outcomes, parts = [], (np.split(part, len(settings)) for part in sweep(runs))
    for (action_set, variant), *record in zip(settings, *parts, strict=True):
        heard, labels = action_set.heard(seeds[0]), {**action_set.labels, **variant.swept}
        outcomes.append(Outcome(len(heard), sum(map(bool, heard)), labels, Record(*record)))
    return outcomes


def write_episodes(path: str | Path, outcomes: Sequence[Outcome], seeds: Sequence[int]) -> None:
    """Write `episodes.csv`: a row for each episode of each seed of each setting."""
    text = io.StringIO()
    table = csv.writer(text, lineterminator="\n")
    table.writerow(
        ["actions", "valid", "seed", "episode", "steps", "finished", *outcomes[0].labels]
    )
    for actions, valid, labels, record in outcomes:
        finished = record.finished.astype(int)
        table.writerows(
            [actions, valid, seeds[row], episode, steps, finished[row, episode], *labels.values()]
            for (row, episode), steps in np.ndenumerate(record.steps)
        )
    write_text(path, text.getvalue())
