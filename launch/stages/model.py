"""Reading the audio, and loading a model or training one on it."""

import dataclasses
import functools
from collections.abc import Iterator, Sequence
from pathlib import Path

import jax
import numpy as np

from launch.command import CommonFlags
from launch.flags import Flags, Group, required
from launch.progress import bar
from launch.run_folder import RunFolder
from launch.stages import training
from launch.stages.audio import AudioFlags
from launch.stages.stage import Stage
from vqapc_jax import checkpoints
from vqapc_jax.audio import check_decodes
from vqapc_jax.batches import long_enough
from vqapc_jax.corpus import Recording, files_by_name, find_recordings, read_pieces
from vqapc_jax.encoding import Encoded, encode_pieces
from vqapc_jax.errors import InputError, blaming
from vqapc_jax.feature_cache import CachedPiece, cache_features
from vqapc_jax.model import VQAPC, ModelConfig
from vqapc_jax.presets import PRESETS, Recipe
from vqapc_jax.settings import Config, setting
from vqapc_jax.timebase import FRAMES_PER_SECOND
from vqapc_jax.training import CodeUsage, code_usage
from vqapc_jax.validation import hold_out, validate

_USAGE_SAMPLE_S = 3600


@dataclasses.dataclass(frozen=True)
class CheckpointFlags(Config):
    checkpoint: Path | None = setting(
        None,
        "The --out folder of a run that trained a model, or a PyTorch file (also s3prl's). "
        "Unset, a model is trained on the audio.",
    )


@dataclasses.dataclass(frozen=True)
class PresetFlags(Config):
    preset: str = setting("small", "Defaults of the flags that list presets.", choices=[*PRESETS])
    validation_audio: Path | None = setting(
        None, "Audio to validate on. Unset, a few pieces of --audio are held out."
    )


_RECIPE_GROUPS = [
    Group(type(part), presets={name: recipe[index] for name, recipe in PRESETS.items()})
    for index, part in enumerate(PRESETS["small"])
]
TRAINING_GROUPS = [Group(PresetFlags), Group(training.ScheduleFlags), *_RECIPE_GROUPS]


def _recipe(flags: Flags, preset: Recipe) -> Recipe:
    given = flags.given(type(preset.training))
    if "epochs" in given:
        if "steps" in given:
            raise InputError("give either --steps or --epochs, not both")
        preset = preset._replace(training=dataclasses.replace(preset.training, steps=None))
    return Recipe(
        flags.over(preset.features), flags.over(preset.model), flags.over(preset.training)
    )


def _load(flags: Flags, path: Path) -> checkpoints.Checkpoint:
    # A PyTorch file holds only weights, which do not show this.
    allowed = ["rnn_residual"] * path.is_file()
    given = [name for group in TRAINING_GROUPS for name in flags.given(group.config)]
    if idle := [name for name in given if name not in allowed]:
        raise InputError(f"--{idle[0]} has no effect with --checkpoint, which trains nothing")
    return checkpoints.load_checkpoint(path, residual=flags.get(ModelConfig).rnn_residual)


class ModelStage(Stage):
    def __init__(
        self, flags: Flags, checkpoint: Path | None = None, default_audio: Path | None = None
    ) -> None:
        super().__init__()
        options = flags.get(PresetFlags)
        self._schedule, self._common = flags.get(training.ScheduleFlags), flags.get(CommonFlags)
        self.recipe = _recipe(flags, PRESETS[options.preset])
        self.source = required(flags.get(AudioFlags).audio or default_audio, "audio")
        self.recordings = find_recordings(self.source)
        self._loaded = _load(flags, checkpoint) if checkpoint else None
        self._validation_source = held = options.validation_audio
        self._validation = find_recordings(held) if held else []
        if self._loaded:
            self.recipe = self._loaded.recipe
            self.checks = [lambda: check_decodes(each.path for each in self.recordings)]
        else:
            self.outputs = training.OUTPUTS
            self.checks = [lambda: self._data]
        self.inputs = {
            "audio": files_by_name(self.recordings),
            "validation_audio": files_by_name(self._validation),
            "checkpoint": checkpoints.latest_files(checkpoint) if checkpoint else {},
        }
        self.settings = {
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
                on_recording=lambda _: shown.update(),
            )
        with blaming(source):
            long_enough(pieces, self.recipe.training.n_future)
        return pieces

    @functools.cached_property
    def _pieces(self) -> list[CachedPiece]:
        return self._cached(self.source, self.recordings)

    @functools.cached_property
    def _data(self) -> training.Data:
        if self._validation_source:
            held = self._cached(self._validation_source, self._validation)
            return training.Data(self._pieces, held)
        return training.Data(*hold_out(long_enough(self._pieces, self.recipe.training.n_future)))

    def model(self, run: RunFolder, seed: int) -> VQAPC:
        """Training goes on from the last checkpoint in the run's folder."""
        if self._loaded:
            return self._loaded.model
        with run.timed("training"):
            return training.train(run, self.recipe, self._schedule, self._data, seed).model

    def encode(self, run: RunFolder, model: VQAPC) -> Iterator[Encoded]:
        """Once the last piece is taken, the use of the codebook is in the run's metrics."""
        counts = np.zeros(model.config.codebook_size, int)
        frames = round(self.duration_s * FRAMES_PER_SECOND)
        with bar("Encoding", frames, "frame", unit_scale=True) as progress:
            for encoded in encode_pieces(model, read_pieces(self.recordings, self.recipe.features)):
                counts += np.bincount(encoded.codes, minlength=len(counts))
                yield encoded
                progress.update(len(encoded.codes))
        self._record(run, code_usage(counts))

    def measure_codes(self, run: RunFolder, model: VQAPC) -> None:
        """The same metrics from the training audio, or from about an hour of it."""
        usable = long_enough(self._pieces, n_future := self.recipe.training.n_future)
        stride = max(round(self.duration_s / _USAGE_SAMPLE_S), 1)
        measured = validate(model, usable[::stride], n_future)
        self._record(run, CodeUsage(measured.codes_used, measured.perplexity))

    def _record(self, run: RunFolder, usage: CodeUsage) -> None:
        sizes = {"audio_s": self.duration_s, "codebook_size": self.recipe.model.codebook_size}
        run.metrics |= sizes | usage._asdict()


def summary(run: RunFolder) -> str:
    template = (
        "Units: {codes_used} of {codebook_size} codes in use on {audio_s:.0f} s of audio, "
        "perplexity {perplexity:.1f}"
    )
    return template.format(**run.metrics)
