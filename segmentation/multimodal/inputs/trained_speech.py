"""The kinds of speech that come from a network: VQ-APC, or the CTC recogniser."""

import dataclasses
import functools
import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from flax import nnx
from jaxtyping import Array

from segmentation.multimodal import ctc, segments
from segmentation.multimodal.captions import Caption, read_captions
from segmentation.multimodal.config import EncoderOptions
from segmentation.multimodal.inputs.audio import CaptionAudio, read_caption_audio
from segmentation.multimodal.inputs.base import number, vocabulary
from segmentation.multimodal.inputs.speech import FromAudio
from segmentation.multimodal.segments import Segments
from segmentation.units.sequences import UnitConfig, find_units
from vqapc_jax.config import PRESETS, ModelConfig
from vqapc_jax.core import InputError
from vqapc_jax.core.progress import Progress
from vqapc_jax.encoding.inference import encode_pieces
from vqapc_jax.model.vqapc import VQAPC, with_params
from vqapc_jax.training.checkpoints import load_checkpoint
from vqapc_jax.training.trainer import Trainer

# This cost depends on the model alone, so a caption's units do not depend on the other captions.
_UNITS = UnitConfig(frame_cost="log_probability", unit_s=0.07)
_CALIBRATION_CAPTIONS, _TRAINING_CAPTIONS = 256, 4096


class UnitMeans(FromAudio):
    """The mean of VQ-APC's states in each unit. Without a checkpoint, a small model is trained."""

    reads = ("checkpoint",)

    def fit(
        self, captions: Sequence[Caption], options: EncoderOptions, key: Array, progress: Progress
    ) -> None:
        captions = captions[:: -(-len(captions) // _TRAINING_CAPTIONS)]
        if options.inputs.checkpoint:
            loaded = load_checkpoint(options.inputs.checkpoint)
            model, config = loaded.model, loaded.recipe.features
        else:
            config, sizes, training = PRESETS["small"]
            training = dataclasses.replace(training, steps=options.inputs.vqapc_steps)
            audio = read_caption_audio(captions, config, progress)
            features = [piece.features for each in audio for piece in each.pieces]
            trainer = Trainer(features, sizes, training, key, every_state=False)
            with progress("Training VQ-APC") as advance:
                for _ in trainer.run():
                    advance(1 / trainer.total_steps)
            model = with_params(sizes, trainer.state.params)
        audio = read_caption_audio(captions[:_CALIBRATION_CAPTIONS], config)
        encoded = encode_pieces(model, (piece for each in audio for piece in each.pieces))
        _, penalty = find_units(model, list(encoded), _UNITS)
        self.settings = {"model": vars(model.config), "penalty": penalty, "features": vars(config)}
        self.network = model

    def blank_network(self) -> nnx.Module:
        return VQAPC(ModelConfig.from_json(self.settings["model"]), rngs=nnx.Rngs(0))

    def encode_audio(self, audio: Sequence[CaptionAudio]) -> Iterator[Segments]:
        named = [p._replace(recording=str(i)) for i, each in enumerate(audio) for p in each.pieces]
        encoded, states = list(encode_pieces(self.network, named)), defaultdict(list)
        spans: dict[int, list[tuple[int, int]]] = defaultdict(list)
        for piece, hidden, _ in encoded:
            states[int(piece.recording)].append(hidden)
        config = dataclasses.replace(_UNITS, penalty=self.settings["penalty"])
        for sequence in find_units(self.network, encoded, config)[0]:
            spans[int(sequence.recording)] += itertools.pairwise(sequence.edges)
        none = np.zeros((0, self.network.config.rnn_hidden_size))
        for index, each in enumerate(audio):
            own = np.array(spans[index], int).reshape(-1, 2)
            rows = segments.means(np.concatenate([none, *states[index]]), own)
            yield Segments(rows, each.start_s + segments.to_times(own))


class RecognisedPhones(FromAudio):
    reads = ("transcribed",)

    def check_training(self, captions: Sequence[Caption], options: EncoderOptions) -> None:
        path = options.supervised.transcribed
        for caption in read_captions(path) if path else captions:
            if caption.phones is None or not caption.audio:
                raise InputError(
                    f"{caption.place}: needs audio and phones for the recogniser, "
                    "unless other captions are given as `transcribed`"
                )

    def fit(
        self, captions: Sequence[Caption], options: EncoderOptions, key: Array, progress: Progress
    ) -> None:
        path, config = options.supervised.transcribed, options.recogniser
        captions = read_captions(path) if path else captions
        if not (phones := vocabulary(caption.phones for caption in captions)):
            raise InputError(f"{captions[0].place}: no caption has a phone to learn from")
        cepstra, spans = [], []
        for each in read_caption_audio(captions, progress=progress):
            cepstra.append(segments.cepstra(each.log_mel))
            spans.append(each.spans if each.caption.times else None)
            if len(cepstra[-1]) < ctc.STRIDE * len(each.caption.phones or ()):
                raise InputError(f"{each.caption.place}: its audio is too short for its phones")
        transcripts = number([caption.phones for caption in captions], phones)
        with progress("Training the recogniser") as advance:
            on_step = functools.partial(advance, 1 / config.steps)
            self.network = ctc.train_recogniser(
                cepstra, transcripts, config, key, spans=spans, on_step=on_step
            )
        self.settings = {"phones": phones, "size": config.size}

    def blank_network(self) -> nnx.Module:
        return ctc.Recogniser(len(self.settings["phones"]), self.settings["size"], rngs=nnx.Rngs(0))

    def encode_audio(self, audio: Sequence[CaptionAudio]) -> Iterator[Segments]:
        found = ctc.recognise(self.network, [segments.cepstra(each.log_mel) for each in audio])
        return map(self._segments, audio, found)

    def _segments(self, audio: CaptionAudio, found: ctc.Recognition) -> Segments:
        return Segments(found.phones, audio.start_s + segments.to_times(found.spans))


class RecogniserMeans(RecognisedPhones):
    """The mean of the recogniser's last layer in each timed phone."""

    needs = ("audio", "times")

    def _segments(self, audio: CaptionAudio, found: ctc.Recognition) -> Segments:
        return Segments(segments.means(found.hidden, audio.spans), audio.caption.time_array)
