"""WordSeg's prepared and segmented text."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from vqapc_jax.core import InputError, blaming
from vqapc_jax.core.files import read_lines
from vqapc_jax.core.limits import check_limit

UTTERANCE_UNITS = 1_000_000
_TAGS = re.compile(";eword|;esyll")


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


def read_prepared(path: str | Path) -> list[list[str]]:
    """The units of each line of a file."""
    if not any(utterances := parse_prepared(read_lines(path))):
        raise InputError(f"{path}: holds no units")
    longest = max(utterances, key=len)
    with blaming(f"{path}:{utterances.index(longest) + 1}"):
        check_limit(len(longest), UTTERANCE_UNITS, "units in one utterance")
    return utterances
