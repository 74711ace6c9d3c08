"""Praat's TextGrid files. One holds the tiers of one recording."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from praatio import textgrid

from segmentation.labels import SILENCE, is_pause
from segmentation.praat_file import BinaryValues, TextValues, read_values
from vqapc_jax.errors import InputError, blaming
from vqapc_jax.file_names import fold
from vqapc_jax.files import atomic_path
from vqapc_jax.intervals import Interval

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
    with blaming(path):
        try:
            content = Path(path).read_bytes()
        except OSError as error:
            raise InputError(error.strerror) from error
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
