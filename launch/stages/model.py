"""Reading the audio, and loading a model or training one on it."""

import dataclasses
import functools
from collections.abc import Sequence
from pathlib import Path

import jax
from flax import nnx
from tqdm import tqdm

from launch.harness.flags import Flags, required
from launch.harness.interrupts import Terminated, deferred_termination
from launch.harness.progress import bar
from launch.harness.run_folder import Plan, RunFolder
from launch.options import AudioFlags, CheckpointFlags, PresetFlags
from launch.report.summaries import label_notice
from vqapc_jax.audio.corpus import Recording, files_by_name, find_recordings
from vqapc_jax.audio.reading import check_decodes
from vqapc_jax.config import PRESETS, FeatureConfig, Recipe, ScheduleConfig, TrainingConfig
from vqapc_jax.core import InputError, blaming
from vqapc_jax.features.cache import CachedPiece, cache_features
from vqapc_jax.model import VQAPC, ModelConfig
from vqapc_jax.training import checkpoints, loop
from vqapc_jax.training.batches import long_enough
from vqapc_jax.training.trainer import CodeUsage, StepReport
from vqapc_jax.training.validation import hold_out, validate

_USAGE_SAMPLE_S = 3600


TRAINING = [PresetFlags, ScheduleConfig, FeatureConfig, ModelConfig, TrainingConfig]
_PROGRESS = [r"checkpoints/\d+(\.orbax[^/]*)?/.+", r"tensorboard/.+\.vqapc", r"training\.jsonl"]


def _recipe(flags: Flags, preset: Recipe) -> Recipe:
    given = flags.given(type(preset.training))
    if "epochs" in given:
        if "steps" in given:
            raise InputError("give either --steps or --epochs, not both")
        preset = preset._replace(training=dataclasses.replace(preset.training, steps=None))
    return Recipe._make(map(flags.over, preset))


def _load(flags: Flags, path: Path) -> checkpoints.Checkpoint:
    # A PyTorch file holds only weights, which do not show this.
    allowed = ["rnn_residual"] * path.is_file()
    flags.refuse(TRAINING, "with --checkpoint, which trains nothing", but=allowed)
    return checkpoints.load_checkpoint(path, residual=flags.get(ModelConfig).rnn_residual)


def _show_step(shown: tqdm, report: StepReport, total_steps: int) -> None:
    if not shown.n:  # Only now is it known where training goes on from.
        shown.total, shown.n, shown.initial = total_steps, report.step - 1, report.step - 1
    shown.set_postfix(l1=report.l1, perplexity=report.perplexity, refresh=False)
    shown.update()


class ModelStage:
    def __init__(
        self, flags: Flags, plan: Plan, checkpoint: Path | None = None, demo: Path | None = None
    ) -> None:
        self._digest = plan.digest
        options = flags.get(PresetFlags)
        self._schedule, self._common = flags.get(ScheduleConfig), plan.common
        self.recipe = _recipe(flags, PRESETS[options.preset])
        self.source = required(flags.get(AudioFlags).audio or demo, "audio")
        self.recordings = find_recordings(self.source)
        self._loaded = _load(flags, checkpoint) if checkpoint else None
        self._validation_source = held = options.validation_audio
        self._validation = find_recordings(held) if held else []
        if self._loaded:
            self.recipe = self._loaded.recipe
            plan.checks.append(lambda: check_decodes(each.path for each in self.recordings))
        else:
            plan.outputs += loop.OUTPUTS
            plan.progress += _PROGRESS
            plan.checks.append(lambda: self._data)
        plan.inputs |= {
            "audio": files_by_name(self.recordings),
            "validation_audio": files_by_name(self._validation),
            "checkpoint": checkpoints.latest_files(checkpoint) if checkpoint else {},
        }
        plan.settings |= {
            "audio": AudioFlags(self.source),
            "checkpoint": CheckpointFlags(checkpoint),
            **self.recipe._asdict(),
        }

    @property
    def duration_s(self) -> float:
        return sum(recording.duration_s for recording in self.recordings)

    def _cached(self, source: Path, recordings: Sequence[Recording]) -> list[CachedPiece]:
        with self._common.using_cache() as cache, bar("Reading", len(recordings), "file") as shown:
            pieces = cache_features(
                recordings,
                self.recipe.features,
                cache,
                start=len(recordings) * jax.process_index() // jax.process_count(),
                digest=self._digest,
                on_recording=lambda _: shown.update(),
            )
        with blaming(source):
            long_enough(pieces, self.recipe.training.n_future)
        return pieces

    @functools.cached_property
    def _pieces(self) -> list[CachedPiece]:
        return self._cached(self.source, self.recordings)

    @functools.cached_property
    def _data(self) -> tuple[list[CachedPiece], list[CachedPiece]]:
        """To train on, and to validate on."""
        if self._validation_source:
            held = self._cached(self._validation_source, self._validation)
            return self._pieces, held
        return hold_out(long_enough(self._pieces, self.recipe.training.n_future))

    def blank(self) -> VQAPC:
        """A model of the right sizes, without weights."""
        return nnx.eval_shape(lambda: VQAPC(self.recipe.model, rngs=nnx.Rngs(0)))

    def model(self, run: RunFolder) -> VQAPC:
        """Training goes on from the last checkpoint in the run's folder."""
        if self._loaded:
            return self._loaded.model
        with run.timed("training"):
            (training, validation), key = self._data, jax.random.key(run.seed)
            with deferred_termination() as terminated, bar("Training", 1, "step") as shown:
                model, finished, metrics = loop.train(
                    training,
                    self.recipe,
                    key,
                    run.path,
                    validation=validation,
                    data_id="",  # The run folder has compared the audio itself.
                    schedule=self._schedule,
                    on_step=functools.partial(_show_step, shown),
                    stop=terminated,
                )
                if not finished:
                    step = metrics["training_steps"]
                    raise Terminated(f"stopped after step {step}, which is saved")
        run.metrics |= metrics
        return model

    def measure_codes(self, run: RunFolder, model: VQAPC) -> None:
        """The use of the codebook on the training audio, or on about an hour of it."""
        usable = long_enough(self._pieces, n_future := self.recipe.training.n_future)
        stride = max(round(self.duration_s / _USAGE_SAMPLE_S), 1)
        measured = validate(model, usable[::stride], n_future)
        usage = CodeUsage(measured.codes_used, measured.perplexity)
        record_codes(run, self.duration_s, self.recipe.model.codebook_size, usage)


def record_codes(run: RunFolder, audio_s: float, codebook_size: int, usage: CodeUsage) -> None:
    run.metrics |= {"audio_s": audio_s, "codebook_size": codebook_size} | usage._asdict()


def summary(run: RunFolder) -> str:
    template = (
        "Units: {codes_used} of {codebook_size} codes in use on {audio_s:.0f} s of audio, "
        "perplexity {perplexity:.1f}"
    )
    return template.format(**run.metrics) + label_notice(run.metrics)
