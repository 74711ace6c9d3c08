"""Choosing the encoder, and running it over the audio."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import jax
import numpy as np

from launch.harness.flags import Flags, required
from launch.harness.progress import bar
from launch.harness.run_folder import Plan, RunFolder
from launch.options import AudioFlags, CheckpointFlags
from launch.stages.model import TRAINING, ModelStage, record_codes
from vqapc_jax.audio.corpus import Recording, files_by_name, find_recordings, open_audio
from vqapc_jax.audio.reading import check_decodes
from vqapc_jax.config import EncoderConfig
from vqapc_jax.core import InputError
from vqapc_jax.encoding.codes import fit_codebook, with_codes
from vqapc_jax.encoding.encoders import configured_encoder, encode_corpus
from vqapc_jax.encoding.interface import Audio, Encoder, Frames
from vqapc_jax.encoding.spectral import VQAPCEncoder
from vqapc_jax.encoding.stored import StoredFeatures
from vqapc_jax.training.trainer import code_usage

ENCODING = [AudioFlags, EncoderConfig, CheckpointFlags]


def declare_encoder(plan: Plan, config: EncoderConfig, encoder: Encoder | None) -> None:
    """Runs from before there was a choice of encoder had none of its settings set."""
    plan.settings["encoder"], plan.former = config, {**plan.former, **vars(EncoderConfig())}
    plan.inputs["encoder or --features"] = encoder.files if encoder else {}


class EncoderStage:
    """`blank` has the encoder's sizes from the start, before any VQ-APC is trained."""

    def __init__(self, flags: Flags, plan: Plan, demo: Path | None = None) -> None:
        self._config = config = flags.get(EncoderConfig)
        self._common, self._model, self._has_audio = plan.common, None, True
        self.blank: Encoder
        if not config.is_vqapc:
            flag = "--features" if config.features else f"--encoder={config.encoder}"
            flags.refuse([CheckpointFlags, *TRAINING], f"with {flag}, which trains nothing")
            self._open(flags.get(AudioFlags).audio, plan, demo)
        else:
            self._model = model = ModelStage(
                flags, plan, flags.get(CheckpointFlags).checkpoint, demo
            )
            self.source, self.recordings = model.source, model.recordings
            self.blank = VQAPCEncoder(model.blank(), model.recipe.features, config.layer)
        if self.blank.codebook_size and "codes" in flags.given(EncoderConfig):
            raise InputError("--codes has no effect on frames that have their own")
        declare_encoder(plan, config, self.blank)

    def _open(self, audio: Path | None, plan: Plan, demo: Path | None) -> None:
        config = self._config
        if config.features and not audio and not demo:
            self.blank = stored = StoredFeatures(config.features, config.frame_rate)
            self.source, self._has_audio = config.features, False
            durations = stored.durations_s.items()
            self.recordings = [Recording(name, stored.files[name], s) for name, s in durations]
            return
        self.source = required(audio if config.features else audio or demo, "audio")
        self.recordings = recordings = find_recordings(self.source)
        if config.features:
            names = [each.name for each in recordings]
            self.blank = stored = StoredFeatures(config.features, config.frame_rate, names)
            for each in recordings:
                stored.check_lasts(each.name, each.duration_s)
        else:
            self.blank = configured_encoder(config, self._common.cache)
        plan.checks += [self.blank.load, lambda: check_decodes(each.path for each in recordings)]
        plan.inputs["audio"], plan.settings["audio"] = (
            files_by_name(recordings),
            AudioFlags(self.source),
        )

    @property
    def duration_s(self) -> float:
        return sum(recording.duration_s for recording in self.recordings)

    def encoder(self, run: RunFolder) -> Encoder:
        """This is when a VQ-APC is trained."""
        encoder = self.blank
        if self._model:
            encoder = VQAPCEncoder(self._model.model(run), encoder.features, self._config.layer)
        run.metrics |= {"frame_rate": encoder.clock.frame_rate, **describe(encoder)}
        return encoder

    def _audio(self) -> Iterable[Audio]:
        if self._has_audio:
            return open_audio(self.recordings)
        return [Audio(each.name, None) for each in self.recordings]

    @contextlib.contextmanager
    def _working(self, title: str) -> Iterator[Callable[[Frames], object]]:
        frames = round(self.duration_s * self.blank.clock.frame_rate)
        with self._common.using_cache(), bar(title, frames, "frame", unit_scale=True) as shown:
            yield lambda each: shown.update(len(each.hidden))

    def _counting(self, run: RunFolder, frames: Iterable[Frames]) -> Iterator[Frames]:
        """Once the last are taken, the use of the codebook is in the run's metrics."""
        counts = np.zeros(self.blank.codebook_size or self._config.codes, int)
        for each in frames:
            counts += np.bincount(each.need_codes(), minlength=len(counts))
            yield each
        record_codes(run, self.duration_s, len(counts), code_usage(counts))

    def encode_all(self, run: RunFolder, encoder: Encoder) -> list[Frames]:
        """As word discovery takes them."""
        key = jax.random.key(run.seed)
        with run.timed("encoding"), self._working("Encoding") as advance:
            encoded = encode_corpus(encoder, self._audio(), key, self._config.codes, advance)
        return list(self._counting(run, encoded))

    def stream(self, run: RunFolder, encoder: Encoder) -> Iterator[Frames]:
        """In bounded memory. K-means needs a first pass, whose frames a costly encoder caches."""

        def frames(title: str) -> Iterator[Frames]:
            with self._working(title) as advance:
                for each in encoder.encode(self._audio()):
                    yield each
                    advance(each)

        if encoder.codebook_size:
            return self._counting(run, frames("Encoding"))
        codebook = fit_codebook(frames("Encoding"), self._config.codes, jax.random.key(run.seed))
        return self._counting(run, with_codes(frames("Assigning codes"), codebook))


def describe(encoder: Encoder) -> dict[str, object]:
    """For `metrics.json`."""
    return {"layer": encoder.layer, "encoder_trained_on_labels": encoder.trained_on_labels}
