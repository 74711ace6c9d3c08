"""Working on much data a little at a time."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")

CHUNK = 1024


def groups_of(items: Iterable[T], size: Callable[[T], int], most: int) -> Iterator[list[T]]:
    """Consecutive items whose sizes sum to at most `most`, or one that is larger.

    >>> list(groups_of(["a", "bc", "defg", "h"], len, 3))
    [['a', 'bc'], ['defg'], ['h']]
    """
    group: list[T] = []
    held = 0
    for item in items:
        if group and held + size(item) > most:
            yield group
            group, held = [], 0
        group.append(item)
        held += size(item)
    if group:
        yield group


def in_chunks(
    function: Callable[[np.ndarray], Any], rows: np.ndarray, size: int = CHUNK
) -> np.ndarray:
    """Apply a function to rows in chunks of one shape, so that it is compiled once."""
    results = []
    for chunk in (rows[first : first + size] for first in range(0, len(rows), size)):
        padded = np.pad(chunk, [(0, size - len(chunk))] + [(0, 0)] * (rows.ndim - 1), "edge")
        results.append(np.asarray(function(padded))[: len(chunk)])
    return np.concatenate(results)
