"""Opening the sound track of an audio or video file with PyAV, and checking its header."""

import contextlib
import io
import itertools
import re
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import av

from vqapc_jax.audio import length
from vqapc_jax.core import InputError, limits
from vqapc_jax.core.errors import reading_file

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
# These keep time by a clock, so sound may start after the video, or have gaps.
_CLOCKED = ("mov", "matroska", "avi", "flv", "mpeg", "mpegts")
SHORTEST_GAP_S = 0.07
_PLAIN = ("wav", "w64", "aiff", "nistsphere")


@contextlib.contextmanager
def open_track(path: str | Path) -> Iterator["Track"]:
    """Open a file and check its header. Errors in the block are given the file's name."""
    with reading_file(path):
        try:
            status = Path(path).stat()
            if not stat.S_ISREG(status.st_mode):
                raise InputError("is a folder, pipe or device, and audio must be a file")
            if not status.st_size:
                raise InputError("the file is empty")
            with _File(path) as file:
                options = _OPTIONS | {"skip_initial_bytes": str(length.tag_bytes(file))}
                file.seek(0)
                with av.open(
                    file, "r", container_options=options, metadata_errors="ignore"
                ) as media:
                    yield Track(file, media)
        except av.FFmpegError as error:
            raise InputError(
                "cannot be read as audio: it is damaged, cut short or in another format"
            ) from error


class _File(io.FileIO):
    """FFmpeg is given an open file, since it would take a name for a URL."""

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        try:
            return super().seek(offset, whence)
        # FFmpeg follows placeholder sizes past what a file system allows, and copes with a refusal.
        except OSError:
            return -1


class Track:
    """The sound track that a player would choose.

    Attributes:
        rate: Samples a second.
        channels: How many there are.
        stated_s: The length of the sound according to the file, or None where it gives none.
        video_s: Where it gives none, the length of all tracks together, if it gives that.
        seekable: Whether decoding can start at any sample.
        clocked: Whether timestamps, counted from `origin_s`, place the sound.
        tagged: Whether a tag ends the file.
        packets: Those of all tracks, from the sound's first on.
    """

    def __init__(self, file: _File, media: av.container.InputContainer) -> None:
        self.media, self.format = media, media.format.name.partition(",")[0]
        if not media.streams.audio:
            raise InputError("has no sound track")
        stream: Any = media.streams.best("audio")
        if stream is None or stream.codec_context is None or not stream.channels:
            raise InputError("cannot be read as audio: its encoding is unknown or damaged")
        if stream.name.startswith("g726"):
            raise InputError("is in G.721 or G.726, whose order of bits cannot be told")
        self.stream, self.rate, self.channels = stream, stream.rate, stream.channels
        if self.rate not in (rates := limits.SAMPLE_RATES):
            raise InputError(f"its rate, {self.rate:,} Hz, is not {rates[0]:,} to {rates[-1]:,}")
        self.origin_s = (media.start_time or 0) / av.time_base
        self.clocked = self.format in _CLOCKED or (self.format == "asf" and len(media.streams) > 1)

        packets = media.demux()
        first = next(packet for packet in packets if packet.stream.index == stream.index)
        self.packets: Iterator[Any] = itertools.chain([first], packets)
        position, first_byte = file.tell(), first.pos or 0
        self.codec, self.tagged = _right_codec(file, stream), length.ends_in_a_tag(file)
        self.stated_s, self.video_s = self._stated_lengths(file.seek(0, io.SEEK_END) - first_byte)
        if self.format == "ogg":
            length.check_last_ogg_page(file)
        elif first_byte and stream.bit_rate and self.format != "avi":
            sized = length.check_sound_chunk(file, first_byte, stream.bit_rate / 8)
            self.stated_s = self.stated_s if sized and self.codec.name == stream.name else None
        file.seek(position)
        check_hours(self.stated_s or self.video_s or 0)
        # FFmpeg seeks by the header's bytes a second, which some writers get wrong.
        bits = re.fullmatch(r"pcm_(?:[suf](\d+)\w*|alaw|mulaw)", self.codec.name)
        plain = bits and stream.bit_rate == self.rate * self.channels * int(bits[1] or 8)
        exact = self.format == "flac" or (plain and self.format in _PLAIN)
        self.seekable = bool(exact) and self.stated_s is not None

    def _stated_lengths(self, size: int) -> tuple[float | None, float | None]:
        """The length of the sound, or else that of all tracks. `size` bytes follow the header."""
        stream, media = self.stream, self.media
        # FFmpeg shortens an AVI's duration in proportion to what the file has lost.
        ticks = stream.frames if self.format == "avi" else stream.duration
        length_s = float((ticks or 0) * stream.time_base)
        if self.format in _STATE_NO_LENGTH or (
            self.format == "mp3" and abs(length_s * stream.bit_rate / 8 - size) < 1
        ):
            return None, None
        # In a piece of a longer recording, these may state its end and not its length.
        if self.format in ("ogg", "matroska") and self.origin_s > SHORTEST_GAP_S:
            return None, None
        if length_s and self.format != "asf":
            start_s = float((stream.start_time or 0) * stream.time_base) - self.origin_s
            delayed = self.clocked and start_s > SHORTEST_GAP_S
            return start_s * delayed + length_s, None
        if not media.duration:
            return None, None
        whole_s = media.duration / av.time_base
        return (whole_s, None) if len(media.streams) == 1 else (None, whole_s)


def _right_codec(file: _File, stream: Any) -> Any:
    """FFmpeg takes a big-endian WAV for little-endian, and 24 bits in 4 bytes for floats."""
    file.seek(0)
    name = "pcm_s32le" if stream.name == "pcm_f24le" else stream.name
    name = re.sub("(?<=[0-9])le$", "be", name) if file.read(4) == b"RIFX" else name
    if name == stream.name:
        return stream.codec_context
    codec: Any = av.CodecContext.create(name, "r")
    codec.sample_rate, codec.layout = stream.rate, stream.layout
    return codec


def check_hours(seconds: float) -> None:
    limits.check_limit(seconds / 3600, limits.RECORDING_HOURS, "hours long")
