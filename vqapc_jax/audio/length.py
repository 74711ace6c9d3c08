"""How long a file says that it is, and the check of that against what it holds."""

import os
import re
import struct
from typing import BinaryIO

from vqapc_jax.core import InputError

# Lossy codecs add a few frames at either end, and the clocks of long videos drift.
_SHORTFALL_S, PADDING_S, _DRIFT = 0.1, 0.5, 1e-3

# FFmpeg takes the length of these from the size of the file, whatever their header says. By first
# four bytes: where the size of the sound stands (before the sound, if negative), how it is written,
# and how many other bytes it counts.
_SIZE_FIELDS = {
    b"RIFF": (-4, "<I", 0),
    b"RIFX": (-4, ">I", 0),
    b"RF64": (28, "<Q", 0),
    b"riff": (-8, "<Q", 24),
    b"FORM": (-12, ">I", 8),
    b"caff": (-12, ">q", 4),
    b".snd": (8, ">I", 0),
}
# Programs that write to a pipe cannot know the size, and give about the largest that there is.
_PLACEHOLDERS = (range(0x7E000000, 0x80001000), range(0xFF000000, 2**32), range(2**62, 2**64))
_TAG = re.compile(rb"\0?(?:ID3|TAG|APETAGEX)")
_CHUNK = re.compile(rb"\0?(?!RIFF|FORM|caff)[\w ]{4}(.{4})", re.DOTALL)
_LARGEST_OGG_PAGE = 27 + 255 + 255 * 255


def check_length(held_s: float, stated_s: float, slack_s: float = 0.0) -> None:
    """Refuse a file that holds less or more sound than it states, beyond what codecs explain."""
    if held_s < stated_s - max(slack_s, _SHORTFALL_S):
        raise InputError(
            f"is cut short or damaged: it states {stated_s:.2f} s, and holds {held_s:.2f} s"
        )
    if held_s > stated_s * (1 + _DRIFT) + PADDING_S:
        raise InputError(
            f"its header is too short, or files were joined: it states {stated_s:.2f} s, "
            f"and holds {held_s:.2f} s"
        )


def check_sound_chunk(file: BinaryIO, first_byte: int, bytes_per_s: float) -> bool:
    """`check_length` without decoding, for WAV and its kin, whose sound starts at `first_byte`.

    Returns false where the header's size is only a placeholder.
    """
    file.seek(tag_bytes(file))
    if not (field := _SIZE_FIELDS.get(file.read(4))):
        return True
    place, layout, overhead = field
    file.seek(place if place > 0 else first_byte + place)
    stated = struct.unpack(layout, file.read(struct.calcsize(layout)))[0] - overhead
    held = file.seek(0, os.SEEK_END) - first_byte
    # A recorder that was stopped wrote no size, and FFmpeg then reads to the end.
    if stated <= 0 or (stated > held and any(stated in sizes for sizes in _PLACEHOLDERS)):
        return False
    if held < stated or _is_sound(file, first_byte + stated, held - stated):
        check_length(held / bytes_per_s, stated / bytes_per_s)
    return True


def tag_bytes(file: BinaryIO) -> int:
    """The size of an ID3 tag that a music player has put before a WAV's header, or 0."""
    file.seek(0)
    if not (head := file.read(10)).startswith(b"ID3"):
        return 0
    size = file.seek(10 + sum(byte << 7 * place for place, byte in enumerate(head[:5:-1])))
    return size if file.read(4) == b"RIFF" else 0


def ends_in_a_tag(file: BinaryIO) -> bool:
    """Whether an APE or ID3v1 tag ends the file. FFmpeg takes those for a damaged frame."""
    file.seek(max(file.seek(0, os.SEEK_END) - 128, 0))
    return (tail := file.read()).startswith(b"TAG") or b"APETAGEX" in tail


def _is_sound(file: BinaryIO, first_byte: int, size: int) -> bool:
    """Whether the end of a file is neither metadata nor zeros."""
    file.seek(first_byte)
    head = file.read(9)
    chunk = _CHUNK.match(head)
    if _TAG.match(head) or (
        chunk and min(int.from_bytes(chunk[1], "little"), int.from_bytes(chunk[1], "big")) < size
    ):
        return False
    return any(block.strip(b"\0") for block in iter(lambda: file.read(2**16), b""))


def check_last_ogg_page(file: BinaryIO) -> None:
    """An Ogg file has no length in its header, but each page states its own."""
    file.seek(max(file.seek(0, os.SEEK_END) - _LARGEST_OGG_PAGE, 0))
    tail = file.read()
    page = tail[tail.rfind(b"OggS\0") :]
    size = 27 + sum(page[26:27]) + sum(page[27 : 27 + sum(page[26:27])])
    if len(page) < size or b"OggS".startswith(page[size:] or b"?"):
        raise InputError("is cut short: it ends inside an Ogg page")
