"""Training that can be left alone: it measures, saves, and goes on from where it was stopped."""

import contextlib
import dataclasses
import math
import statistics
import time
from collections.abc import Sequence
from typing import NamedTuple

import jax

from launch import interrupts
from launch.progress import bar
from launch.run_folder import RunFolder
from launch.stages import training_log
from vqapc_jax import checkpoints, hosts
from vqapc_jax.batches import Utterance
from vqapc_jax.checkpoints import Checkpoint
from vqapc_jax.errors import InputError
from vqapc_jax.presets import Recipe
from vqapc_jax.settings import Config, setting
from vqapc_jax.training import StepReport, Trainer, TrainState, initial_state
from vqapc_jax.validation import validate

BEST = "best"
OUTPUTS = [checkpoints.FOLDER, BEST, training_log.LINES, training_log.EVENTS]


@dataclasses.dataclass(frozen=True)
class ScheduleFlags(Config):
    checkpoint_every: int = setting(100, "Updates between checkpoints.", at_least=1)
    validate_every: int | None = setting(
        None, "Updates between validations and log lines. Unset, as checkpoint_every.", at_least=1
    )


class Data(NamedTuple):
    training: Sequence[Utterance]
    validation: Sequence[Utterance]


def train(
    run: RunFolder, recipe: Recipe, schedule: ScheduleFlags, data: Data, seed: int
) -> Checkpoint:
    """Only the first host reads and writes the folder, so the hosts need not share a disk."""
    key = jax.random.key(seed)
    latest = _resume(run, recipe, key)
    trainer = Trainer(
        data.training,
        recipe.model,
        recipe.training,
        key,
        state=latest and latest.state,
        every_state=False,
    )
    if latest is None or trainer.step < trainer.total_steps:
        latest = _finish(run, recipe, schedule, data, trainer)
    run.metrics |= {"training_l1": latest.l1, "training_steps": trainer.step}
    if hosts.is_first() and (best := checkpoints.latest_validation(run.path / BEST)):
        *_, last = {}, *training_log.read_rows(run.path)
        run.metrics |= {name: last[name] for name in ("validation_l1", "copy_l1") if name in last}
        run.metrics |= {"best_step": best[0], "best_validation_l1": best[1]}
    return latest


def _resume(run: RunFolder, recipe: Recipe, key: jax.Array) -> Checkpoint | None:
    found = hosts.is_first() and checkpoints.latest_files(run.path)
    saved = checkpoints.load_checkpoint(run.path) if found else None
    if not (position := hosts.gather(saved and (saved.state.step, saved.state.seed, saved.l1))[0]):
        return None
    step, seed, l1 = position
    state = saved.state if saved else initial_state(recipe.model, recipe.training, key)
    arrays = hosts.from_first((state.params, state.optimizer))
    return Checkpoint(recipe, TrainState(*arrays, step=step, seed=seed and tuple(seed)), l1)


def _finish(
    run: RunFolder, recipe: Recipe, schedule: ScheduleFlags, data: Data, trainer: Trainer
) -> Checkpoint:
    # These may differ between launches, so nothing has compared them between hosts.
    save_every, validate_every = hosts.gather(dataclasses.astuple(schedule))[0]
    validate_every = validate_every or save_every
    with contextlib.ExitStack() as stack:
        terminated = stack.enter_context(interrupts.deferred_termination())
        progress = stack.enter_context(
            bar("Training", trainer.total_steps, "step", initial=trainer.step)
        )
        watch = stack.enter_context(contextlib.closing(_Watch(run, data.validation, trainer.step)))
        while True:
            before, start = trainer.step, time.perf_counter()
            pauses = [(before // every + 1) * every for every in (save_every, validate_every)]
            pause = min(*pauses, trainer.total_steps)
            for report in trainer.run(pause, terminated):
                progress.set_postfix(l1=report.l1, perplexity=report.perplexity, refresh=False)
                progress.update()
                watch.reports.append(report)
                l1 = report.l1
            watch.seconds += time.perf_counter() - start
            step, stopped = trainer.step, trainer.step < pause
            ended = step == trainer.total_steps
            if step > before:
                latest = Checkpoint(recipe, trainer.state, l1)
                # The checkpoint comes last, so that a run killed in between measures again.
                if ended or step % validate_every == 0:
                    watch.measure(latest)
            if ended or stopped or step % save_every == 0:
                if hosts.is_first() and step > watch.saved_step:
                    checkpoints.save_checkpoint(run.path, latest)
                watch.saved_step = step
            if stopped:
                raise interrupts.Terminated(f"stopped after step {step}, which is saved")
            if ended:
                return latest


class _Watch:
    """Validates, writes the log, and keeps the best checkpoint."""

    def __init__(self, run: RunFolder, validation: Sequence[Utterance], step: int) -> None:
        self.reports: list[StepReport] = []
        self.seconds, self.saved_step = 0.0, step
        self._validation, self._best_folder = validation, run.path / BEST
        self._log = training_log.TrainingLog(run.path, step) if hosts.is_first() else None
        best = self._log and checkpoints.latest_validation(self._best_folder)
        self._best_step, self._best_l1 = best or (0, math.inf)

    def measure(self, latest: Checkpoint) -> None:
        step = latest.state.step
        row = {
            "training_l1": statistics.fmean(report.l1 for report in self.reports),
            "frames_per_second": round(sum(r.frames for r in self.reports) / self.seconds),
            "training_perplexity": self.reports[-1].perplexity,
        }
        self.reports, self.seconds = [], 0.0
        if self._validation:
            row |= validate(
                latest.model, self._validation, latest.recipe.training.n_future
            )._asdict()
            if not math.isfinite(row["validation_l1"]):
                raise InputError(
                    f"the loss is not finite at step {step}; try a lower learning_rate"
                )
        if self._log is None:
            return
        self._log.add(step, row)
        if step > self._best_step and (l1 := row.get("validation_l1", math.inf)) < self._best_l1:
            checkpoints.save_checkpoint(
                self._best_folder, latest._replace(validation_l1=l1), keep=1
            )
            self._best_step, self._best_l1 = step, l1

    def close(self) -> None:
        if self._log:
            self._log.close()
