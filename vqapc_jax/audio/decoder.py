"""Decoding a sound track at its own rate, on time, and checking that all of it came."""

from collections.abc import Iterator
from typing import Any

import av
import numpy as np
from jaxtyping import Float32

from vqapc_jax.audio import length
from vqapc_jax.audio.track import SHORTEST_GAP_S, Track, check_hours
from vqapc_jax.core import InputError

Block = Float32[np.ndarray, "channels samples"]

_BLOCK_S = 4
# Where MPEG streams are joined, the clock jumps and a player goes straight on.
_LONGEST_MPEG_GAP_S = 10.0
_LONGEST_VIDEO_FRAME_S = 1.0
_AMR_FRAME_S, _AMR_PAUSE_BYTES, _ALAC_PACKET = 0.02, 6, 4096
# Float files come at any integer scale. Far above that, a spectrum would overflow.
_LARGEST_SAMPLE = 2**32


class Decoder:
    """One pass over a track that has just been opened."""

    def __init__(self, track: Track) -> None:
        self._track, self._packets = track, track.packets
        self._origin_s, self._tick_s = track.origin_s, float(track.stream.time_base)

    def blocks(self, start: int = 0) -> Iterator[tuple[int, Block]]:
        """Yield consecutive blocks at a full scale of 1, each with the index of its first sample.

        The first begins at or before the sample `start`. At the end of the file, what was decoded
        is checked against what the file states.
        """
        track = self._track
        offset = track.stream.start_time or 0
        if seeks := track.seekable and start > 0:
            last = round((track.stated_s or 0) * track.rate) - 1
            try:
                track.media.seek(offset + min(start, last), stream=track.stream)
            # FFmpeg cannot find the last few frames of a FLAC file.
            except av.FFmpegError:
                track.media.seek(offset, stream=track.stream)
            self._packets = track.media.demux()
        queue, size, first = av.AudioFifo(), _BLOCK_S * track.rate, 0
        for frame in self._frames():
            if seeks:
                first, seeks = (frame.pts or 0) - offset, False
            position = first + queue.samples
            # FLAC numbers its samples, which shows a hole even where it states no length.
            if track.format == "flac" and frame.pts != offset + position:
                raise InputError(
                    f"is damaged at {position / track.rate:.2f} s, or files were joined"
                )
            for part in self._after_silence(frame, position):
                part.pts = None
                try:
                    queue.write(part)
                except ValueError:
                    raise InputError(
                        f"changes its channels at {position / track.rate:.2f} s"
                    ) from None
                # A second is held back, so that the codec's padding can be cut off.
                while queue.samples > size + track.rate:
                    yield first, _as_block(queue.read(size))
                    first += size
                    check_hours(first / track.rate)
        end = first + queue.samples
        if track.stated_s is not None:
            # FFmpeg's CAF files count their last packet as full.
            slack_s = (
                _ALAC_PACKET / track.rate * (track.format == "caf" and track.codec.name == "alac")
            )
            length.check_length(end / track.rate, track.stated_s, slack_s)
            if end / track.rate < track.stated_s + length.PADDING_S:
                end = min(end, round(track.stated_s * track.rate))
        if end > first:
            yield first, _as_block(queue.read(end - first))

    def _demux(self) -> Iterator[Any]:
        """The sound's packets. At the end, all tracks together must have their stated length."""
        track = self._track
        reached_s = 0.0
        starts: dict[int, int] = {}
        try:
            for packet in self._packets:
                if track.video_s and packet.pts is not None:
                    # The last video frame has no duration, and may last as long as the one before.
                    step = packet.pts - starts.get(packet.stream.index, packet.pts)
                    end = packet.pts + max(packet.duration or 0, step)
                    starts[packet.stream.index] = packet.pts
                    reached_s = max(reached_s, min(float(end * packet.time_base), track.video_s))
                if packet.stream.index == track.stream.index:
                    yield packet
        except av.FFmpegError:
            if not track.tagged:
                raise
        if track.video_s:
            length.check_length(reached_s, track.video_s, _LONGEST_VIDEO_FRAME_S)

    def _frames(self) -> Iterator[Any]:
        track = self._track
        # An MP3 without a header may have tags anywhere, and nothing shows what it has lost.
        failed, lenient = False, track.format == "mp3" and track.stated_s is None
        for packet in self._demux():
            try:
                frames = track.codec.decode(packet)
            except av.FFmpegError:
                # FFmpeg lacks the comfort noise that AMR sends in a pause.
                pause = track.codec.name.startswith("amr") and packet.size <= _AMR_PAUSE_BYTES
                frames = [self._silence(round(_AMR_FRAME_S * track.rate))] if pause else []
                failed |= not (pause or lenient)
            if frames and failed and packet.size:
                raise InputError("is damaged in the middle, or files were joined")
            if frames and frames[0].rate != track.rate:
                raise InputError(f"changes its rate from {track.rate:,} to {frames[0].rate:,} Hz")
            yield from frames
        if failed and track.stated_s is None and not (track.tagged or track.video_s):
            raise InputError("is cut short: it ends inside a frame")

    def _after_silence(self, frame: Any, position: int) -> Iterator[Any]:
        """The frame, after enough silence from the sample `position` on to keep it on time."""
        track = self._track
        if track.clocked and frame.pts is not None:
            gap_s = frame.pts * self._tick_s - self._origin_s - position / track.rate
            if track.format.startswith("mpeg") and abs(gap_s) > _LONGEST_MPEG_GAP_S:
                self._origin_s += gap_s
            elif gap_s > SHORTEST_GAP_S:
                for left in range(round(gap_s * track.rate), 0, -track.rate):
                    yield self._silence(min(left, track.rate))
        yield frame

    def _silence(self, samples: int) -> av.AudioFrame:
        track = self._track
        stream = track.stream
        frame = av.AudioFrame(stream.format, stream.layout, samples)
        frame.rate, frame.time_base = track.rate, stream.time_base
        for plane in frame.planes:
            plane.update((b"\x80" if stream.format.bits == 8 else b"\0") * plane.buffer_size)
        return frame


def _as_block(frame: Any) -> Block:
    stored = frame.to_ndarray()
    stored = stored if frame.format.is_planar else stored.reshape(frame.samples, -1).T
    if stored.dtype.kind == "f":
        if not abs(stored).max() <= _LARGEST_SAMPLE:
            raise InputError("holds samples that are NaN, infinite or far beyond full scale")
        return stored.astype(np.float32, copy=False)
    block = stored.astype(np.float32) * np.float32(2.0 ** (1 - frame.format.bits))
    return block - 1 if stored.dtype.kind == "u" else block
