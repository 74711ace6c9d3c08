"""A WAV file for each word, in a folder for each cluster."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from vqapc_jax.audio.corpus import Recording, read_segments
from vqapc_jax.audio.reading import encode_audio
from vqapc_jax.core.files import write_bytes
from vqapc_jax.core.progress import OnProgress, no_progress
from vqapc_jax.intervals import Interval

# What some file system refuses or reads as a path, and the escape character itself.
_UNSAFE_IN_A_NAME = re.compile(r'[\x00-\x1f/\\:*?"<>|%]|^\.|[. ]$')
# File systems take 255, of which the time and the extension need some.
_LONGEST_NAME_BYTES = 240


def _file_name(text: str) -> str:
    return _UNSAFE_IN_A_NAME.sub(lambda found: f"%{ord(found[0]):02X}", text)


def _clip_paths(words: Sequence[Interval]) -> Iterator[Path]:
    """The word's number makes each name unique, even where letter case is ignored."""
    for number, word in enumerate(words, 1):
        name = _file_name(f"{number:0{len(str(len(words)))}}_{word.recording}_")[:-1]
        name = name.encode()[:_LONGEST_NAME_BYTES].decode(errors="ignore")
        yield Path(_file_name(word.label), f"{name}_{word.start_s:.2f}.wav")


def write_clips(
    folder: str | Path,
    words: Sequence[Interval],
    recordings: Sequence[Recording],
    on_progress: OnProgress = no_progress,
) -> None:
    """Cut `words` out of `recordings`, as 16 kHz `folder/CLUSTER/NUMBER_RECORDING_START.wav`."""
    ordered, paths = zip(*sorted(zip(words, _clip_paths(words), strict=True)), strict=True)
    for path, clip in zip(paths, read_segments(recordings, ordered), strict=True):
        write_bytes(folder / path, encode_audio(clip, "WAV"))
        on_progress(1 / len(words))
