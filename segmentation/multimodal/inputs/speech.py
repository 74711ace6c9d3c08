"""The kinds of speech that need no network."""

import abc
import itertools
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

import numpy as np

from segmentation.multimodal import segments
from segmentation.multimodal.captions import Caption
from segmentation.multimodal.inputs.audio import CaptionAudio, read_caption_audio
from segmentation.multimodal.inputs.base import InputEncoder, number, read_array, vocabulary
from segmentation.multimodal.segments import Segments
from vqapc_jax.core import InputError
from vqapc_jax.core.errors import check_shape
from vqapc_jax.core.progress import Progress, silent

_CAPTIONS_AT_ONCE = 256


class Phones(InputEncoder):
    needs = ("phones",)

    def fit(self, captions: Sequence[Caption], *_: Any) -> None:
        self.settings["phones"] = vocabulary(each.phones for each in captions)

    def encode(self, captions: Sequence[Caption], progress: Progress = silent) -> list[Segments]:
        numbers = number([caption.phones for caption in captions], self.settings["phones"])
        return list(map(Segments, numbers, (caption.time_array for caption in captions)))


class GivenFeatures(InputEncoder):
    needs = ("features",)

    def encode(self, captions: Sequence[Caption], progress: Progress = silent) -> list[Segments]:
        return list(map(_given, captions))


def _given(caption: Caption) -> Segments:
    assert caption.features
    with caption.blamed():
        rows = read_array(caption.features)
        check_shape(rows, (None, None), f"{caption.features}:", "a row of features a segment")
        for listed in (caption.phones, caption.times, caption.reference.alignment):
            if listed is not None and len(listed) != len(rows):
                raise InputError(
                    f"{caption.features}: has {len(rows)} rows for {len(listed)} phones"
                )
    return Segments(np.array(rows, np.float32), caption.time_array)


class FromAudio(InputEncoder):
    """Reads the audio of a few captions at a time."""

    needs: ClassVar[tuple[str, ...]] = ("audio",)

    @abc.abstractmethod
    def encode_audio(self, audio: Sequence[CaptionAudio]) -> Iterator[Segments]: ...

    def encode(self, captions: Sequence[Caption], progress: Progress = silent) -> list[Segments]:
        audio = read_caption_audio(captions, progress=progress)
        found: list[Segments] = []
        while some := list(itertools.islice(audio, _CAPTIONS_AT_ONCE)):
            found += self.encode_audio(some)
        return found


class EvenSteps(FromAudio):
    acoustic_scale = 1 / segments.STEP_OVERLAP

    def encode_audio(self, audio: Sequence[CaptionAudio]) -> Iterator[Segments]:
        for each in audio:
            rows, times = segments.even_steps(each.pieces)
            yield Segments(rows, each.start_s + times)


class ResampledPhones(FromAudio):
    needs = ("audio", "times")

    def encode_audio(self, audio: Sequence[CaptionAudio]) -> Iterator[Segments]:
        for each in audio:
            rows = segments.resample(segments.cepstra(each.log_mel), each.spans)
            yield Segments(rows, each.caption.time_array)
