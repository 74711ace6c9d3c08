"""ZeroSpeech's alignment format: `recording start end label` a line, in seconds."""

from collections.abc import Iterable
from pathlib import Path

from vqapc_jax.errors import InputError
from vqapc_jax.files import read_lines, write_text
from vqapc_jax.intervals import Interval, parse_interval


def read_wrd(path: Path) -> list[Interval]:
    """A recording's name may hold spaces. `SIL` lines are left out."""
    intervals = []
    for number, line in enumerate(read_lines(path), 1):
        match line.strip().rsplit(maxsplit=3):
            case [] | [_, _, _, "SIL"]:
                pass
            case [recording, start, end, label]:
                place = f"{path}:{number}"
                intervals.append(parse_interval(recording, start, end, label, place=place))
            case _:
                raise InputError(f"{path}:{number}: expected `recording start end label`")
    return intervals


def write_wrd(path: Path, intervals: Iterable[Interval]) -> None:
    lines = (f"{i.recording} {i.start_s:.4f} {i.end_s:.4f} {i.label}\n" for i in intervals)
    write_text(path, "".join(lines))
