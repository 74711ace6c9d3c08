"""Cutting audio into windows that attention can hold, and packing short ones into rows."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from vqapc_jax.config import FeatureConfig
from vqapc_jax.core import blaming
from vqapc_jax.core.timebase import SHIFT_SAMPLES, count_frames, to_frames
from vqapc_jax.encoding.interface import Audio, need_samples
from vqapc_jax.encoding.wav2vec2.network import Architecture
from vqapc_jax.features.pieces import stream_pieces
from vqapc_jax.features.vad import find_speech
from vqapc_jax.log_mel import check_finite_samples

# In frames: about 20 s, which is as much as these models were trained on, and 1.3 s.
LONGEST, CONTEXT = 1023, 64
_LONG_PAUSE = to_frames(0.3)
# A row's length is a multiple of the first, so at most eight shapes are compiled.
_ROW_STEP, _SHARED_ROW = 128, 512


class Window(NamedTuple):
    recording: str
    first_frame: int  # of those that are kept
    samples: np.ndarray
    frames: int
    kept: slice  # the others are only context


def _pauses(samples: np.ndarray, sizes: Architecture) -> list[int]:
    """The frame in the middle of each long pause between two spans of speech."""
    pieces = stream_pieces("", [samples], FeatureConfig(piece_s=60))
    gaps = np.concatenate([find_speech(piece) for piece in pieces]).ravel()[1:-1].reshape(-1, 2)
    middles = gaps[gaps[:, 1] - gaps[:, 0] >= _LONG_PAUSE].mean(axis=1)
    return (middles * SHIFT_SAMPLES // sizes.hop).astype(int).tolist()


def _windows(name: str, blocks: Iterable[np.ndarray], sizes: Architecture) -> Iterator[Window]:
    pending, first, skipped = np.zeros(0, np.float32), 0, 0
    most = (LONGEST - 1) * sizes.hop + sizes.width

    def frames_in(samples: np.ndarray) -> int:
        return count_frames(len(samples), sizes.width, sizes.hop)

    def take(frames: int, context: int = 0) -> Window:
        nonlocal pending, first, skipped
        end, samples = frames - context, pending[: (frames - 1) * sizes.hop + sizes.width]
        window = Window(name, first, samples, frames, slice(skipped, end))
        pending, first = pending[(end - context) * sizes.hop :], first + end - skipped
        skipped = context
        return window

    def utterances() -> list[Window]:
        cuts = [cut for cut in _pauses(pending[:most], sizes) if skipped < cut < frames_in(pending)]
        return [take(frames) for frames in np.diff([0, *cuts]).tolist()]

    for block in blocks:
        with blaming(name):
            check_finite_samples(block)
        pending = np.concatenate([pending, block], dtype=np.float32)
        while frames_in(pending) > LONGEST:
            yield from utterances() or [take(LONGEST, CONTEXT)]
    yield from utterances() if first else ()
    if frames := frames_in(pending):
        yield Window(name, first, pending, frames, slice(skipped, frames))


def cut_windows(audio: Iterable[Audio], sizes: Architecture) -> Iterator[Window]:
    """A recording of up to `LONGEST` frames is one window.

    A longer one is cut at its pauses, since the models have only met one utterance at a time. Where
    it has none, windows overlap, so that each frame has `CONTEXT` on both sides.
    """
    for name, blocks in audio:
        yield from _windows(name, need_samples(name, blocks), sizes)


def row_length(slots: int) -> int:
    return -(-slots // _ROW_STEP) * _ROW_STEP


def pack_rows(slots: Sequence[int]) -> list[list[int]]:
    """The indices of the windows in each row, by first-fit decreasing.

    >>> pack_rows([300, 700, 200, 60, 100])
    [[1, 3], [0, 2], [4]]
    """
    rows: list[list[int]] = []
    room: list[int] = []
    for index in sorted(range(len(slots)), key=lambda index: -slots[index]):
        row = next((row for row, left in enumerate(room) if left >= slots[index]), len(rows))
        if row == len(rows):
            rows.append([])
            room.append(max(_SHARED_ROW, row_length(slots[index])))
        rows[row].append(index)
        room[row] -= slots[index]
    return rows
