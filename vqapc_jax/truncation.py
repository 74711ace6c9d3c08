"""Audio files that libsndfile would pass off as shorter recordings, without an error."""

import re
from typing import BinaryIO

from vqapc_jax.errors import InputError

_SHORT_CHUNK = re.compile(r"(?:data|SSND|Riff size) : (\d+) \(should be (\d+)\)")
# Programs that write to a pipe cannot know the size, and give one of about 2 or 4 GB.
_PLACEHOLDER_BYTES = 0x7F000000
# Some count the header as sound.
_SLACK_BYTES = 1024
# This holds an MP3's first two frames, or the tags that may follow its last.
_MP3_EDGE_BYTES = 4096
_MP3_REMEDY = "`ffmpeg -i IN.mp3 -c copy OUT.mp3` mends the header"


def _cut_short(share: float, remedy: str = "`ffmpeg -i IN OUT` keeps what is left") -> InputError:
    return InputError(f"is cut short, at {int(100 * share)}% of the length in its header; {remedy}")


def check_chunks(log: str) -> None:
    """For WAV and AIFF. `log` is what libsndfile noted as it read the header."""
    if found := _SHORT_CHUNK.search(log):
        promised, held = map(int, found.groups())
        if held + _SLACK_BYTES < promised < _PLACEHOLDER_BYTES:
            raise _cut_short(held / promised)


def check_sphere(header: bytes, frames: int) -> None:
    found = re.search(rb"sample_count -i (\d+)", header)
    if found and frames < int(found[1]):
        raise _cut_short(frames / int(found[1]))


def check_mp3(raw: BinaryIO, first_byte: int, last_byte: int, share: float) -> None:
    """The decoder went from `first_byte` to `last_byte`, and gave `share` of the header's length.

    It stops at that length, which without a Xing frame is a guess from the first bit rate.
    """
    raw.seek(max(0, first_byte - _MP3_EDGE_BYTES))
    if share < 0.99 and re.search(rb"Xing|Info", raw.read(min(first_byte, _MP3_EDGE_BYTES))):
        raise _cut_short(share, _MP3_REMEDY)
    if raw.seek(0, 2) - last_byte > _MP3_EDGE_BYTES:
        raw.seek(-_MP3_EDGE_BYTES, 2)
        # These two tags may be of any size.
        if not re.search(rb"APETAGEX|LYRICS200", raw.read()):
            raise InputError(f"holds more sound than its header says; {_MP3_REMEDY}")
