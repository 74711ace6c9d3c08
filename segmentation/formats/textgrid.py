"""Praat's TextGrid files. One holds the tiers of one recording."""

import itertools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from praatio import textgrid

from segmentation.formats.labels import SILENCE, is_pause
from segmentation.formats.praat_file import BinaryValues, TextValues, read_values
from vqapc_jax.core import InputError
from vqapc_jax.core.errors import reading_file
from vqapc_jax.core.file_names import can_name_file, fold
from vqapc_jax.core.files import atomic_path
from vqapc_jax.intervals import Interval, by_recording

_NOT_WORDS = ("units", "phones")
_CHRONOLOGICAL = "Praat chronological TextGrid text file"


class _Tier(NamedTuple):
    name: str
    has_intervals: bool  # or else points
    entries: list[tuple[float, float, str]]


def _read_tiers(values: TextValues | BinaryValues) -> list[_Tier]:
    def read_tier() -> _Tier:
        kind, name, _, _ = values.kind(), values.text(), values.time(), values.time()
        return _Tier(name, kind.startswith("IntervalTier"), [])

    def read_entry(tier: _Tier) -> None:
        start_s = values.time()
        end_s = values.time() if tier.has_intervals else start_s
        tier.entries.append((start_s, end_s, values.text().strip() or SILENCE))

    kind = "" if values.ended else values.kind()
    kind = values.kind() if kind.startswith("ooTextFile") else kind
    if not kind.startswith(("TextGrid", _CHRONOLOGICAL)):
        raise InputError("is not a TextGrid")
    values.time(), values.time()
    tiers: list[_Tier] = []
    if kind == _CHRONOLOGICAL:
        tiers = [read_tier() for _ in range(values.count())]
        while not values.ended:
            if not 0 < (number := values.count()) <= len(tiers):
                raise InputError(f"has an entry for tier {number}, which it lacks")
            read_entry(tiers[number - 1])
    else:
        for _ in range(values.count() if values.flag() else 0):
            tiers.append(read_tier())
            for _ in range(values.count()):
                read_entry(tiers[-1])
    if not values.ended:
        raise InputError("holds more tiers or intervals than its `size` says")
    return tiers


def _choose(tiers: Sequence[_Tier], name: str | None) -> _Tier:
    names = {number: tier.name for number, tier in enumerate(tiers, 1) if tier.has_intervals}
    listed = list(names.values())
    alone = len(listed) == 1 and listed[0].lower() not in _NOT_WORDS
    name = (listed[0] if alone else "words") if name is None else name
    matches = [n for n in names if names[n] == name] or [
        n for n in names if fold(names[n]) == fold(name)
    ]
    if not matches:
        raise InputError(f"has no interval tier {name!r}, only {listed}")
    if len(matches) > 1:
        raise InputError(f"tiers {matches[0]} and {matches[1]} are both named {name!r}; rename one")
    return tiers[matches[0] - 1]


def read_textgrid(path: str | Path, recording: str, tier: str | None = None) -> list[Interval]:
    """An interval tier, by default `words` or the only one. Empty intervals are labelled `SIL`."""
    with reading_file(path):
        content = Path(path).read_bytes()
        entries = _choose(_read_tiers(read_values(content)), tier).entries
        for number, (start_s, end_s, label) in enumerate(entries, 1):
            if end_s < start_s and not is_pause(label):
                raise InputError(f"interval {number} ends at {end_s} s, before it starts")
    return [Interval(recording, *entry) for entry in entries]


def write_textgrid(
    path: str | Path, tiers: Mapping[str, Sequence[Interval]], duration_s: float
) -> None:
    """Write the long text format. The intervals of a tier must not overlap."""
    end_s = max([duration_s, *(each.end_s for tier in tiers.values() for each in tier)])
    grid = textgrid.Textgrid(0, end_s)
    for name, intervals in tiers.items():
        grid.addTier(textgrid.IntervalTier(name, [each[1:] for each in intervals], 0, end_s))
    with atomic_path(path) as scratch:
        grid.save(str(scratch), "long_textgrid", includeBlankSpaces=True)


def check_fits_textgrids(intervals: Sequence[Interval]) -> None:
    """Refuse intervals that `write_textgrids` could not write as a tier."""
    for name, own in by_recording(intervals).items():
        if not can_name_file(name):
            raise InputError(f"the recording {name!r} cannot name an output file")
        for before, after in itertools.pairwise(sorted(own)):
            if after.start_s < before.end_s:
                raise InputError(
                    f"segments of {name!r} overlap at {after.start_s} s, "
                    "which a TextGrid tier cannot show"
                )


def write_textgrids(
    folder: str | Path, tiers: Mapping[str, Sequence[Interval]], durations_s: Mapping[str, float]
) -> None:
    """Write a file for each recording that has intervals or a duration."""
    grouped = {tier: by_recording(intervals) for tier, intervals in tiers.items()}
    durations = {name: 0.0 for own in grouped.values() for name in own}
    durations |= {name: seconds for name, seconds in durations_s.items() if seconds}
    for name, duration_s in durations.items():
        own_tiers = {tier: own.get(name, []) for tier, own in grouped.items()}
        write_textgrid(Path(folder, f"{name}.TextGrid"), own_tiers, duration_s)
