"""Syllable landmarks: the troughs between peaks of sonority."""

import itertools

import numpy as np
from jaxtyping import Float, Int
from scipy import ndimage, signal

from vqapc_jax.features import level_db
from vqapc_jax.timebase import to_frames

_SONORANT_BINS = slice(8, 56)  # about 250 Hz to 3.5 kHz: the formants, without hum or hiss
_SMOOTHING_FRAMES = 2.0
_LEAST_DIP_DB = 3.0
_CLOSEST_PEAKS = to_frames(0.1)
# A release or a breath is a peak too, but far under the vowel next to it.
_NEIGHBOURHOOD, _BELOW_NEIGHBOUR_DB = to_frames(0.6), 20.0


def troughs(level: Float[np.ndarray, " frames"], vowels: Int[np.ndarray, " vowels"]) -> list[int]:
    """The lowest frame between every two vowels."""
    return [a + 1 + int(level[a + 1 : b].argmin()) for a, b in itertools.pairwise(vowels.tolist())]


def syllable_edges(log_mel: Float[np.ndarray, "frames bins"]) -> Int[np.ndarray, " edges"]:
    """The frames at which the syllables of a stretch of speech begin, and then its length."""
    sonority = ndimage.gaussian_filter1d(level_db(log_mel[:, _SONORANT_BINS]), _SMOOTHING_FRAMES)
    peaks, _ = signal.find_peaks(
        sonority,
        height=ndimage.maximum_filter1d(sonority, _NEIGHBOURHOOD) - _BELOW_NEIGHBOUR_DB,
        distance=_CLOSEST_PEAKS,
        prominence=_LEAST_DIP_DB,
    )
    return np.array([0, *troughs(sonority, peaks), len(log_mel)])
