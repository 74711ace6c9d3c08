"""Utterances as sequences of symbols, and as one array of integers."""

import itertools
from collections.abc import Hashable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from jaxtyping import Bool, Int

Unit = TypeVar("Unit", bound=Hashable)
Text = Sequence[Sequence[Unit]]
Parses = list[list[tuple[Unit, ...]]]  # the words of each utterance


class NumberedText(NamedTuple):
    """Utterance i is `units[offsets[i]:offsets[i + 1]]`, and may be empty."""

    units: Int[np.ndarray, " units"]
    offsets: Int[np.ndarray, " utterances_plus_one"]
    alphabet: int


def number_units(utterances: Text[Unit]) -> NumberedText:
    """Number units in order of appearance. What they are called then plays no further part."""
    numbers: dict[Unit, int] = {}
    units = [numbers.setdefault(unit, len(numbers)) for line in utterances for unit in line]
    offsets = np.cumsum([0, *map(len, utterances)])
    return NumberedText(np.array(units, np.int64), offsets, len(numbers))


def group_words(utterances: Text[Unit], word_ends: Bool[np.ndarray, " units"]) -> Parses[Unit]:
    """Cut after each flagged unit and after each utterance."""
    flags = iter(word_ends.tolist())

    def words(line: Sequence[Unit]) -> list[tuple[Unit, ...]]:
        ends = [i for i in range(1, len(line) + 1) if next(flags) or i == len(line)]
        return [tuple(line[start:end]) for start, end in itertools.pairwise([0, *ends])]

    return [words(line) for line in utterances]
