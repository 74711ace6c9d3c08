"""ZeroSpeech's alignment format: `recording start end label` a line, in seconds."""

from collections.abc import Iterable
from pathlib import Path

from vqapc_jax.errors import InputError
from vqapc_jax.files import read_lines, write_text
from vqapc_jax.intervals import Interval, parse_interval

SILENCE = "SIL"
SPOKEN_NOISE = "SPN"


def without_silence(intervals: Iterable[Interval]) -> list[Interval]:
    return [interval for interval in intervals if interval.label != SILENCE]


def read_wrd(path: str | Path, *, keep_silence: bool = False) -> list[Interval]:
    """A recording's name may hold spaces. `SIL` lines are left out unless they are asked for."""
    intervals = []
    for number, line in enumerate(read_lines(path), 1):
        match line.strip().rsplit(maxsplit=3):
            case []:
                pass
            # Aligners write silences of no length, which say nothing.
            case [_, start, end, label] if label == SILENCE and (start == end or not keep_silence):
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
