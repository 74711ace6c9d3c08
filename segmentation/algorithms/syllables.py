"""Syllable landmarks: the troughs between peaks of sonority (Mermelstein 1975)."""

import itertools

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy import signal


def syllable_edges(
    sonority_db: Float[np.ndarray, " frames"],
    may_be_nucleus: Bool[np.ndarray, " frames"],
    prominence_db: float,
    *,
    closest_frames: int = 1,
    troughs_in: Float[np.ndarray, " frames"] | None = None,
) -> Int[np.ndarray, " edges"]:
    """The frames at which the syllables of a span of speech begin, and then its length.

    Args:
        sonority_db: Its peaks are the nuclei. A value of minus infinity lets its neighbour be one.
        may_be_nucleus: Where a peak counts.
        prominence_db: How far a peak must rise.
        closest_frames: The least distance between peaks.
        troughs_in: The level whose lowest frame between two nuclei is the cut. Unset, the sonority.
    """
    height = np.where(may_be_nucleus, -np.inf, np.inf)
    nuclei, _ = signal.find_peaks(sonority_db, height, None, closest_frames, prominence_db)
    level = sonority_db if troughs_in is None else troughs_in
    cuts = [a + 1 + level[a + 1 : b].argmin() for a, b in itertools.pairwise(nuclei)]
    return np.array([0, *cuts, len(level)])
