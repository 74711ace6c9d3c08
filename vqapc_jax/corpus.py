"""Finding recordings in a file, a folder or a Kaldi `wav.scp`, and naming them."""

import contextlib
import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from vqapc_jax import audio, limits
from vqapc_jax.errors import InputError, blaming
from vqapc_jax.features import FeatureConfig, Piece, stream_pieces
from vqapc_jax.file_names import can_name_file, list_files, name_files
from vqapc_jax.files import is_utf8, map_files, read_lines
from vqapc_jax.intervals import Interval

AUDIO_SUFFIXES = (
    *(".wav", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".sph", ".aif", ".aiff"),
    *(".aifc", ".au", ".caf", ".nist", ".rf64", ".w64"),
)
# libsndfile cannot read these. Passing over them would leave out speech without a word.
_FOREIGN_SUFFIXES = (".m4a", ".aac", ".wma", ".amr")


class Recording(NamedTuple):
    name: str
    path: Path
    duration_s: float


class _Listed(NamedTuple):
    name: str
    path: Path
    place: str = ""  # the line of a `wav.scp` that lists it


def find_recordings(source: str | Path) -> list[Recording]:
    """List the recordings of `source`. One error names all those that do not open.

    A name is the file's stem, or its id in a `wav.scp`. Files of a folder that share a stem are
    named by their paths within it.
    """
    source = Path(source)
    if source.is_dir():
        listed = _search(source)
    elif source.suffix.lower() == ".scp":
        listed = _read_scp(source)
    else:
        listed = [_Listed(source.stem, source)]
    if not listed:
        raise InputError(f"{source}: holds no audio files ({' '.join(AUDIO_SUFFIXES)})")
    recordings = map_files(_inspect, listed)
    if not (hours := sum(recording.duration_s for recording in recordings) / 3600):
        raise InputError(f"{source}: holds no samples")
    with blaming(source):
        limits.check_limit(hours, limits.CORPUS_HOURS, "hours of audio")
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


def _inspect(listed: _Listed) -> Recording:
    name, path, place = listed
    # Names become fields of text lines, and file names under the output folder.
    if name != name.strip() or name.splitlines() != [name] or not is_utf8(name):
        raise InputError(f"{str(path)!r}: the name cannot be written on a line; rename it")
    with blaming(place) if place else contextlib.nullcontext():
        return Recording(name, path, audio.duration_s(path))


def _search(folder: Path) -> list[_Listed]:
    files = list_files(folder, AUDIO_SUFFIXES + _FOREIGN_SUFFIXES)
    converted = {path.stem for path in files if path.suffix.lower() in AUDIO_SUFFIXES}
    files = [p for p in files if p.suffix.lower() in AUDIO_SUFFIXES or p.stem not in converted]
    return [_Listed(*named) for named in name_files(folder, files).items()]


def _read_scp(scp: Path) -> list[_Listed]:
    listed: dict[str, _Listed] = {}
    for number, line in enumerate(read_lines(scp), 1):
        place = f"{scp}:{number}"
        match line.strip().split(maxsplit=1):
            case []:
                pass
            case [_]:
                raise InputError(f"{place}: expected an id and a path")
            case [name, _] if name in listed:
                raise InputError(f"{place}: the id {name!r} is used twice")
            case [name, _] if not can_name_file(name):
                raise InputError(f"{place}: the id {name!r} cannot name an output file")
            case [_, location] if "\0" in location:
                raise InputError(f"{place}: the path holds a NUL character")
            case [_, location] if location.endswith("|"):
                raise InputError(f"{place}: piped commands are not run; give a file's path")
            case [name, location]:
                listed[name] = _Listed(name, Path(location), place)
    return list(listed.values())
