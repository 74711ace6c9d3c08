"""The thesis's experiments on its agent: Tables 15 and 17, and Figures 9 to 17."""

import functools
from collections.abc import Iterable, Sequence

import numpy as np

from launch.experiments import Experiment, markdown_table, published
from launch.harness.flags import Flags
from launch.harness.run_folder import Plan, RunFolder
from launch.options import TaskFlags
from launch.report.figures import draw_curves, figure_name
from launch.stages.learning import LEARNING, LearningStage
from rl.config import SweepConfig
from rl.lanes import Record
from rl.sweep.grid import ActionSet, Outcome
from rl.sweep.statistics import confidence_interval
from rl.task import DIGITS

AS_PUBLISHED = SweepConfig(environment="thesis", agent="thesis")
_LATE_EPISODES = 10
_THESIS = published("learning")


def _markdown_table(rows: Sequence[dict[str, object]]) -> str:
    return markdown_table("", rows[0], (row.values() for row in rows))


def _at_least(finished: np.ndarray) -> str:
    return "" if finished.all() else "≥ "


def _mean(steps: np.ndarray, finished: np.ndarray) -> str:
    return f"{_at_least(finished)}{steps.mean():.1f}"


def _first_episode_change(one: Record, other: Record) -> str:
    if not (one.finished[:, 0].all() and other.finished[:, 0].all()):
        return "unknown: capped"
    return f"{one.steps[:, 0].mean() / other.steps[:, 0].mean() - 1:+.0%}"


def _interval(per_seed: np.ndarray) -> str:
    interval = confidence_interval(per_seed)
    return "{:.1f} to {:.1f}".format(*interval) if interval else "one seed"


def _late_columns(record: Record) -> dict[str, object]:
    """These show a collapse: an agent that has converged ends far below its mean."""
    late = np.s_[:, -_LATE_EPISODES:]
    return {
        f"Last {_LATE_EPISODES} episodes": _mean(record.steps[late], record.finished[late]),
        "Capped episodes": (~record.finished).sum(),
    }


class _LearningExperiment(Experiment):
    configs = LEARNING

    def __init__(self, flags: Flags, plan: Plan, figures: Iterable[str]) -> None:
        self._learner = LearningStage(flags, plan, task=TaskFlags(), defaults=AS_PUBLISHED)
        plan.outputs += map(figure_name, figures)

    def _method(self) -> str:
        options = self._learner.options
        return (
            f"Actions per episode of agent `{options.agent}` in environment `{options.environment}`"
            f", over {options.seeds} seeds of {self._learner.episodes.episodes} episodes. "
            "Intervals are bootstrapped over seeds. ≥ marks a mean that holds capped episodes."
        )


class LearningTables(_LearningExperiment):
    """Simulated action sets (section 6.2)."""

    numbers: tuple[str, ...] = ("15", "17")

    def __init__(self, flags: Flags, plan: Plan) -> None:
        super().__init__(
            flags, plan, (f for n in self.numbers for f in _THESIS["table_figures"][n])
        )

    def _row(self, outcome: Outcome, mean: float, deviation: float) -> dict[str, object]:
        actions, valid, _, (steps, finished, _) = outcome
        row = {
            "Actions": actions,
            "Valid": valid,
            "Thesis's mean": f"{mean:.1f}",
            "Our mean": _mean(steps, finished),
            "95% interval": _interval(steps.mean(axis=1)),
            "Ratio": f"{_at_least(finished)}{steps.mean() / mean:.2f}",
            "Thesis's deviation": f"{deviation:.1f}",
            "Our deviation": f"{steps.mean(axis=0).std():.1f}",
        } | _late_columns(outcome.record)
        options, words, episodes = self._learner.options, len(DIGITS), steps.shape[1]
        if options.environment == "standard" and not options.mishearing:
            search = words * (actions + 1) / (valid / words + 1)
            row["Never repeating a failure"] = f"{(search + words * (episodes - 1)) / episodes:.1f}"
        return row

    def run(self, run: RunFolder) -> str:
        pairs = dict.fromkeys((a, v) for n in self.numbers for a, v, *_ in _THESIS["tables"][n])
        sets = [ActionSet(functools.partial(self._learner.task.simulate, *pair)) for pair in pairs]
        outcomes = dict(zip(pairs, self._learner.learn(run, sets), strict=True))
        parts = [self._method()]
        for number in self.numbers:
            rows = [self._row(outcomes[a, v], *rest) for a, v, *rest in _THESIS["tables"][number]]
            parts += [f"## Table {number}", _markdown_table(rows)]
            for figure, shown in _THESIS["table_figures"][number].items():
                curves = {f"{a} actions, {v} valid": outcomes[a, v].record for a, v in shown}
                parts.append(draw_curves(run.path, figure, curves))
        return "\n\n".join(parts)


class Table15(LearningTables):
    numbers = ("15",)


class Table17(LearningTables):
    numbers = ("17",)


def _shuffled_actions(counts: Sequence[int], seed: int) -> list[str]:
    segments, *words = counts
    heard = np.repeat([*DIGITS, ""], [*words, segments - sum(words)])
    return np.random.default_rng(seed).permutation(heard).tolist()


class Curves(_LearningExperiment):
    """The action sets that the thesis's own segmenters gave (sections 6.1 and 6.3)."""

    def __init__(self, flags: Flags, plan: Plan) -> None:
        super().__init__(flags, plan, _THESIS["segmentation_figures"])

    def run(self, run: RunFolder) -> str:
        sets = [
            ActionSet(
                functools.partial(_shuffled_actions, counts),
                labels={"segmentation": name, "run": str(number)},
            )
            for name, runs in _THESIS["segmentations"].items()
            for number, counts in enumerate(runs, 1)
        ]
        outcomes = self._learner.learn(run, sets)
        records: dict[str, Record] = {}
        rows: list[dict[str, object]] = []
        for name, runs in _THESIS["segmentations"].items():
            pooled = [each.record for each in outcomes if each.labels["segmentation"] == name]
            record = records[name] = Record(*map(np.concatenate, zip(*pooled, strict=True)))
            per_seed = record.steps.reshape(len(runs), -1, record.steps.shape[1]).mean(axis=(0, 2))
            rows.append(
                {
                    "Segmentation": name,
                    "First episode": _mean(record.steps[:, 0], record.finished[:, 0]),
                    "Mean": _mean(record.steps, record.finished),
                    "95% interval": _interval(per_seed),
                }
                | _late_columns(record)
            )
        changes: list[dict[str, object]] = [
            {
                "Actions in the first episode": f"{one} against {other}",
                "Thesis": f"{change:+.0%}",
                "Ours": _first_episode_change(records[one], records[other]),
            }
            for one, other, change in _THESIS["first_episode"]["changes"]
        ]
        figures = [
            draw_curves(run.path, number, {name: records[name] for name in names})
            for number, names in _THESIS["segmentation_figures"].items()
        ]
        tables = map(_markdown_table, (rows, changes))
        return "\n\n".join([self._method(), "## Figures 9 to 11 and 17", *tables, *figures])
