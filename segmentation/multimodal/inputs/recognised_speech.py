"""The kinds of speech that come from the CTC recogniser."""

import functools
from collections.abc import Iterator, Sequence

from flax import nnx
from jaxtyping import Array

from segmentation.multimodal import ctc, segments
from segmentation.multimodal.captions import Caption, read_captions
from segmentation.multimodal.config import EncoderOptions
from segmentation.multimodal.inputs.audio import CaptionAudio, read_caption_audio
from segmentation.multimodal.inputs.base import number, vocabulary
from segmentation.multimodal.inputs.speech import FromAudio
from segmentation.multimodal.segments import Segments
from vqapc_jax.core import InputError
from vqapc_jax.core.progress import Progress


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
