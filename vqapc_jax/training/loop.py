"""Training that can be left alone: it validates, saves, and goes on from where it was stopped."""

import contextlib
import dataclasses
import hashlib
import math
import statistics
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jax.experimental import multihost_utils
from jaxtyping import Array, Key

from vqapc_jax.config import Recipe, ScheduleConfig
from vqapc_jax.core import InputError, blaming, hosts
from vqapc_jax.core.errors import check_shape
from vqapc_jax.core.files import local_path
from vqapc_jax.log_mel import MEL_BINS
from vqapc_jax.model.vqapc import VQAPC, with_params
from vqapc_jax.training import checkpoints, log
from vqapc_jax.training.batches import FeatureSequence, long_enough
from vqapc_jax.training.checkpoints import Checkpoint
from vqapc_jax.training.trainer import (
    StepReport,
    Trainer,
    TrainState,
    check_finite,
    data_seed,
    initial_state,
)
from vqapc_jax.training.validation import validate

BEST = "best"
OUTPUTS = [checkpoints.FOLDER, BEST, log.LINES, log.EVENTS]
# A run that differs from a saved one only in these goes on from it.
_MAY_CHANGE = ("steps", "epochs", "precision")
_HASHED_UTTERANCES = 64


class TrainingResult(NamedTuple):
    model: VQAPC
    finished: bool  # false where `stop` ended it
    metrics: dict[str, Any]  # as in `metrics.json`; the first host has those of validation too


def train(
    utterances: Sequence[FeatureSequence],
    recipe: Recipe,
    key: Key[Array, ""],
    folder: str | Path,
    *,
    validation: Sequence[FeatureSequence] = (),
    data_id: str | None = None,
    schedule: ScheduleConfig = ScheduleConfig(),
    on_step: Callable[[StepReport, int], object] = lambda report, total_steps: None,
    stop: Callable[[], bool] = lambda: False,
) -> TrainingResult:
    """Train VQ-APC, going on from the last checkpoint in `folder` if there is one.

    Args:
        utterances: Each is `Piece.features`, or a piece from `cache_features`.
        recipe: Such as `PRESETS["small"]`. A checkpoint of another recipe, key or data is refused,
            though training may be made longer.
        key: For the first weights, the batches and the noise.
        folder: Gets `checkpoints/`, `best/`, `training.jsonl` and `tensorboard/`. Only the first
            host uses it, so hosts need not share a disk.
        validation: Other utterances, which choose the best checkpoint.
        data_id: Of both sets. Unset, a hash of their lengths and some frames; "" fits any.
        schedule: When to save and to validate. The first host's counts.
        on_step: Told each update's report, and the step at which training ends.
        stop: Asked at least every 20 updates. Once it is true on any host, all save and return.
    """
    folder = local_path(folder)
    sets = {"utterances": utterances} | ({"validation": validation} if len(validation) else {})
    found_id = "".join(_check(name, each, recipe.training.n_future) for name, each in sets.items())
    data_id = found_id if data_id is None else data_id
    state, l1 = _resume(folder, recipe, key, data_id)
    trainer = Trainer(utterances, *recipe[1:], key, state=state, every_state=False)
    save_every, validate_every = hosts.from_first(dataclasses.astuple(schedule))
    validate_every, saved_step, stopped = validate_every or save_every, trainer.step, False
    with contextlib.closing(_Monitor(folder, validation, trainer.step)) as monitor:
        while trainer.step < trainer.total_steps and not stopped:
            before, start = trainer.step, time.perf_counter()
            pauses = [(before // every + 1) * every for every in (save_every, validate_every)]
            pause = min(*pauses, trainer.total_steps)
            for report in trainer.run(pause, stop):
                on_step(report, trainer.total_steps)
                monitor.reports.append(report)
                l1 = report.l1
            monitor.seconds += time.perf_counter() - start
            step, stopped = trainer.step, trainer.step < pause
            ended = step == trainer.total_steps
            latest = Checkpoint(recipe, trainer.state, l1, data_id=data_id)
            # The checkpoint comes last, so that a run killed in between validates again.
            if step > before and (ended or step % validate_every == 0):
                monitor.measure(latest)
            if step > saved_step and (ended or stopped or step % save_every == 0):
                saved_step = step
                if hosts.is_first():
                    checkpoints.save_checkpoint(folder, latest)
    metrics = {"training_l1": l1, "training_steps": trainer.step} | monitor.metrics()
    return TrainingResult(with_params(recipe.model, trainer.state.params), not stopped, metrics)


def _check(name: str, utterances: Sequence[FeatureSequence], n_future: int) -> str:
    """Refuse a set that cannot be used, or give a hash of it."""
    digest = hashlib.sha256(np.array([len(each) for each in utterances], "<i8").tobytes())
    for each in utterances[:: 1 + len(utterances) // _HASHED_UTTERANCES]:
        first = np.asarray(each[:1])
        check_shape(first, (None, MEL_BINS), name, f"features of shape (frames, {MEL_BINS})")
        digest.update(first.astype("<f4").tobytes())
    with blaming(name):
        long_enough(utterances, n_future)
    return digest.hexdigest()[:16]


def _resume(
    folder: Path, recipe: Recipe, key: Array, data_id: str
) -> tuple[TrainState | None, float | None]:
    """The first host's last state and loss."""
    # A run that was killed early has only a best checkpoint, which it does not go on from.
    found = [f for f in (folder, folder / BEST) if hosts.is_first() and checkpoints.latest_files(f)]
    earlier = checkpoints.load_checkpoint(found[0]) if found else None
    change = earlier and _change(earlier, recipe, key, data_id)
    saved = earlier if folder in found else None
    position = saved and (saved.state.step, saved.state.seed, saved.l1)
    change, position = hosts.from_first((change, position))
    if change:
        raise InputError(f"{folder}: holds another run ({change}); choose another folder")
    if not position:
        return None, None
    step, seed, l1 = position
    state = saved.state if saved else initial_state(recipe.model, recipe.training, key)
    params, optimizer = multihost_utils.broadcast_one_to_all((state.params, state.optimizer))
    return TrainState(params, optimizer, step, seed and tuple(seed)), l1


def _change(saved: Checkpoint, recipe: Recipe, key: Array, data_id: str) -> str | None:
    for old, new in zip(saved.recipe, recipe, strict=True):
        for name, value in vars(old).items():
            if name not in _MAY_CHANGE and value != getattr(new, name):
                return f"{name} was {value}"
    if saved.state.seed not in (None, data_seed(key)):
        return "it had another key"
    return "it had other data" if data_id and saved.data_id not in (None, "", data_id) else None


class _Monitor:
    """Validates, writes the log, and keeps the best checkpoint."""

    def __init__(self, folder: Path, validation: Sequence[FeatureSequence], step: int) -> None:
        self.reports: list[StepReport] = []
        self.seconds, self._folder, self._validation = 0.0, folder, validation
        self._log = log.TrainingLog(folder, step) if hosts.is_first() else None
        best = self._log and checkpoints.latest_validation(folder / BEST)
        self._best_step, self._best_l1 = best or (0, math.inf)

    def measure(self, latest: Checkpoint) -> None:
        step, n_future = latest.state.step, latest.recipe.training.n_future
        row = {
            "training_l1": statistics.fmean(report.l1 for report in self.reports),
            "frames_per_second": round(sum(r.frames for r in self.reports) / self.seconds),
            "training_perplexity": self.reports[-1].perplexity,
        }
        self.reports, self.seconds = [], 0.0
        if self._validation:
            row |= validate(latest.model, self._validation, n_future)._asdict()
            check_finite(math.isfinite(row["validation_l1"]), step)
        if self._log is None:
            return
        self._log.add(step, row)
        if step > self._best_step and (l1 := row.get("validation_l1", math.inf)) < self._best_l1:
            best = latest._replace(validation_l1=l1)
            checkpoints.save_checkpoint(self._folder / BEST, best, keep=1)
            self._best_step, self._best_l1 = step, l1

    def metrics(self) -> dict[str, Any]:
        if not self._best_step:
            return {}
        *_, last = {}, *log.read_log(self._folder)
        latest = {name: last[name] for name in ("validation_l1", "copy_l1") if name in last}
        return latest | {"best_step": self._best_step, "best_validation_l1": self._best_l1}

    def close(self) -> None:
        if self._log:
            self._log.close()
