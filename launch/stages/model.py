"""Reading the audio, and loading a model or training one on it."""

import dataclasses
from collections.abc import Iterable, Iterator
from pathlib import Path

import jax
import numpy as np

from launch.flags import Flags, Group, required
from launch.progress import bar
from launch.run_folder import RunFolder
from launch.stages.stage import Stage
from vqapc_jax import checkpoints
from vqapc_jax.audio import check_decodes
from vqapc_jax.checkpoints import Checkpoint
from vqapc_jax.corpus import find_recordings, read_pieces
from vqapc_jax.encoding import Encoded, encode_pieces
from vqapc_jax.errors import InputError
from vqapc_jax.features import Piece
from vqapc_jax.model import VQAPC
from vqapc_jax.presets import PRESETS, Recipe
from vqapc_jax.settings import Config, setting
from vqapc_jax.timebase import FRAMES_PER_SECOND
from vqapc_jax.training import Trainer, code_usage


@dataclasses.dataclass(frozen=True)
class AudioFlags(Config):
    audio: Path | None = setting(None, "A file, a folder searched recursively, or a Kaldi wav.scp.")


@dataclasses.dataclass(frozen=True)
class CheckpointFlags(Config):
    checkpoint: Path | None = setting(
        None, "The --out folder of a run that trained a model. Unset, one is trained on the audio."
    )


@dataclasses.dataclass(frozen=True)
class PresetFlags(Config):
    preset: str = setting("small", "Defaults of the flags that list presets.", choices=[*PRESETS])
    checkpoint_every: int = setting(100, "Updates between checkpoints.", at_least=1)


_RECIPE_GROUPS = [
    Group(type(part), presets={name: recipe[index] for name, recipe in PRESETS.items()})
    for index, part in enumerate(PRESETS["small"])
]
TRAINING_GROUPS = [Group(PresetFlags), *_RECIPE_GROUPS]


def _recipe(flags: Flags, preset: Recipe) -> Recipe:
    given = flags.given(type(preset.training))
    if "epochs" in given:
        if "steps" in given:
            raise InputError("give either --steps or --epochs, not both")
        preset = preset._replace(training=dataclasses.replace(preset.training, steps=None))
    return Recipe(
        flags.over(preset.features), flags.over(preset.model), flags.over(preset.training)
    )


class ModelStage(Stage):
    def __init__(
        self, flags: Flags, checkpoint: Path | None = None, default_audio: Path | None = None
    ) -> None:
        super().__init__()
        self._options = flags.get(PresetFlags)
        self.recipe = _recipe(flags, PRESETS[self._options.preset])
        self.source = required(flags.get(AudioFlags).audio or default_audio, "audio")
        self.recordings = find_recordings(self.source)
        self._loaded: Checkpoint | None = None
        self._pieces: list[Piece] | None = None
        files = {}
        if checkpoint:
            if idle := [name for group in TRAINING_GROUPS for name in flags.given(group.config)]:
                raise InputError(
                    f"--{idle[0]} has no effect with --checkpoint, which trains nothing"
                )
            self._loaded = checkpoints.load_checkpoint(checkpoint)
            self.recipe = self._loaded.recipe
            files = checkpoints.latest_files(checkpoint)
            self.checks = [lambda: check_decodes(each.path for each in self.recordings)]
        else:
            self.outputs = [checkpoints.FOLDER]
            self.checks = [self._utterances]
        self.inputs = {"audio": {r.name: r.path for r in self.recordings}, "checkpoint": files}
        self.settings = {
            "audio": AudioFlags(self.source),
            "checkpoint": CheckpointFlags(checkpoint),
            **self.recipe._asdict(),
        }

    @property
    def duration_s(self) -> float:
        return sum(recording.duration_s for recording in self.recordings)

    def _read(self, title: str) -> Iterator[Piece]:
        pieces: Iterable[Piece] = self._pieces or read_pieces(self.recordings, self.recipe.features)
        with bar(
            title, round(self.duration_s * FRAMES_PER_SECOND), "frame", unit_scale=True
        ) as progress:
            for piece in pieces:
                yield piece
                progress.update(len(piece.log_mel))

    def _utterances(self) -> list[np.ndarray]:
        self._pieces = self._pieces or list(self._read("Reading"))
        frames = self.recipe.training.n_future + 1
        if all(len(piece.features) < frames for piece in self._pieces):
            raise InputError(
                f"{self.source}: too little audio to train on: no recording has {frames} frames"
            )
        return [piece.features for piece in self._pieces]

    def model(self, run: RunFolder, seed: int) -> VQAPC:
        """Training goes on from the last checkpoint in the run's folder."""
        if self._loaded:
            return self._loaded.model
        with run.timed("training"):
            saved = (
                checkpoints.load_checkpoint(run.path)
                if checkpoints.latest_files(run.path)
                else None
            )
            trainer = Trainer(
                self._utterances(),
                self.recipe.model,
                self.recipe.training,
                jax.random.key(seed),
                state=saved.state if saved else None,
            )
            l1 = saved.l1 if saved else None
            every = self._options.checkpoint_every
            with bar("Training", trainer.total_steps, "step", initial=trainer.step) as progress:
                while trainer.step < trainer.total_steps:
                    for report in trainer.run(until=(trainer.step // every + 1) * every):
                        progress.set_postfix(
                            l1=report.l1, perplexity=report.perplexity, refresh=False
                        )
                        progress.update()
                        l1 = report.l1
                    checkpoints.save_checkpoint(
                        run.path, Checkpoint(self.recipe, trainer.state, l1)
                    )
        run.metrics |= {"training_l1": l1, "training_steps": trainer.step}
        return Checkpoint(self.recipe, trainer.state).model

    def encode(self, run: RunFolder, model: VQAPC) -> Iterator[Encoded]:
        """Once the last piece is taken, the use of the codebook is in the run's metrics."""
        counts = np.zeros(model.config.codebook_size, int)
        for encoded in encode_pieces(model, self._read("Encoding")):
            counts += np.bincount(encoded.codes, minlength=len(counts))
            yield encoded
        run.metrics |= {"audio_s": self.duration_s, "codebook_size": len(counts)}
        run.metrics |= code_usage(counts)._asdict()


def summary(run: RunFolder) -> str:
    template = (
        "Units: {codes_used} of {codebook_size} codes in use on {audio_s:.0f} s of audio, "
        "perplexity {perplexity:.1f}"
    )
    return template.format(**run.metrics)
