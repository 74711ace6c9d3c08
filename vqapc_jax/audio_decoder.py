"""Decoding the sound of an audio or video file with PyAV, at the file's own rate."""

import contextlib
import io
import itertools
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import av
import numpy as np
from jaxtyping import Float32

from vqapc_jax import audio_length, limits
from vqapc_jax.errors import InputError, blaming

Block = Float32[np.ndarray, "channels samples"]

# FFmpeg's names of the containers that are read, and their extensions. None of them can refer to
# another file or a URL, as playlists do.
_CONTAINERS = {
    "wav": "wav wave bwf rf64",
    "w64": "w64",
    "aiff": "aif aiff aifc",
    "au": "au snd",
    "caf": "caf",
    "nistsphere": "sph nist wv1 wv2",
    "flac": "flac",
    "wv": "wv",
    "ape": "ape",
    "shn": "shn",
    "ogg": "ogg oga ogv opus spx",
    "mp3": "mp3 mp2 mpga",
    "aac": "aac",
    "ac3": "ac3",
    "eac3": "eac3",
    "amr": "amr awb",
    "dss": "dss",
    "mov": "m4a m4b m4v mp4 mov qta 3gp 3gpp 3ga 3g2",
    "matroska": "mka mkv webm weba",
    "asf": "wma wmv asf",
    "avi": "avi",
    "flv": "flv",
    "mpeg": "mpg mpeg vob",
    "mpegts": "ts mts m2ts",
    "mxf": "mxf",
    "dv": "dv",
    "rm": "ra rm",
}
SUFFIXES = frozenset(f".{each}" for listed in _CONTAINERS.values() for each in listed.split())
_OPTIONS = {
    "format_whitelist": ",".join(_CONTAINERS),
    "protocol_whitelist": "none",
    # Searching a WAV's first 32 packets for a compressed stream takes most of its opening.
    "max_probe_packets": "1",
}
# For these, and for an MP3 without a Xing header, FFmpeg guesses a duration from the size.
_STATE_NO_LENGTH = ("aac", "ac3", "eac3", "amr", "dss", "mpeg", "mpegts")
# These keep time by a clock, so sound may start after the picture, or have gaps.
_CLOCKED = ("mov", "matroska", "flv", "mpeg", "mpegts")
_SHORTEST_GAP_S = 0.05
# The last picture of a video may have no duration.
_LONGEST_PICTURE_S = 1.0
_AMR_FRAME_S, _AMR_PAUSE_BYTES = 0.02, 6

_BLOCK_S = 4
# Float files come at any integer scale. Far above that, a spectrum would overflow.
_LARGEST_SAMPLE = 2**32


@contextlib.contextmanager
def open_decoder(path: str | Path) -> Iterator["Decoder"]:
    """Open a file and check its header. Errors in the block are given the file's name."""
    with blaming(path):
        try:
            status = Path(path).stat()
            if not stat.S_ISREG(status.st_mode):
                raise InputError("is a folder, pipe or device, and audio must be a file")
            if not status.st_size:
                raise InputError("the file is empty")
            with (
                _File(path) as file,
                av.open(file, "r", container_options=_OPTIONS, metadata_errors="ignore") as media,
            ):
                yield Decoder(file, media)
        except av.FFmpegError as error:
            raise InputError(
                "cannot be read as audio: it is damaged, cut short or in another format"
            ) from error
        except OSError as error:
            raise InputError(error.strerror) from error


class _File(io.FileIO):
    """FFmpeg is given an open file, since it would take a name for a URL."""

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        try:
            return super().seek(offset, whence)
        # FFmpeg follows placeholder sizes past what a file system allows, and copes with a refusal.
        except OSError:
            return -1


class Decoder:
    """The sound track that a player would choose.

    Attributes:
        rate: Samples a second.
        channels: How many there are.
        stated_s: The length of the sound according to the file, or None where it gives none.
        seekable: Whether `blocks` can start at any sample.
    """

    def __init__(self, file: _File, media: av.container.InputContainer) -> None:
        self._media, self._format = media, media.format.name.partition(",")[0]
        if not media.streams.audio:
            raise InputError("has no sound track")
        stream: Any = media.streams.best("audio")
        if stream is None or stream.codec_context is None or not stream.channels:
            raise InputError("cannot be read as audio: its encoding is unknown or damaged")
        self._stream, self.rate, self.channels = stream, stream.rate, stream.channels
        if self.rate not in (rates := limits.SAMPLE_RATES):
            raise InputError(f"its rate, {self.rate:,} Hz, is not {rates[0]:,} to {rates[-1]:,}")
        self._origin_s = (media.start_time or 0) / av.time_base

        packets = media.demux()
        first = next(packet for packet in packets if packet.stream.index == stream.index)
        self._packets: Iterator[Any] = itertools.chain([first], packets)
        position, first_byte = file.tell(), first.pos or 0
        if self._format == "ogg":
            audio_length.check_last_ogg_page(file)
        elif first_byte and stream.bit_rate and self._format != "avi":
            audio_length.check_sound_chunk(file, first_byte, stream.bit_rate / 8)
        self.stated_s, self._video_s = self._stated_lengths(file.seek(0, io.SEEK_END) - first_byte)
        file.seek(position)
        _check_hours(self.stated_s or self._video_s or 0)
        lossless = self._format == "flac" or (
            stream.name.startswith("pcm_") and self._format in ("wav", "w64", "aiff", "nistsphere")
        )
        self.seekable = lossless and self.stated_s is not None

    def _stated_lengths(self, size: int) -> tuple[float | None, float | None]:
        """The length of the sound, or else that of all tracks. `size` bytes follow the header."""
        stream, media = self._stream, self._media
        # FFmpeg shortens an AVI's duration in proportion to what the file has lost.
        ticks = stream.frames if self._format == "avi" else stream.duration
        length_s = float((ticks or 0) * stream.time_base)
        if self._format in _STATE_NO_LENGTH or (
            self._format == "mp3" and abs(length_s * stream.bit_rate / 8 - size) < 1
        ):
            return None, None
        if length_s and self._format != "asf":
            start_s = float((stream.start_time or 0) * stream.time_base) - self._origin_s
            delayed = self._format in _CLOCKED and start_s > _SHORTEST_GAP_S
            return start_s * delayed + length_s, None
        if not media.duration:
            return None, None
        whole_s = media.duration / av.time_base
        return (whole_s, None) if len(media.streams) == 1 else (None, whole_s)

    def blocks(self, start: int = 0) -> Iterator[tuple[int, Block]]:
        """Yield consecutive blocks at a full scale of 1, each with the index of its first sample.

        The first begins at or before the sample `start`. At the end of the file, what was decoded
        is checked against what the file states. A decoder serves one call.
        """
        offset = self._stream.start_time or 0
        if seeks := self.seekable and start > 0:
            last = round((self.stated_s or 0) * self.rate) - 1
            try:
                self._media.seek(offset + min(start, last), stream=self._stream)
            # FFmpeg cannot find the last few frames of a FLAC file.
            except av.FFmpegError:
                self._media.seek(offset, stream=self._stream)
            self._packets = self._media.demux()
        queue, size, first = av.AudioFifo(), _BLOCK_S * self.rate, 0
        for frame in self._frames():
            if seeks:
                first, seeks = frame.pts - offset, False
            for part in self._after_silence(frame, first + queue.samples):
                part.pts = None
                try:
                    queue.write(part)
                except ValueError:
                    at_s = (first + queue.samples) / self.rate
                    raise InputError(f"changes its rate or channels at {at_s:.2f} s") from None
                # A second is held back, so that the codec's padding can be cut off.
                while queue.samples > size + self.rate:
                    yield first, _as_block(queue.read(size))
                    first += size
                    _check_hours(first / self.rate)
        end = first + queue.samples
        if self.stated_s is not None:
            audio_length.check_length(end / self.rate, self.stated_s)
            if end / self.rate < self.stated_s + audio_length.PADDING_S:
                end = min(end, round(self.stated_s * self.rate))
        if end > first:
            yield first, _as_block(queue.read(end - first))

    def _frames(self) -> Iterator[Any]:
        index, reached_s, failed = self._stream.index, 0.0, False
        for packet in self._packets:
            if self._video_s:
                end = ((packet.pts or 0) + (packet.duration or 0)) * (packet.time_base or 0)
                reached_s = max(reached_s, min(float(end), self._video_s))
            if packet.stream.index != index:
                continue
            try:
                frames = packet.decode()
            except av.FFmpegError:
                # FFmpeg lacks the comfort noise that AMR sends in a pause.
                pause = self._stream.name.startswith("amr") and packet.size <= _AMR_PAUSE_BYTES
                frames = [self._silence(round(_AMR_FRAME_S * self.rate))] if pause else []
                failed |= not pause
            if frames and failed and packet.size:
                raise InputError("is damaged in the middle, or files were joined")
            yield from frames
        if self._video_s:
            audio_length.check_length(reached_s, self._video_s, _LONGEST_PICTURE_S)
        # What follows the last frame of an MP3 is a tag.
        elif failed and self.stated_s is None and self._format != "mp3":
            raise InputError("is cut short: it ends inside a frame")

    def _after_silence(self, frame: Any, position: int) -> Iterator[Any]:
        """The frame, after enough silence from the sample `position` on to keep it on time."""
        if self._format in _CLOCKED and frame.pts is not None:
            gap = round((frame.time - self._origin_s) * self.rate) - position
            for done in range(0, gap, self.rate) if gap > _SHORTEST_GAP_S * self.rate else ():
                yield self._silence(min(gap - done, self.rate))
        yield frame

    def _silence(self, samples: int) -> av.AudioFrame:
        stream = self._stream
        frame = av.AudioFrame(stream.format, stream.layout, samples)
        frame.rate, frame.time_base = self.rate, stream.time_base
        for plane in frame.planes:
            plane.update((b"\x80" if stream.format.bits == 8 else b"\0") * plane.buffer_size)
        return frame


def _check_hours(seconds: float) -> None:
    limits.check_limit(seconds / 3600, limits.RECORDING_HOURS, "hours long")


def _as_block(frame: Any) -> Block:
    stored = frame.to_ndarray()
    stored = stored if frame.format.is_planar else stored.reshape(frame.samples, -1).T
    if stored.dtype.kind == "f":
        if not abs(stored).max() <= _LARGEST_SAMPLE:
            raise InputError("holds samples that are NaN, infinite or far beyond full scale")
        return stored.astype(np.float32, copy=False)
    block = stored.astype(np.float32) * np.float32(2.0 ** (1 - frame.format.bits))
    return block - 1 if stored.dtype.kind == "u" else block
