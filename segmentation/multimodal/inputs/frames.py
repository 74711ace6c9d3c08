"""The frames of each caption, from any encoder. The saved model says which it was."""

import dataclasses
import functools
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from flax import nnx
from jaxtyping import Array

from segmentation.multimodal.captions import Caption
from segmentation.multimodal.config import EncoderOptions
from segmentation.multimodal.inputs.audio import read_caption_audio, read_caption_samples, span_of
from segmentation.multimodal.inputs.base import InputEncoder
from vqapc_jax.audio.reading import duration_s
from vqapc_jax.config import (
    ENCODERS,
    PRESETS,
    VQAPC_NAME,
    EncoderConfig,
    FeatureConfig,
    ModelConfig,
)
from vqapc_jax.core import InputError
from vqapc_jax.core.progress import Progress, silent
from vqapc_jax.encoding.encoders import configured_encoder
from vqapc_jax.encoding.interface import Audio, Encoder, Frames, join_frames
from vqapc_jax.encoding.spectral import VQAPCEncoder
from vqapc_jax.encoding.stored import StoredFeatures, feature_files
from vqapc_jax.model.vqapc import VQAPC, with_params
from vqapc_jax.training.checkpoints import load_checkpoint
from vqapc_jax.training.trainer import Trainer

_SAMPLE_CAPTIONS, _TRAINING_CAPTIONS = 256, 4096


class CaptionFeatures(Encoder):
    """Stored features for some captions, with `StoredFeatures`' `folder` and `frame_rate`.

    An array is named after an audio file and covers all of it, or else after a caption's id and
    covers its span.
    """

    def __init__(self, folder: Path, frame_rate: float | None, captions: Sequence[Caption]) -> None:
        known = feature_files(folder)
        self._by_file = all(each.audio and each.audio.stem in known for each in captions)
        self._by_file &= len({each.audio for each in captions}) == len(
            {each.audio and each.audio.stem for each in captions}
        )
        self._captions = captions
        self._names = [c.audio.stem if self._by_file and c.audio else str(c.id) for c in captions]
        self._stored = stored = StoredFeatures(folder, frame_rate, self._names)
        self.clock, self.size, self.files = stored.clock, stored.size, stored.files
        self.trained_on_labels = stored.trained_on_labels
        for caption, name in zip(captions, self._names, strict=True):
            if caption.audio:
                start_s, end_s = (
                    (0, duration_s(caption.audio)) if self._by_file else span_of(caption)
                )
                stored.check_lasts(name, end_s - start_s)
            elif caption.span:
                stored.check_lasts(name, caption.span[1] - caption.span[0])

    def encode(self, audio: Iterable[Audio]) -> Iterator[Frames]:
        """Each is named by its caption's index."""
        read = functools.lru_cache(1)(lambda name: list(self._stored.encode([Audio(name, None)])))
        for index, _ in audio:
            caption, parts = self._captions[int(index)], read(self._names[int(index)])
            span = caption.span if self._by_file else None
            rows = (
                slice(*(round(time * self.clock.frame_rate) for time in span))
                if span
                else slice(None)
            )
            if parts and len(hidden := join_frames(parts).hidden[rows]):
                yield Frames(index, 0, self.clock, hidden)


def _train_vqapc(
    captions: Sequence[Caption], steps: int, key: Array, progress: Progress
) -> tuple[VQAPC, FeatureConfig]:
    config, sizes, training = PRESETS["small"]
    audio = read_caption_audio(captions, config, progress)
    features = [piece.features for each in audio for piece in each.pieces]
    training = dataclasses.replace(training, steps=steps)
    trainer = Trainer(features, sizes, training, key, every_state=False)
    with progress("Training VQ-APC") as advance:
        for _ in trainer.run():
            advance(1 / trainer.total_steps)
    return with_params(sizes, trainer.state.params), config


def open_encoder(
    config: EncoderConfig, captions: Sequence[Caption], cache_dir: str | Path | None = None
) -> Encoder | None:
    """None for a VQ-APC, which is trained or loaded later."""
    if config.features:
        return CaptionFeatures(config.features, config.frame_rate, captions)
    for caption in captions:
        if not caption.audio:
            raise InputError(f"{caption.place}: has no audio, which the encoder needs")
    if config.is_vqapc:
        return None
    return configured_encoder(config, cache_dir)


class FromFrames(InputEncoder):
    """Without another encoder or a checkpoint, a small VQ-APC is trained on the captions."""

    reads = ("checkpoint", "encoder", "layer", "features")

    @property
    def config(self) -> EncoderConfig:
        saved = dict(self.settings.get("encoder", {}))
        saved["features"] = saved.get("features") and Path(saved["features"])
        return EncoderConfig.from_json(saved)

    def choose(self, config: EncoderConfig) -> None:
        """Set the encoder. A folder is remembered wherever the model is later used from."""
        local = (
            config.encoder
            and config.encoder not in (VQAPC_NAME, *ENCODERS)
            and Path(config.encoder).is_dir()
        )
        self.settings["encoder"] = vars(config) | {
            "encoder": str(Path(str(config.encoder)).resolve()) if local else config.encoder,
            "features": config.features and str(Path(config.features).resolve()),
        }

    def relocate(self, places: Mapping[str, Any]) -> None:
        saved = self.config
        if saved.features and "features" not in places:
            # Ids recur between files, so the saved folder would give other captions' frames.
            raise InputError("was trained on stored features, so the new captions' must be given")
        if saved.is_vqapc or places.get("encoder") == VQAPC_NAME:
            super().relocate(places)
        elif places:
            self.choose(dataclasses.replace(saved, **places))

    def check_training(self, captions: Sequence[Caption], options: EncoderOptions) -> None:
        if options.inputs.checkpoint and not options.encoder.is_vqapc:
            raise InputError("checkpoint has no effect with another encoder than vqapc")

    def fit(
        self, captions: Sequence[Caption], options: EncoderOptions, key: Array, progress: Progress
    ) -> None:
        self.choose(options.encoder)
        if encoder := open_encoder(self.config, captions):
            self.settings["identity"] = encoder.identity
            return
        if options.inputs.checkpoint:
            loaded = load_checkpoint(options.inputs.checkpoint)
            self.network, features = loaded.model, loaded.recipe.features
        else:
            PRESETS["small"].model.check_layer(options.encoder.layer)
            some = _spread(captions, _TRAINING_CAPTIONS)
            self.network, features = _train_vqapc(some, options.inputs.vqapc_steps, key, progress)
        self.settings |= {"model": vars(self.network.config), "features": vars(features)}

    def blank_network(self) -> nnx.Module | None:
        sizes = self.settings.get("model")
        return sizes and VQAPC(ModelConfig.from_json(sizes), rngs=nnx.Rngs(0))

    def encoder(self, captions: Sequence[Caption]) -> Encoder:
        if not (encoder := open_encoder(self.config, captions, self.cache_dir)):
            features = FeatureConfig.from_json(self.settings.get("features", {}))
            return VQAPCEncoder(self.network, features, self.config.layer)
        if encoder.identity != self.settings["identity"]:
            source = self.config.features or self.config.encoder
            raise InputError(f"{source}: does not give the frames that the model was trained on")
        return encoder

    def sample(
        self, captions: Sequence[Caption], progress: Progress
    ) -> tuple[Encoder, list[Frames]]:
        """The frames of a bounded number of captions, to fit on."""
        encoder = self.encoder(some := _spread(captions, _SAMPLE_CAPTIONS))
        return encoder, [each for own in caption_frames(encoder, some, progress) for each in own]


def _spread(captions: Sequence[Caption], most: int) -> Sequence[Caption]:
    return captions[:: -(-len(captions) // most)]


def caption_frames(
    encoder: Encoder, captions: Sequence[Caption], progress: Progress = silent
) -> Iterator[list[Frames]]:
    """Each caption's frames by piece, counted from the start of its span."""
    with_audio = all(caption.audio for caption in captions)
    blocks = (
        ([s] for *_, s in read_caption_samples(captions, progress))
        if with_audio
        else itertools.repeat(None)
    )
    audio = (
        Audio(str(index), own) for own, index in zip(blocks, range(len(captions)), strict=False)
    )
    done = 0
    for index, own in itertools.groupby(encoder.encode_by_piece(audio), lambda f: int(f.recording)):
        yield from ([] for _ in range(done, index))  # too short for a frame
        yield list(own)
        done = index + 1
    yield from ([] for _ in range(done, len(captions)))
