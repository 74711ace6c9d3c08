"""Utterances as sequences of integer units, and WordSeg's text formats for them."""

import itertools
import re
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from jaxtyping import Bool, Int

Unit = TypeVar("Unit", bound=Hashable)
Text = Sequence[Sequence[Unit]]

_TAGS = re.compile(";eword|;esyll")


class Corpus(NamedTuple):
    """Utterance i is `units[offsets[i]:offsets[i + 1]]`, and may be empty."""

    units: Int[np.ndarray, " units"]
    offsets: Int[np.ndarray, " utterances_plus_one"]
    alphabet: int


def number_units(utterances: Text[Unit]) -> Corpus:
    """Number units in order of appearance. What they are called then plays no further part."""
    numbers: dict[Unit, int] = {}
    units = [numbers.setdefault(unit, len(numbers)) for line in utterances for unit in line]
    offsets = np.cumsum([0, *map(len, utterances)])
    return Corpus(np.array(units, np.int64), offsets, len(numbers))


def group_words(
    utterances: Text[Unit], word_ends: Bool[np.ndarray, " units"]
) -> list[list[tuple[Unit, ...]]]:
    """Cut after each flagged unit and after each utterance."""
    flags = iter(word_ends.tolist())

    def words(line: Sequence[Unit]) -> list[tuple[Unit, ...]]:
        ends = [i for i in range(1, len(line) + 1) if next(flags) or i == len(line)]
        return [tuple(line[start:end]) for start, end in itertools.pairwise([0, *ends])]

    return [words(line) for line in utterances]


def parse_prepared(lines: Iterable[str]) -> list[list[str]]:
    """Prepared text has one utterance a line, with white space between units.

    WordSeg's tags for the ends of words and syllables are dropped, since they give the answer away.

    >>> parse_prepared(["h ay ;esyll ;eword y uw ;eword"])
    [['h', 'ay', 'y', 'uw']]
    """
    return [_TAGS.sub(" ", line).split() for line in lines]


def format_segmented(utterances: Iterable[Iterable[Sequence[str]]]) -> str:
    """Segmented text has one utterance a line, with a space between words."""
    return "".join(" ".join("".join(word) for word in line) + "\n" for line in utterances)
