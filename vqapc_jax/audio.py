"""Reading audio of any rate and channel count as 16 kHz mono."""

import collections
import contextlib
import io
import os
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
import soxr
from jaxtyping import Float32

from vqapc_jax import limits, truncation
from vqapc_jax.errors import InputError, blaming
from vqapc_jax.files import map_files
from vqapc_jax.timebase import SAMPLE_RATE

Samples = Float32[np.ndarray, " samples"]

_BLOCK_S, _BLOCK_SAMPLES = 30, 2**23
_HEAD_BYTES = 1024
_UNKNOWN_LENGTH = 2**63 - 1
# Float files come at any integer scale. Far above that, a spectrum would overflow.
_LARGEST_SAMPLE = 2**32
# The sum of the channels has cancelled when it has under this share of the loudest one's energy.
_CANCELLED = 0.1


class _SoundFile(soundfile.SoundFile):
    def seekable(self) -> bool:
        # libsndfile's seeks land late in Vorbis and upset the MP3 decoder. soundfile seeks after
        # every read unless this says that it cannot.
        return self.format not in ("OGG", "MP3") and super().seekable()


@contextlib.contextmanager
def _open(path: Path) -> Iterator[soundfile.SoundFile]:
    """Errors in the block are given the file's name."""
    with blaming(path):
        try:
            status = path.stat()
            if not stat.S_ISREG(status.st_mode):
                raise InputError("is a folder, pipe or device, and audio must be a file")
            if not status.st_size:
                raise InputError("the file is empty")
            # Python opens the file because libsndfile reports every such failure as "System error".
            with path.open("rb", buffering=0) as raw:
                # soundfile opens files one at a time, so any wait for the disk had better be here.
                head = raw.read(_HEAD_BYTES)
                raw.seek(0)
                with _SoundFile(raw.fileno(), closefd=False) as file:
                    _check_header(file, head)
                    yield file
        except OSError as error:
            raise InputError(error.strerror) from error
        except soundfile.LibsndfileError as error:
            tool = "sph2pipe, if it is shorten-coded" if path.suffix.lower() == ".sph" else "ffmpeg"
            raise InputError(
                f"cannot be read as audio: {error.error_string.rstrip('.')}; "
                f"convert it to WAV or FLAC with {tool}"
            ) from error


def _check_header(file: soundfile.SoundFile, head: bytes) -> None:
    if file.frames == _UNKNOWN_LENGTH:
        raise InputError(
            "the header gives no length, as when audio is encoded to a pipe; "
            "encode it again to a file"
        )
    if file.samplerate not in (rates := limits.SAMPLE_RATES):
        raise InputError(f"its rate, {file.samplerate:,} Hz, is not {rates[0]:,} to {rates[-1]:,}")
    limits.check_limit(file.frames / file.samplerate / 3600, limits.RECORDING_HOURS, "hours long")
    truncation.check_chunks(file.extra_info)
    if file.format == "NIST":
        truncation.check_sphere(head, file.frames)


def _block_frames(file: soundfile.SoundFile) -> int:
    return min(_BLOCK_S * file.samplerate, _BLOCK_SAMPLES // file.channels)


def _read_mono(file: soundfile.SoundFile, count: int) -> Samples:
    channels = file.read(count, dtype="float32", always_2d=True)
    if not abs(channels).max(initial=0) <= _LARGEST_SAMPLE:
        raise InputError("holds samples that are NaN, infinite or far beyond full scale")
    mean = channels.mean(axis=1)
    if file.channels > 1:
        # Two leads of a microphone give one sound with opposite signs, and their mean is silence.
        energies = np.einsum("tc,tc->c", channels, channels)
        if mean @ mean * file.channels**2 < _CANCELLED * energies.max():
            return channels[:, energies.argmax()].copy()
    return mean


def duration_s(path: Path) -> float:
    """The length of a file according to its header."""
    with _open(path) as file:
        return file.frames / file.samplerate


def stream_audio(path: str | Path) -> Iterator[Samples]:
    """Yield a file in consecutive blocks, so that its length does not matter."""
    path = Path(path)
    with _open(path) as file:
        resampler = soxr.ResampleStream(file.samplerate, SAMPLE_RATE, num_channels=1)
        first_byte, frames = os.lseek(file.name, 0, os.SEEK_CUR), 0
        while len(block := _read_mono(file, min(_block_frames(file), file.frames - frames))):
            frames += len(block)
            yield resampler.resample_chunk(block)
        if file.format == "MP3":
            last_byte = os.lseek(file.name, 0, os.SEEK_CUR)
            with path.open("rb") as raw:
                truncation.check_mp3(raw, first_byte, last_byte, frames / max(file.frames, 1))
        yield resampler.resample_chunk(block, last=True)


def read_audio(path: str | Path) -> Samples:
    """A whole file, with full scale at 1."""
    return np.concatenate(list(stream_audio(path)))


def check_decodes(paths: Iterable[Path]) -> None:
    """Read each file to its end, since a header does not show damage further on."""
    map_files(lambda path: collections.deque(stream_audio(path), maxlen=0), paths)


def _move(file: soundfile.SoundFile, position: int, target: int) -> None:
    if file.seekable():
        file.seek(target)
        return
    block = _block_frames(file)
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
            held = np.append(held, _read_mono(file, max(end - start - len(held), 0)))
            yield soxr.resample(held[: end - start], file.samplerate, SAMPLE_RATE)


def encode_audio(samples: Samples, format: str, **options: Any) -> bytes:
    """The bytes of an audio file, such as "FLAC" or "MP3". Options are `soundfile.write`'s."""
    # In memory first, so that a full disk is an `OSError` from whoever writes the bytes.
    file = io.BytesIO()
    soundfile.write(file, samples.clip(-1, 1), SAMPLE_RATE, format=format, **options)
    return file.getvalue()
