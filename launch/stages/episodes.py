"""What is told of a sweep: `episodes.csv`, and each setting's statistics."""

import csv
import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rl.lanes import Record
from vqapc_jax.files import write_text

_RESAMPLES = 2000


class Outcome(NamedTuple):
    """The runs of one setting, with a row of `record` for each seed."""

    actions: int
    valid: int
    labels: dict[str, Any]  # what else tells it from the sweep's other settings
    record: Record

    def metrics(self) -> dict[str, Any]:
        """As in the thesis, the mean and deviation are over the episodes' means over seeds."""
        steps, finished = self.record.steps, self.record.finished
        curve = steps.mean(axis=0)
        return {
            "actions": self.actions,
            "valid": self.valid,
            "labels": self.labels,
            "mean_steps": float(curve.mean()),
            "mean_steps_interval": confidence_interval(steps.mean(axis=1)),
            "deviation": float(curve.std()),
            "first_episode": float(curve[0]),
            "last_episode": float(curve[-1]),
            "unfinished_episodes": int((~finished).sum()),
            "lower_bounds": not finished.all(),
        }


def confidence_interval(per_seed: np.ndarray) -> list[float] | None:
    """The mean's 95% interval, by the bootstrap, since a few seeds take far longer than most."""
    if len(per_seed) < 2:
        return None
    random = np.random.default_rng(0)
    means = [random.choice(per_seed, len(per_seed)).mean() for _ in range(_RESAMPLES)]
    return np.percentile(means, [2.5, 97.5]).tolist()


def write_episodes(path: Path, outcomes: Sequence[Outcome], seeds: Sequence[int]) -> None:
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
