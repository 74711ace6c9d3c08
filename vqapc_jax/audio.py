"""Reading audio of any rate and channel count as 16 kHz mono."""

import collections
import contextlib
import io
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
import soxr
from jaxtyping import Float32

from vqapc_jax.errors import InputError
from vqapc_jax.timebase import SAMPLE_RATE

Samples = Float32[np.ndarray, " samples"]

_BLOCK_S = 30
_UNKNOWN_LENGTH = 2**63 - 1


class _SoundFile(soundfile.SoundFile):
    def seekable(self) -> bool:
        # libsndfile's seeks land late in Vorbis and upset the MP3 decoder. soundfile seeks after
        # every read unless this says that it cannot.
        return self.format not in ("OGG", "MP3") and super().seekable()


@contextlib.contextmanager
def _open(path: Path) -> Iterator[soundfile.SoundFile]:
    try:
        # Python opens the file because libsndfile reports every such failure as "System error".
        with path.open("rb") as raw:
            if not os.fstat(raw.fileno()).st_size:
                raise InputError(f"{path}: the file is empty")
            with _SoundFile(raw.fileno(), closefd=False) as file:
                if file.frames == _UNKNOWN_LENGTH:
                    raise InputError(
                        f"{path}: the header gives no length, as when audio is encoded to a pipe; "
                        "encode it again to a file"
                    )
                yield file
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except soundfile.LibsndfileError as error:
        raise InputError(f"{path}: cannot be read as audio: {error.error_string}") from error


def _read_mono(file: soundfile.SoundFile, count: int, path: Path) -> Samples:
    samples = file.read(count, dtype="float32", always_2d=True).mean(axis=1)
    if not np.isfinite(samples).all():
        raise InputError(f"{path}: holds samples that are NaN or infinite")
    return samples


def duration_s(path: Path) -> float:
    """The length of a file according to its header."""
    with _open(path) as file:
        return file.frames / file.samplerate


def stream_audio(path: Path) -> Iterator[Samples]:
    """Yield a file in consecutive blocks, so that its length does not matter."""
    with _open(path) as file:
        resampler = soxr.ResampleStream(file.samplerate, SAMPLE_RATE, num_channels=1)
        while len(block := _read_mono(file, _BLOCK_S * file.samplerate, path)):
            yield resampler.resample_chunk(block)
        yield resampler.resample_chunk(block, last=True)


def read_audio(path: Path) -> Samples:
    """A whole file, with full scale at 1."""
    return np.concatenate(list(stream_audio(path)))


def check_decodes(paths: Iterable[Path]) -> None:
    """Read each file to its end, since a header does not show damage further on."""
    for path in paths:
        collections.deque(stream_audio(path), maxlen=0)


def _move(file: soundfile.SoundFile, position: int, target: int) -> None:
    if file.seekable():
        file.seek(target)
        return
    block = _BLOCK_S * file.samplerate
    for reached in range(position if position <= target else file.seek(0), target, block):
        file.read(min(block, target - reached), dtype="float32")


def read_clips(path: Path, spans_s: Iterable[tuple[float, float]]) -> Iterator[Samples]:
    """Yield the audio of each `(start, end)`, cut short where the file ends.

    Ogg and MP3 are decoded from the beginning for each span that starts before the previous one.
    """
    with _open(path) as file:
        # What has been read from sample `first` on, kept for spans that overlap.
        first, held = 0, np.zeros(0, np.float32)
        for span in spans_s:
            start, end = (round(min(time * file.samplerate, file.frames)) for time in span)
            if not first <= start <= first + len(held):
                _move(file, first + len(held), start)
                held = held[:0]
            first, held = start, held[start - first :]
            held = np.append(held, _read_mono(file, max(end - start - len(held), 0), path))
            yield soxr.resample(held[: end - start], file.samplerate, SAMPLE_RATE)


def encode_audio(samples: Samples, format: str, **options: Any) -> bytes:
    """The bytes of an audio file, such as "FLAC" or "MP3". Options are `soundfile.write`'s."""
    # In memory first, so that a full disk is an `OSError` from whoever writes the bytes.
    file = io.BytesIO()
    soundfile.write(file, samples.clip(-1, 1), SAMPLE_RATE, format=format, **options)
    return file.getvalue()
