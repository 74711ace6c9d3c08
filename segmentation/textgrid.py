"""Praat's TextGrid files. One holds the tiers of one recording."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from praatio import textgrid
from praatio.utilities.errors import PraatioException

from segmentation.wrd import SILENCE, SPOKEN_NOISE
from vqapc_jax.errors import InputError
from vqapc_jax.files import atomic_path
from vqapc_jax.intervals import Interval, parse_interval

# What Praat and the usual forced aligners write where there is no word or phone.
_NON_SPEECH = dict.fromkeys(("", "sil", "sp", "<sil>", "<eps>", "<p:>"), SILENCE) | {
    "spn": SPOKEN_NOISE
}
_NOT_WORDS = ("units", "phones")
_ROUNDING_S = 0.01


def read_textgrid(path: Path, recording: str, tier: str | None = None) -> list[Interval]:
    """An interval tier, by default `words` or the only one. Its pauses are labelled `SIL`."""
    try:
        grid = textgrid.openTextgrid(str(path), True, "silence", duplicateNamesMode="rename")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except UnicodeError as error:
        raise InputError(f"{path}: not UTF-8 or UTF-16 text") from error
    except PraatioException as error:
        raise InputError(f"{path}: cannot be read as a TextGrid: {error}") from error
    except (ValueError, LookupError, AttributeError, TypeError) as error:
        raise InputError(f"{path}: not a TextGrid in Praat's long or short text format") from error
    tiers = {t.name: t for t in grid.tiers if isinstance(t, textgrid.IntervalTier)}
    alone = len(tiers) == 1 and next(iter(tiers)).lower() not in _NOT_WORDS
    name = tier or (next(iter(tiers)) if alone else "words")
    if name not in tiers:
        name = next((other for other in tiers if other.casefold() == name.casefold()), name)
    if name not in tiers:
        raise InputError(f"{path}: has no interval tier {name!r}, only {list(tiers)}")
    entries, end_s = tiers[name].entries, tiers[name].maxTimestamp
    # The library reads a file that was cut short as far as it goes.
    if (reached_s := entries[-1].end if entries else 0) < end_s - _ROUNDING_S:
        raise InputError(
            f"{path}: the intervals of {name!r} stop at {reached_s} of {end_s} s: "
            "the file was cut short, or its last line has no line ending"
        )
    return [
        parse_interval(
            recording, str(s), str(e), _NON_SPEECH.get(text, text), place=f"{path}: interval {n}"
        )
        for n, (s, e, text) in enumerate(entries, 1)
    ]


def write_textgrid(path: Path, tiers: Mapping[str, Sequence[Interval]], duration_s: float) -> None:
    """Write the long text format. The intervals of a tier must not overlap."""
    end_s = max([duration_s, *(each.end_s for tier in tiers.values() for each in tier)])
    grid = textgrid.Textgrid(0, end_s)
    for name, intervals in tiers.items():
        grid.addTier(textgrid.IntervalTier(name, [each[1:] for each in intervals], 0, end_s))
    with atomic_path(path) as scratch:
        grid.save(str(scratch), "long_textgrid", includeBlankSpaces=True)
