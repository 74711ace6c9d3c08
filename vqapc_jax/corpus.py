"""Finding recordings in a file, a folder or a Kaldi `wav.scp`, and naming them."""

import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from vqapc_jax import audio
from vqapc_jax.errors import InputError
from vqapc_jax.features import FeatureConfig, Piece, stream_pieces
from vqapc_jax.file_names import can_name_file, name_files
from vqapc_jax.files import read_lines
from vqapc_jax.intervals import Interval

AUDIO_SUFFIXES = (".wav", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".sph", ".aif", ".aiff")


class Recording(NamedTuple):
    name: str
    path: Path
    duration_s: float


def find_recordings(source: Path) -> list[Recording]:
    """List the recordings of `source`, having checked that each one opens.

    A name is the file's stem, or its id in a `wav.scp`. Files of a folder that share a stem are
    named by their paths within it.
    """
    if source.is_dir():
        paths = name_files(source, AUDIO_SUFFIXES)
    elif source.suffix.lower() == ".scp":
        paths = _read_scp(source)
    else:
        paths = {source.stem: source}
    if not paths:
        raise InputError(f"{source}: holds no audio files ({' '.join(AUDIO_SUFFIXES)})")
    for name, path in paths.items():
        # Names become fields of text lines, and file names under the output folder.
        if name != name.strip() or name.splitlines() != [name] or not _is_utf8(name):
            raise InputError(f"{str(path)!r}: the name cannot be written on a line; rename it")
    recordings = [Recording(name, path, audio.duration_s(path)) for name, path in paths.items()]
    if not any(recording.duration_s for recording in recordings):
        raise InputError(f"{source}: holds no samples")
    return recordings


def read_pieces(recordings: Iterable[Recording], config: FeatureConfig) -> Iterator[Piece]:
    """Yield the features of every recording, in order."""
    for recording in recordings:
        yield from stream_pieces(recording.name, audio.stream_audio(recording.path), config)


def read_segments(
    recordings: Iterable[Recording], segments: Iterable[Interval]
) -> Iterator[audio.Samples]:
    """Yield the audio of each segment."""
    paths = {recording.name: recording.path for recording in recordings}
    for name, run in itertools.groupby(segments, key=lambda segment: segment.recording):
        yield from audio.read_clips(paths[name], ((s.start_s, s.end_s) for s in run))


def _is_utf8(name: str) -> bool:
    return name.encode(errors="replace").decode() == name


def _read_scp(scp: Path) -> dict[str, Path]:
    paths = {}
    for number, line in enumerate(read_lines(scp), 1):
        match line.strip().split(maxsplit=1):
            case []:
                pass
            case [_]:
                raise InputError(f"{scp}:{number}: expected an id and a path")
            case [_, location] if location.endswith("|"):
                raise InputError(f"{scp}:{number}: piped commands are not run; give a file's path")
            case [name, _] if name in paths:
                raise InputError(f"{scp}:{number}: the id {name!r} is used twice")
            case [name, _] if not can_name_file(name):
                raise InputError(f"{scp}:{number}: the id {name!r} cannot name an output file")
            case [_, location] if "\0" in location:
                raise InputError(f"{scp}:{number}: the path holds a NUL character")
            case [name, location]:
                paths[name] = Path(location)
    return paths
