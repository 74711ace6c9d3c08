"""Finding recordings in a file, a folder or a Kaldi data directory, and reading them."""

import contextlib
import itertools
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from vqapc_jax.audio import reading
from vqapc_jax.audio.kaldi import Entry, read_data_directory
from vqapc_jax.audio.track import SUFFIXES
from vqapc_jax.core import InputError, blaming, limits
from vqapc_jax.core.file_names import list_files, name_files
from vqapc_jax.core.files import is_utf8, map_files
from vqapc_jax.encoding.interface import Audio
from vqapc_jax.features import FeatureConfig, Piece, stream_pieces
from vqapc_jax.intervals import Interval

# A segment may end this far past its file, as Kaldi allows.
_OVERSHOOT_S = 0.5


class Recording(NamedTuple):
    """A file, or one channel or segment of it. Its times count from its own start."""

    name: str
    path: Path
    duration_s: float
    channel: int | None = None  # from 0; unset, all are mixed
    span_s: reading.SpanSeconds = reading.WHOLE  # within the file

    @property
    def part(self) -> str:
        """What tells it from other recordings in the same file, or "" if it is all of it."""
        whole = self.channel is None and self.span_s == reading.WHOLE
        return "" if whole else f"_{self.channel}_{self.span_s[0]}_{self.span_s[1]}"


def find_recordings(source: str | Path) -> list[Recording]:
    """List the recordings of `source`. One error names all those that do not open.

    Args:
        source: An audio or video file, a Kaldi data directory or its `wav.scp`, or another folder,
            which is searched recursively.

    Returns:
        Recordings named by their file's stem, or by their Kaldi id. Files of a folder that share a
        stem are named by their paths within it.
    """
    source = Path(source)
    if (scp := source if source.suffix.lower() == ".scp" else source / "wav.scp").is_file():
        entries = read_data_directory(scp)
    elif source.is_dir():
        entries = [
            Entry(*named) for named in name_files(source, list_files(source, SUFFIXES)).items()
        ]
    else:
        entries = [Entry(source.stem, source)]
    if not entries:
        raise InputError(f"{source}: holds no audio or video files")
    files = [list(own) for _, own in itertools.groupby(entries, lambda entry: entry.path)]
    recordings = [recording for own in map_files(_inspect, files) for recording in own]
    if not (hours := sum(recording.duration_s for recording in recordings) / 3600):
        raise InputError(f"{source}: holds no samples")
    with blaming(source):
        limits.check_limit(hours, limits.CORPUS_HOURS, "hours of audio")
    return recordings


def files_by_name(recordings: Iterable[Recording]) -> dict[str, Path]:
    """Each recording's file, under a key that changes with its name, channel or segment."""
    return {recording.name + recording.part: recording.path for recording in recordings}


def stream_recordings(recordings: Iterable[Recording]) -> Iterator[Iterator[reading.Samples]]:
    """Yield each recording's 16 kHz blocks. Neighbours in one file are read in one pass."""
    for (path, channel), own in itertools.groupby(recordings, lambda r: (r.path, r.channel)):
        yield from reading.stream_spans(path, (recording.span_s for recording in own), channel)


def open_audio(recordings: Sequence[Recording]) -> Iterator[Audio]:
    """The recordings as an `Encoder` takes them. Each is decoded as it is read."""
    return map(Audio, (each.name for each in recordings), stream_recordings(recordings))


def read_pieces(recordings: Sequence[Recording], config: FeatureConfig) -> Iterator[Piece]:
    """Yield the features of every recording, in order and in bounded memory.

    Args:
        recordings: As `find_recordings` gives them.
        config: That of the model's recipe.
    """
    for recording, blocks in zip(recordings, stream_recordings(recordings), strict=True):
        yield from stream_pieces(recording.name, blocks, config)


def read_segments(
    recordings: Iterable[Recording], segments: Iterable[Interval]
) -> Iterator[reading.Samples]:
    """Yield the 16 kHz audio of each segment, cut short where its recording ends."""
    named = {recording.name: recording for recording in recordings}

    def in_its_file(segment: Interval) -> Recording:
        recording = named[segment.recording]
        first_s, last_s = recording.span_s
        start_s, end_s = (min(first_s + time, last_s) for time in (segment.start_s, segment.end_s))
        return recording._replace(span_s=(start_s, end_s))

    return map(reading.join_blocks, stream_recordings(map(in_its_file, segments)))


def _inspect(entries: Sequence[Entry]) -> list[Recording]:
    """The recordings of one file."""
    place = entries[0].place
    with blaming(place) if place else contextlib.nullcontext():
        length_s = reading.duration_s(entries[0].path)
    recordings = []
    for name, path, place, channel, span_s in entries:
        # Names become fields of text lines, and file names under the output folder.
        if name != name.strip() or name.splitlines() != [name] or not is_utf8(name):
            raise InputError(f"{str(path)!r}: the name cannot be written on a line; rename it")
        start_s, end_s = span_s or reading.WHOLE
        if start_s > length_s or length_s + _OVERSHOOT_S < end_s < reading.WHOLE[1]:
            raise InputError(f"{place}: reaches past the end of {path}, at {length_s:.2f} s")
        duration_s = min(end_s, length_s) - start_s
        recordings.append(Recording(name, path, duration_s, channel, (start_s, end_s)))
    return recordings
