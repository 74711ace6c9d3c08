"""From a caption's speech to a sequence of symbols or of features, in each way that there is."""

import dataclasses
import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from flax import nnx
from jaxtyping import Array

from launch.grounding.arrays import read_array
from launch.grounding.sound import Sound, read_sounds
from launch.grounding.symbols import number, vocabulary
from launch.progress import bar
from segmentation.multimodal import ctc, segments
from segmentation.multimodal.captions import Caption
from segmentation.multimodal.model_file import Arrays, with_weights
from segmentation.multimodal.segments import Segments
from segmentation.units import UnitConfig, find_units
from vqapc_jax.checkpoints import load_checkpoint
from vqapc_jax.encoding import encode_pieces
from vqapc_jax.errors import InputError
from vqapc_jax.features import FeatureConfig
from vqapc_jax.model import VQAPC, ModelConfig, with_params
from vqapc_jax.presets import PRESETS
from vqapc_jax.training import Trainer

# What each kind needs of every caption.
NEEDS = {
    "phones": ("phones",),
    "features": ("features",),
    "steps": ("audio",),
    "units": ("audio",),
    "resample": ("audio", "times"),
    "ctc_mean": ("audio", "times"),
    "ctc_phones": ("audio",),
}

# This cost depends on the model alone, so a caption's units do not depend on the other captions.
_UNITS = UnitConfig(frame_cost="log_probability", unit_s=0.07)
_CAPTIONS_AT_ONCE, _TRAINING_CAPTIONS = 256, 4096


class SpeechEncoder(NamedTuple):
    kind: str
    settings: dict[str, Any]  # as JSON holds them
    network: Any = None


def _times(caption: Caption) -> np.ndarray | None:
    return None if caption.times is None else np.reshape(caption.times, (-1, 2))


def _sample(captions: Sequence[Caption]) -> Sequence[Caption]:
    return captions[:: -(-len(captions) // _TRAINING_CAPTIONS)]


def fit_phones(captions: Sequence[Caption]) -> SpeechEncoder:
    return SpeechEncoder("phones", {"phones": vocabulary(each.phones for each in captions)})


def fit_recogniser(
    kind: str, transcribed: Sequence[Caption], config: ctc.RecogniserConfig, key: Array
) -> SpeechEncoder:
    phones = vocabulary(caption.phones for caption in transcribed)
    transcripts = number([caption.phones for caption in transcribed], phones)
    cepstra, spans = [], []
    for caption, sound in zip(transcribed, read_sounds(transcribed), strict=True):
        cepstra.append(segments.cepstra(sound.log_mel))
        spans.append(sound.spans(caption) if caption.times else None)
        if len(cepstra[-1]) < ctc.STRIDE * len(caption.phones or ()):
            raise InputError(f"{caption.place}: its audio is too short for its phones")
    if not phones:
        raise InputError(f"{transcribed[0].place}: no caption has a phone to learn from")
    with bar("Training the recogniser", config.steps, "step") as progress:
        network = ctc.train_recogniser(
            cepstra, transcripts, config, key, spans=spans, on_step=progress.update
        )
    return SpeechEncoder(kind, {"phones": phones, "size": config.size}, network)


def fit_units(
    captions: Sequence[Caption], checkpoint: Path | None, steps: int, key: Array
) -> SpeechEncoder:
    """Without a checkpoint, the small VQ-APC is trained on the captions' audio."""
    captions = _sample(captions)
    if checkpoint:
        loaded = load_checkpoint(checkpoint)
        model, config = loaded.model, loaded.recipe.features
    else:
        config, sizes, training = PRESETS["small"]
        features = [p.features for sound in read_sounds(captions, config) for p in sound.pieces]
        trainer = Trainer(
            features, sizes, dataclasses.replace(training, steps=steps), key, every_state=False
        )
        with bar("Training VQ-APC", steps, "step") as progress:
            for _ in trainer.run():
                progress.update()
        model = with_params(sizes, trainer.state.params)
    sounds = read_sounds(captions[:_CAPTIONS_AT_ONCE], config)
    pieces = [piece for sound in sounds for piece in sound.pieces]
    _, penalty = find_units(model, list(encode_pieces(model, pieces)), _UNITS)
    settings = {"model": dataclasses.asdict(model.config), "penalty": penalty}
    settings["features"] = dataclasses.asdict(config)
    return SpeechEncoder("units", settings, model)


def restore(kind: str, settings: dict[str, Any], weights: Arrays) -> SpeechEncoder:
    network: nnx.Module
    if kind == "units":
        network = VQAPC(ModelConfig.from_json(settings["model"]), rngs=nnx.Rngs(0))
    elif kind.startswith("ctc"):
        network = ctc.Recogniser(len(settings["phones"]), settings["size"], rngs=nnx.Rngs(0))
    else:
        return SpeechEncoder(kind, settings)
    return SpeechEncoder(kind, settings, with_weights(network, weights))


def _given(caption: Caption) -> Segments:
    assert caption.features
    with caption.blamed():
        rows = read_array(caption.features)
        if rows.ndim != 2:
            raise InputError(f"{caption.features}: must have a row of features for each segment")
        for listed in (caption.phones, caption.times, caption.reference.alignment):
            if listed is not None and len(listed) != len(rows):
                raise InputError(
                    f"{caption.features}: has {len(rows)} rows for {len(listed)} phones"
                )
    return Segments(np.array(rows, np.float32), _times(caption))


def _units(encoder: SpeechEncoder, sounds: Sequence[Sound]) -> Iterator[Segments]:
    """Each unit's features are the mean of VQ-APC's states in it."""
    named = [p._replace(recording=str(i)) for i, sound in enumerate(sounds) for p in sound.pieces]
    encoded, states = list(encode_pieces(encoder.network, named)), defaultdict(list)
    spans: dict[int, list[tuple[int, int]]] = defaultdict(list)
    for each in encoded:
        states[int(each.piece.recording)].append(each.hidden)
    config = dataclasses.replace(_UNITS, penalty=encoder.settings["penalty"])
    for utterance in find_units(encoder.network, encoded, config)[0]:
        spans[int(utterance.recording)] += itertools.pairwise(utterance.edges)
    none = np.zeros((0, encoder.network.config.rnn_hidden_size))
    for index, sound in enumerate(sounds):
        own = np.array(spans[index], int).reshape(-1, 2)
        rows = segments.means(np.concatenate([none, *states[index]]), own)
        yield Segments(rows, sound.start_s + segments.to_times(own))


def _from_audio(
    encoder: SpeechEncoder, captions: Sequence[Caption], sounds: Sequence[Sound]
) -> Iterable[Segments]:
    if encoder.kind == "units":
        return _units(encoder, sounds)
    if encoder.kind == "steps":
        found = [(sound.start_s, *segments.even_steps(sound.pieces)) for sound in sounds]
        return [Segments(rows, start_s + times) for start_s, rows, times in found]
    frames = [segments.cepstra(sound.log_mel) for sound in sounds]
    if encoder.kind == "ctc_phones":
        return [
            Segments(heard.phones, sound.start_s + segments.to_times(heard.spans))
            for sound, heard in zip(sounds, ctc.recognise(encoder.network, frames), strict=True)
        ]
    pool = segments.resample
    if encoder.kind == "ctc_mean":
        frames, pool = (
            [each.hidden for each in ctc.recognise(encoder.network, frames)],
            segments.means,
        )
    return [
        Segments(pool(own, sound.spans(caption)), _times(caption))
        for caption, sound, own in zip(captions, sounds, frames, strict=True)
    ]


def encode_speech(encoder: SpeechEncoder, captions: Sequence[Caption]) -> list[Segments]:
    if encoder.kind == "phones":
        numbers = number([caption.phones for caption in captions], encoder.settings["phones"])
        return list(map(Segments, numbers, map(_times, captions)))
    if encoder.kind == "features":
        return list(map(_given, captions))
    found: list[Segments] = []
    sounds = read_sounds(captions, FeatureConfig.from_json(encoder.settings.get("features", {})))
    while some := list(itertools.islice(sounds, _CAPTIONS_AT_ONCE)):
        found += _from_audio(encoder, captions[len(found) : len(found) + len(some)], some)
    return found
