"""Alignments with an interval on each line: `.wrd`, CTM, Audacity's labels and TIMIT's files."""

import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from segmentation.formats.labels import SILENCE, is_pause, without_silence
from vqapc_jax.core import InputError
from vqapc_jax.core.files import read_lines, write_text
from vqapc_jax.intervals import Interval, parse_interval

# Sphinx numbers a word's pronunciations, as in `zero(2)`.
_VARIANT = re.compile(r"(?<=.)\(\d+\)$")
_TIMIT_RATE = 16_000
_TIMIT_LINE = re.compile(r"\s*(\d+)\s+(\d+)\s+(\S+)\s*")
# Audacity has written the decimal mark of the user's language.
_AUDACITY_LINE = re.compile(r"\s*([-\d.,eE+]+)\t([-\d.,eE+]+)(?:\t([^\t]*))?\s*")

# From a line, the recording that its file is named after, and its place.
_Parser = Callable[[str, str, str], Interval | None]


def _wrd(line: str, _: str, place: str) -> Interval | None:
    match line.strip().rsplit(maxsplit=3):
        case [recording, start, end, label]:
            return _interval(recording, start, end, label, place)
    raise InputError(f"{place}: expected `recording start end label`")


def _ctm(line: str, _: str, place: str) -> Interval | None:
    match line.split():
        case [first, *_] if first.startswith(";;"):
            return None
        case [recording, _, start, duration, label, *_]:
            try:
                end = str(round(float(start) + float(duration), 9))
            except ValueError:
                raise InputError(
                    f"{place}: times must be numbers, not {start!r} and {duration!r}"
                ) from None
            return _interval(recording, start, end, _VARIANT.sub("", label), place)
    raise InputError(f"{place}: expected `recording channel start duration label`")


def _audacity(line: str, recording: str, place: str) -> Interval | None:
    if line.startswith("\\"):
        return None  # The frequencies of the label above.
    if not (found := _AUDACITY_LINE.fullmatch(line)):
        raise InputError(f"{place}: expected a start, an end and a label, with tabs between")
    start, end = (time.replace(",", ".") for time in found.group(1, 2))
    return _interval(recording, start, end, (found[3] or "").strip() or SILENCE, place)


def _timit(line: str, recording: str, place: str) -> Interval | None:
    if not (found := _TIMIT_LINE.fullmatch(line)):
        raise InputError(f"{place}: expected TIMIT's `start end label`, in samples")
    start, end = (str(int(sample) / _TIMIT_RATE) for sample in found.group(1, 2))
    return _interval(recording, start, end, found[3], place)


def _interval(recording: str, start: str, end: str, label: str, place: str) -> Interval:
    try:
        return parse_interval(recording, start, end, label, place=place, aligned=True)
    except InputError:
        # A pause only shows that its recording is described, so its times may be careless.
        if is_pause(label):
            return Interval(recording, 0.0, 0.0, label)
        raise


def _parse(path: Path, lines: Sequence[str], parser: _Parser, recording: str) -> list[Interval]:
    numbered = enumerate(lines, 1)
    parsed = (parser(line, recording, f"{path}:{n}") for n, line in numbered if line.strip())
    return [interval for interval in parsed if interval]


def read_table(path: str | Path, recording: str, tier: str | None = None) -> list[Interval]:
    """Every interval of a file in any of the four formats, pauses included.

    Args:
        path: A CTM has `ctm` in its name. TIMIT's `.wrd` and `.phn`, and Audacity's `.txt`, are
            known by their first line. Anything else is read as by `read_wrd`.
        recording: Its name, for the formats that give none.
        tier: Ignored, since a table has one.
    """
    path = Path(path)
    parser: _Parser = _wrd
    lines, suffix = read_lines(path), path.suffix.lower()
    first = next((line for line in lines if line.strip()), "")
    if "ctm" in path.name.lower().split(".")[-2:] and suffix not in (".wrd", ".phn"):
        parser = _ctm
    elif suffix in (".wrd", ".phn") and _TIMIT_LINE.fullmatch(first):
        parser = _timit
    elif suffix == ".txt" and _AUDACITY_LINE.fullmatch(first):
        parser = _audacity
    return _parse(path, lines, parser, recording)


def read_wrd(path: str | Path, *, keep_silence: bool = False) -> list[Interval]:
    """Read ZeroSpeech's format: `recording start end label` a line, in seconds.

    A recording's name may hold spaces. Pauses, noises and words of no length are left out, unless
    `keep_silence` is set.
    """
    intervals = _parse(Path(path), read_lines(path), _wrd, "")
    return intervals if keep_silence else without_silence(intervals)


def write_wrd(path: str | Path, intervals: Iterable[Interval]) -> None:
    """Write what `read_wrd` reads, with times rounded to 0.1 ms."""
    lines = (f"{i.recording} {i.start_s:.4f} {i.end_s:.4f} {i.label}\n" for i in intervals)
    write_text(path, "".join(lines))
