"""A Kaldi data directory: the files of its `wav.scp`, and the parts that `segments` gives."""

import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from vqapc_jax.core import InputError
from vqapc_jax.core.file_names import can_name_file
from vqapc_jax.core.files import read_lines

# The commands of Kaldi's recipes that only decode one file. They are read, and never run.
_DECODING_COMMANDS = [
    re.compile(rf"(?:\S*/)?{command}\s+(?P<path>[^\s|;&<>$`'\"]+|'[^']+'|\"[^\"$`]+\")\s*\|")
    for command in (
        r"flac(?:\s+(?:-[cds]+|--decode|--stdout|--silent|--totally-silent))+",
        r"sph2pipe(?:\s+(?:-f\s*(?:wav|rif)|-p|-c\s*(?P<channel>[12])))*",
    )
]


class Entry(NamedTuple):
    """A recording as it is listed, before its file has been opened."""

    name: str
    path: Path
    place: str = ""  # the line that lists it
    channel: int | None = None  # from 0; unset, all are mixed
    span_s: tuple[float, float] | None = None  # unset, the whole file


def read_data_directory(scp: str | Path) -> list[Entry]:
    """The recordings of a `.scp` file, or of the `segments` beside a `wav.scp`.

    Segments come file by file and in order of time, so that each file is decoded once.
    """
    scp = Path(scp)
    files = {name: _locate(name, rest, place) for name, rest, place in _read_table(scp)}
    found = _find({each.path for each in files.values()}, scp.parent)
    files = {
        name: each._replace(path=found.get(each.path, each.path)) for name, each in files.items()
    }
    if scp.name != "wav.scp" or not (segments := scp.with_name("segments")).exists():
        return list(files.values())
    entries = [_cut(files, *row) for row in _read_table(segments)]
    return sorted(entries, key=lambda each: (each.path, each.channel or 0, each.span_s))


def _find(paths: set[Path], directory: Path) -> dict[Path, Path]:
    """Where those of `paths` that exist are.

    Kaldi starts from the working folder, and a corpus that is passed on from its own directory.
    The one that has more of them comes first, since choosing for each alone could mix two corpora.
    """
    here = {path: path for path in paths if path.exists()}
    if len(here) == len(paths):
        return here
    there = {path: directory / path for path in paths if (directory / path).exists()}
    return here | there if len(there) > len(here) else there | here


def _read_table(path: Path) -> Iterator[tuple[str, str, str]]:
    """Each line's id, the rest of it, and its place."""
    names = set()
    for number, line in enumerate(read_lines(path), 1):
        place = f"{path}:{number}"
        match line.strip().split(maxsplit=1):
            case [name]:
                raise InputError(f"{place}: expected more after the id {name!r}")
            case [name, _] if name in names:
                raise InputError(f"{place}: the id {name!r} is used twice")
            case [name, _] if not can_name_file(name):
                raise InputError(f"{place}: the id {name!r} cannot name an output file")
            case [name, rest]:
                names.add(name)
                yield name, rest, place
    if not names:
        raise InputError(f"{path}: lists no recordings")


def _locate(name: str, location: str, place: str) -> Entry:
    if "\0" in location:
        raise InputError(f"{place}: the path holds a NUL character")
    channel = None
    if location.endswith("|"):
        matches = (command.fullmatch(location) for command in _DECODING_COMMANDS)
        if not (found := next(filter(None, matches), None)):
            raise InputError(
                f"{place}: piped commands are not run, and only plain `flac` and `sph2pipe` are "
                "understood; give a file's path"
            )
        location, number = found["path"].strip("'\""), found.groupdict().get("channel")
        channel = int(number) - 1 if number else None
    return Entry(name, Path(location), place, channel)


def _cut(files: dict[str, Entry], name: str, rest: str, place: str) -> Entry:
    try:
        source, start, end, *more = rest.split()
        start_s, end_s = float(start), math.inf if float(end) == -1 else float(end)
        (channel,) = map(int, more) if more else (None,)
    except ValueError:
        raise InputError(f"{place}: expected `id recording start end`, in seconds") from None
    if not 0 <= start_s <= end_s or (channel or 0) < 0:
        raise InputError(f"{place}: expected 0 <= start <= end, or -1 for the end, not {rest!r}")
    if source not in files:
        raise InputError(f"{place}: wav.scp has no recording {source!r}")
    file = files[source]
    channel = channel if file.channel is None else file.channel
    return Entry(name, file.path, place, channel, (start_s, end_s))
