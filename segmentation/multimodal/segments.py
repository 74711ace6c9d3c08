"""Phone-level features: one row for each span of a caption's frames."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from segmentation.algorithms.spans import Spans, downsample
from segmentation.lexicon.acoustics import measure_acoustics
from segmentation.lexicon.isolated import widen
from vqapc_jax.core.timebase import FRAMES_PER_SECOND, boundary_seconds
from vqapc_jax.features import Piece
from vqapc_jax.features.mfcc import mfcc

MFCCS, _RESAMPLED_FRAMES = 14, 10
_STEP_FRAMES, _CONTEXT_FRAMES = 4, 6
# How many of the even steps hear each frame.
STEP_OVERLAP = 1 + 2 * _CONTEXT_FRAMES / _STEP_FRAMES
# Levels are in nats of energy. What lies this far under a span's peak is mostly its background.
_RANGE = 10.0


class Segments(NamedTuple):
    values: np.ndarray  # a symbol, or a row of features, for each
    times: Float[np.ndarray, "segments 2"] | None = None


def to_times(spans: Spans) -> Float[np.ndarray, "segments 2"]:
    """Spans of 10 ms frames, in seconds."""
    return boundary_seconds(0) + spans / FRAMES_PER_SECOND


def to_spans(times: Float[np.ndarray, "segments 2"], frames: int) -> Spans:
    """The nearest frames, and at least one for each segment."""
    spans = ((times - boundary_seconds(0)) * FRAMES_PER_SECOND).round().clip(0, frames).astype(int)
    starts = np.minimum(spans[:, 0], frames - 1)
    return np.column_stack([starts, np.maximum(spans[:, 1], starts + 1)])


def cepstra(log_mel: Float[np.ndarray, "frames bins"]) -> Float[np.ndarray, "frames mfccs"]:
    """MFCCs without their mean, which is mostly the speaker and the microphone."""
    if not len(log_mel):
        return np.zeros((0, MFCCS), np.float32)
    terms = mfcc(np.logaddexp(log_mel - log_mel.max(), -_RANGE), MFCCS)
    # Finer terms are smaller, so they are weighted up.
    return (terms - terms.mean(axis=0)) * np.arange(1, MFCCS + 1, dtype=np.float32) ** 0.5 / 10


def resample(frames: Float[np.ndarray, "frames size"], spans: Spans) -> np.ndarray:
    """Each span at ten even steps, end to end. Frames past either end repeat that end.

    >>> resample(np.arange(19.0)[:, None], np.array([[0, 19]])).tolist()
    [[0.0, 2.0, 4.0, 6.0, 8.0, 10.0, 12.0, 14.0, 16.0, 18.0]]
    """
    rows = downsample(frames, spans[:, 0], spans[:, 1], _RESAMPLED_FRAMES)
    return rows.reshape(len(spans), _RESAMPLED_FRAMES * frames.shape[1]).astype(np.float32)


def means(frames: Float[np.ndarray, "frames size"], spans: Spans) -> np.ndarray:
    """The mean of each span's frames."""
    rows = [frames[start:end].mean(axis=0) for start, end in spans]
    return np.array(rows, np.float32).reshape(len(spans), frames.shape[1])


def even_steps(pieces: Sequence[Piece]) -> tuple[np.ndarray, Float[np.ndarray, "segments 2"]]:
    """Speech in steps of about 40 ms, each with the resampled MFCCs of the 160 ms around it."""
    rows, spans = [np.zeros((0, _RESAMPLED_FRAMES * MFCCS), np.float32)], [np.zeros((0, 2), int)]
    for piece in pieces:
        acoustics = measure_acoustics([piece])
        for start, end in widen(acoustics, acoustics.speech) if len(acoustics.speech) else ():
            count = max(1, round((end - start) / _STEP_FRAMES))
            edges = np.linspace(0, end - start, count + 1).round().astype(int)
            steps, reach = np.c_[edges[:-1], edges[1:]], np.array([-1, 1]) * _CONTEXT_FRAMES
            rows.append(resample(cepstra(piece.log_mel[start:end]), steps + reach))
            spans.append(piece.first_frame + start + steps)
    return np.concatenate(rows), to_times(np.concatenate(spans))
