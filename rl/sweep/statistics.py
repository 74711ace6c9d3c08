"""The statistics of a sweep's runs."""

from typing import Any

import numpy as np

from rl.lanes import Record

_RESAMPLES = 2000


def sweep_statistics(record: Record) -> dict[str, Any]:
    """Actions per episode, as `metrics.json` has them.

    Args:
        record: The runs of one setting, with a row for each seed.

    Returns:
        As in the thesis, the mean and deviation are over the episodes' means over seeds. They are
        `lower_bounds` if `max_steps` ended any episode.
    """
    curve = record.steps.mean(axis=0)
    return {
        "mean_steps": float(curve.mean()),
        "mean_steps_interval": confidence_interval(record.steps.mean(axis=1)),
        "deviation": float(curve.std()),
        "first_episode": float(curve[0]),
        "last_episode": float(curve[-1]),
        "unfinished_episodes": int((~record.finished).sum()),
        "lower_bounds": not record.finished.all(),
    }


def confidence_interval(per_seed: np.ndarray) -> list[float] | None:
    """The mean's 95% percentile bootstrap interval, or None for one seed."""
    if len(per_seed) < 2:
        return None
    # `scipy.stats.bootstrap` gives the same, but importing it adds a tenth to a sweep's time.
    random = np.random.default_rng(0)
    means = [random.choice(per_seed, len(per_seed)).mean() for _ in range(_RESAMPLES)]
    return np.percentile(means, [2.5, 97.5]).tolist()
