"""Numbers for the substrings that occur twice or more, so that the sampler never hashes.

A substring that occurs once cannot be reused, and needs no number.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from segmentation.algorithms.symbols import NumberedText

# Bounds the index on very repetitive text, and keeps the lattice's products in range.
LONGEST_REUSED = 32


class Substrings(NamedTuple):
    """The substring of `length` units at `start` is number `numbers[first[start] + length - 1]`."""

    first: Int[np.ndarray, " units_plus_one"]
    numbers: Int[np.ndarray, " occurrences"]
    total: int


def index_substrings(corpus: NumberedText) -> Substrings:
    """Extend every repeated substring by one unit at a time, within its utterance."""
    size = len(corpus.units)
    limits = np.repeat(corpus.offsets[1:], np.diff(corpus.offsets))
    starts, prefixes = np.arange(size), np.zeros(size, np.int64)
    depth, levels, total = np.zeros(size, np.int64), [], 0
    for extra in range(LONGEST_REUSED):
        fits = starts + extra < limits[starts]
        starts = starts[fits]
        keys = prefixes[fits] * corpus.alphabet + corpus.units[starts + extra]
        _, kinds, counts = np.unique(keys, return_inverse=True, return_counts=True)
        repeated = counts > 1
        starts, kinds = starts[repeated[kinds]], kinds[repeated[kinds]]
        prefixes = total + np.cumsum(repeated)[kinds] - 1
        levels.append((starts, prefixes))
        depth[starts] += 1
        total += int(repeated.sum())
    first = np.concatenate([[0], np.cumsum(depth)])
    numbers = np.zeros(first[-1], np.int32)
    for extra, (starts, prefixes) in enumerate(levels):
        numbers[first[starts] + extra] = prefixes
    return Substrings(first, numbers, total)
