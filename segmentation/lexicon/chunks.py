"""Keeping work on many rows in bounded memory."""

from collections.abc import Callable

import numpy as np
from jaxtyping import Array

_CHUNK = 1024


def in_chunks(function: Callable[[np.ndarray], Array | np.ndarray], rows: np.ndarray) -> np.ndarray:
    """Apply a function to rows in chunks of one shape, so that it is compiled once."""
    padded = np.pad(rows, [(0, -len(rows) % _CHUNK)] + [(0, 0)] * (rows.ndim - 1), "edge")
    chunks = np.split(padded, len(padded) // _CHUNK)
    return np.concatenate([np.asarray(function(chunk)) for chunk in chunks])[: len(rows)]


def subsample(rows: np.ndarray, most: int) -> np.ndarray:
    """At most `most` rows. An even stride could miss words that are said in a repeating order."""
    return rows[np.sort(np.random.default_rng(0).permutation(len(rows))[:most])]
