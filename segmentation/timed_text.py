"""Timed units as WordSeg's prepared text, and its segmented text as timed words."""

import re
from collections.abc import Sequence

from vqapc_jax.core import InputError
from vqapc_jax.intervals import Interval, by_recording

# Without pauses a recording would be one line, and samplers mix badly on long lines.
_LONGEST_UTTERANCE_S = 10.0
_ROUNDING_S = 1e-3


def _named(units: Sequence[Interval]) -> list[Interval]:
    """In order of time, as `u` and a number, so that names can be told apart once joined."""
    labels = sorted({unit.label for unit in units})
    codes = all(re.fullmatch("[0-9]+", label) for label in labels)
    names = {label: f"u{label if codes else rank}" for rank, label in enumerate(labels)}
    ordered = (unit for own in by_recording(units).values() for unit in sorted(own))
    return [unit._replace(label=names[unit.label]) for unit in ordered]


def _touch(before: Interval, after: Interval) -> bool:
    return before.recording == after.recording and after.start_s - before.end_s < _ROUNDING_S


def format_prepared(units: Sequence[Interval]) -> str:
    """A line for each run of units with no pause between them, of at most 10 s.

    >>> units = [Interval("a", 0, 1, "1"), Interval("a", 1, 2, "12"), Interval("a", 3, 4, "2")]
    >>> format_prepared(units).splitlines()
    ['u1 u12', 'u2']
    """
    lines: list[list[Interval]] = []
    for unit in _named(units):
        if (
            not lines
            or not _touch(lines[-1][-1], unit)
            or unit.end_s - lines[-1][0].start_s > _LONGEST_UTTERANCE_S + _ROUNDING_S
        ):
            lines.append([])
        lines[-1].append(unit)
    return "".join(" ".join(unit.label for unit in line) + "\n" for line in lines)


def time_words(lines: Sequence[str], units: Sequence[Interval], *, place: str) -> list[Interval]:
    """The words of a segmentation of `format_prepared(units)`. Equal words share a cluster.

    The text must hold exactly those units. Errors begin with `place`, such as the file's name.
    """
    named, used = _named(units), 0
    words: list[Interval] = []
    clusters: dict[str, int] = {}
    for number, line in enumerate(lines, 1):
        for word in line.split():
            own = named[used : used + max(word.count("u"), 1)]
            if word != (expected := "".join(unit.label for unit in own)):
                instead = f"have {expected!r}" if own else "have ended"
                raise InputError(f"{place}:{number}: has {word!r} where the units {instead}")
            if not all(map(_touch, own, own[1:])):
                raise InputError(f"{place}:{number}: {word!r} joins units of two utterances")
            cluster = clusters.setdefault(word, len(clusters))
            words.append(own[0]._replace(end_s=own[-1].end_s, label=str(cluster)))
            used += len(own)
    if used < len(named):
        raise InputError(f"{place}: ends after {used} of the {len(named)} units")
    return words
