"""The audio of captions."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from segmentation.algorithms.spans import Spans
from segmentation.multimodal.captions import Caption
from segmentation.multimodal.segments import to_spans
from vqapc_jax.audio.reading import Samples, duration_s, read_clips
from vqapc_jax.core import InputError
from vqapc_jax.core.progress import Progress, silent
from vqapc_jax.core.timebase import SAMPLE_RATE
from vqapc_jax.features import FeatureConfig, Piece, stream_pieces
from vqapc_jax.log_mel import MEL_BINS

_LONGEST_S = 600
# Times are rounded, and codecs pad.
_SLACK_S = 0.1


class CaptionAudio(NamedTuple):
    caption: Caption
    start_s: float  # within its file
    samples: Samples
    pieces: list[Piece]

    @property
    def duration_s(self) -> float:
        return len(self.samples) / SAMPLE_RATE

    @property
    def log_mel(self) -> np.ndarray:
        none = np.zeros((0, MEL_BINS), np.float32)
        return np.concatenate([none, *(piece.log_mel for piece in self.pieces)])

    @property
    def spans(self) -> Spans:
        """The frames of each of the caption's `times`."""
        if (caption := self.caption).times and not self.pieces:
            raise InputError(f"{caption.place}: the audio is shorter than one frame")
        times = np.reshape(caption.times or (), (-1, 2)) - self.start_s
        return to_spans(times, sum(len(piece.log_mel) for piece in self.pieces))


def span_of(caption: Caption) -> tuple[float, float]:
    """The caption's part of its file, having checked it and its times against the file's header."""
    assert caption.audio
    with caption.blamed():
        length = duration_s(caption.audio)
        start, end = caption.span or (0.0, length)
        if end > length + _SLACK_S:
            raise InputError(f"span ends at {end} s, and {caption.audio} at {length:.2f} s")
        if end - start > _LONGEST_S:
            raise InputError(f"lasts over the limit of {_LONGEST_S} s; give it a span")
        for first, last in caption.times or ():
            if first < start - _SLACK_S or last > end + _SLACK_S:
                raise InputError(
                    f"the times {first} to {last} s lie outside its audio, {start} to {end:.2f} s"
                )
    return start, end


def read_caption_samples(
    captions: Sequence[Caption], progress: Progress = silent
) -> Iterator[tuple[Caption, float, Samples]]:
    """With the start of each in its file. Neighbours that share a file are read in one pass."""
    with progress("Reading audio") as advance:
        for path, group in itertools.groupby(captions, key=lambda caption: caption.audio):
            members = list(group)
            assert path
            spans = [span_of(caption) for caption in members]
            clips = read_clips(path, spans)
            for caption, (start, _) in zip(members, spans, strict=True):
                with caption.blamed():
                    samples = next(clips)
                yield caption, start, samples
                advance(1 / len(captions))


def read_caption_audio(
    captions: Sequence[Caption],
    config: FeatureConfig = FeatureConfig(),
    progress: Progress = silent,
) -> Iterator[CaptionAudio]:
    for caption, start, samples in read_caption_samples(captions, progress):
        pieces = stream_pieces(str(caption.id), [samples], config)
        yield CaptionAudio(caption, start, samples, list(pieces))
