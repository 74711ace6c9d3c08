"""The kinds of speech that pool an encoder's frames: over even steps, or over units."""

import dataclasses
import itertools
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
from jaxtyping import Array
from scipy import ndimage

from segmentation.algorithms.chunks import unit_rows
from segmentation.algorithms.components import Components, fit_components
from segmentation.algorithms.spans import Spans, between
from segmentation.multimodal import segments
from segmentation.multimodal.captions import Caption
from segmentation.multimodal.config import EncoderOptions
from segmentation.multimodal.inputs.frames import FromFrames, caption_frames
from segmentation.multimodal.segments import Segments
from segmentation.units.sequences import UnitConfig, UnitSequence, find_units
from vqapc_jax.core import InputError
from vqapc_jax.core.progress import Progress, silent
from vqapc_jax.encoding.codes import fit_codebook
from vqapc_jax.encoding.interface import Encoder, Frames

_UNITS = UnitConfig(unit_s=0.07)
_STEP_S, _SMOOTHING_S = 0.06, 0.1
_AT_ONCE = 256


def _pooled(caption: Caption, size: int, spans: Iterable[tuple[Frames, Spans]]) -> Segments:
    rows, times = [np.zeros((0, size), np.float32)], []
    for frames, own in spans:
        rows.append(segments.means(frames.hidden, own))
        times += [frames.interval(first, end, "")[1:3] for first, end in own]
    start_s = caption.span[0] if caption.span else 0.0
    return Segments(np.concatenate(rows), start_s + np.reshape(times, (-1, 2)))


class FrameMeans(FromFrames):
    """Even steps, each the direction of the frames' principal components around it.

    Pauses are kept, since VAD would also drop the faint ends of words. Words take them in.
    """

    # Each of an encoder's frames has heard much of its word.
    acoustic_scale = 0.15
    kernel_rate = 0.5

    def fit(
        self, captions: Sequence[Caption], options: EncoderOptions, key: Array, progress: Progress
    ) -> None:
        super().fit(captions, options, key, progress)
        encoded = self.sample(captions, progress)[1]
        speech = [frames.speech() for frames in encoded]
        if not any(map(len, speech)):
            raise InputError(f"{captions[0].place}: no caption has speech")
        self.arrays = fit_components([frames.hidden for frames in encoded], speech)._asdict()

    def _steps(self, frames: Frames) -> tuple[Frames, Spans]:
        width, step = map(frames.clock.frames, (_SMOOTHING_S, _STEP_S))
        hidden = ndimage.uniform_filter1d(Components(**self.arrays).of(frames.hidden), width | 1, 0)
        steps = between(np.r_[0 : len(hidden) : step, len(hidden)])
        return frames._replace(hidden=unit_rows(hidden)), steps

    def encode(self, captions: Sequence[Caption], progress: Progress = silent) -> list[Segments]:
        by_caption = caption_frames(self.encoder(captions), captions, progress)
        return [
            _pooled(caption, len(self.arrays["spreads"]), map(self._steps, own))
            for caption, own in zip(captions, by_caption, strict=True)
        ]


class UnitMeans(FromFrames):
    """The mean of the frames in each unit. Its costs do not depend on the other captions."""

    def fit(
        self, captions: Sequence[Caption], options: EncoderOptions, key: Array, progress: Progress
    ) -> None:
        super().fit(captions, options, key, progress)
        encoder, encoded = self.sample(captions, progress)
        if not encoder.quantised_by:
            if (codebook := fit_codebook(encoded, options.encoder.codes, key)) is None:
                raise InputError(f"{captions[0].place}: no caption has speech")
            self.arrays = {"codebook": codebook}
        self.settings["penalty"] = self._units(encoder, encoded)[1]

    def _units(
        self, encoder: Encoder, encoded: Sequence[Frames]
    ) -> tuple[list[UnitSequence], float]:
        config = dataclasses.replace(_UNITS, penalty=self.settings.get("penalty"))
        if encoder.quantised_by:
            return find_units(
                encoder, encoded, dataclasses.replace(config, frame_cost="log_probability")
            )
        return find_units(encoder, encoded, config, codebook=self.arrays["codebook"])

    def encode(self, captions: Sequence[Caption], progress: Progress = silent) -> list[Segments]:
        encoder = self.encoder(captions)
        found: list[Segments] = []
        by_caption = caption_frames(encoder, captions, progress)
        while some := list(itertools.islice(by_caption, _AT_ONCE)):
            spans = defaultdict(list)
            for frames, edges, _ in self._units(encoder, [f for own in some for f in own])[0]:
                spans[int(frames.recording)].append((frames, between(edges)))
            indices = range(len(found), len(found) + len(some))
            found += [_pooled(captions[index], encoder.size, spans[index]) for index in indices]
        return found
