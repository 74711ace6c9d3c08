"""Reading audio of any rate and channel count as 16 kHz mono."""

import collections
import contextlib
import functools
import io
import itertools
import math
import sys
from collections.abc import Generator, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
import soxr
from jaxtyping import Float32

from vqapc_jax.audio.decoder import Block, Decoder
from vqapc_jax.audio.track import open_track
from vqapc_jax.core import InputError
from vqapc_jax.core.files import map_files
from vqapc_jax.core.timebase import SAMPLE_RATE

Samples = Float32[np.ndarray, " samples"]
SpanSeconds = tuple[float, float]

WHOLE: SpanSeconds = 0.0, math.inf

# The sum of the channels has cancelled when it has under this share of the loudest one's energy.
_CANCELLED = 0.1
# Decoding this much is about as quick as opening a file again to seek in it.
_WORTH_SEEKING_S = 10
# About a minute, for spans that overlap.
_BLOCKS_HELD = 16


def _mono(block: Block) -> Samples:
    if len(block) == 1:
        return block[0]
    mean = block.mean(axis=0)
    # Two leads of a microphone give one sound with opposite signs, and their mean is silence.
    energies = np.einsum("ct,ct->c", block, block)
    cancelled = np.einsum("t,t", mean, mean) * len(block) ** 2 < _CANCELLED * energies.max()
    return block[energies.argmax()].copy() if cancelled else mean


def duration_s(path: str | Path) -> float:
    """The length of a file in seconds: what it states, or else what it decodes to."""
    with open_track(path := Path(path)) as track:
        if track.stated_s is not None:
            return track.stated_s
        status = path.stat()
    return _remembered_length_s(path, status.st_ino, status.st_size, status.st_mtime_ns)


def _decoded_length_s(path: Path) -> float:
    with open_track(path) as track:
        return sum(block.shape[1] for _, block in Decoder(track).blocks()) / track.rate


@functools.lru_cache(maxsize=1024)
def _remembered_length_s(path: Path, *version: int) -> float:
    """Kept for each `version` of the file, since every caption in it asks."""
    return _decoded_length_s(path)


class _Cursor:
    """Goes forward through a file, and opens it again to go far back or to seek."""

    def __init__(self, path: Path, channel: int | None, start_s: float) -> None:
        self._path, self._channel = path, channel
        self._open(start_s)

    def _open(self, start_s: float) -> None:
        self._blocks = self._decode(start_s)
        self._held = collections.deque([next(self._blocks)], _BLOCKS_HELD)

    def _decode(self, start_s: float) -> Generator[tuple[int, Samples], None, None]:
        with open_track(self._path) as track:
            self._rate, self._seekable, end = track.rate, track.seekable, 0
            if (channel := self._channel) is not None and channel >= track.channels:
                raise InputError(f"has only {track.channels} of the {channel + 1} channels needed")
            for first, block in Decoder(track).blocks(round(start_s * self._rate)):
                yield first, _mono(block if channel is None else block[channel : channel + 1])
                end = first + block.shape[1]
        yield end, np.zeros(0, np.float32)

    def close(self) -> None:
        self._blocks.close()

    def read(self, start_s: float, end_s: float) -> Iterator[Samples]:
        start, end = (round(min(time * self._rate, sys.maxsize)) for time in (start_s, end_s))
        far = self._seekable and start > self._held[-1][0] + _WORTH_SEEKING_S * self._rate
        if far or start < self._held[0][0]:
            self.close()
            self._open(start_s)
        resampler = soxr.ResampleStream(self._rate, SAMPLE_RATE, num_channels=1)
        for first, block in itertools.chain([*self._held], self._more()):
            if len(part := block[max(start - first, 0) : max(end - first, 0)]):
                yield resampler.resample_chunk(part)
            if first + len(block) >= end:
                break
        yield resampler.resample_chunk(np.zeros(0, np.float32), last=True)

    def _more(self) -> Iterator[tuple[int, Samples]]:
        for block in self._blocks:
            self._held.append(block)
            yield block


def stream_spans(
    path: str | Path, spans_s: Iterable[SpanSeconds], channel: int | None = None
) -> Iterator[Iterator[Samples]]:
    """Read parts of a file in blocks, so that their length does not matter.

    Args:
        path: An audio or video file.
        spans_s: The start and end of each part, in seconds. A part is cut short where the file
            ends. Spans in order of time take one pass. Going back more than a minute in a lossy
            file decodes it from its beginning.
        channel: The one to take, from 0. Unset, all are mixed.

    Yields:
        For each span its 16 kHz blocks, which must be read before the next span is asked for.
    """
    with contextlib.ExitStack() as stack:
        cursor = None
        for start_s, end_s in spans_s:
            if cursor is None:
                cursor = _Cursor(Path(path), channel, start_s)
                stack.callback(cursor.close)
            yield cursor.read(start_s, end_s)


def join_blocks(blocks: Iterable[Samples]) -> Samples:
    """One span of `stream_spans` as one array."""
    return np.concatenate(list(blocks))


def read_clips(path: str | Path, spans_s: Iterable[SpanSeconds]) -> Iterator[Samples]:
    """Yield the audio of each span as one array. The arguments are those of `stream_spans`."""
    return map(join_blocks, stream_spans(path, spans_s))


def read_audio(path: str | Path) -> Samples:
    """A whole audio or video file as 16 kHz mono, with full scale at 1."""
    (samples,) = read_clips(path, [WHOLE])
    return samples


def check_decodes(paths: Iterable[str | Path]) -> None:
    """Read each file to its end, since a header does not show damage further on."""
    map_files(_decoded_length_s, dict.fromkeys(map(Path, paths)))


def encode_audio(samples: Samples, format: str, **options: Any) -> bytes:
    """The bytes of an audio file, such as "FLAC" or "MP3". Options are `soundfile.write`'s."""
    # In memory first, so that a full disk is an `OSError` from whoever writes the bytes.
    file = io.BytesIO()
    soundfile.write(file, samples.clip(-1, 1), SAMPLE_RATE, format=format, **options)
    return file.getvalue()
