"""Finding the stretches of speech between pauses and noises.

A stretch grows from vowels, which are periodic and loud, into the sound next to them. Levels are
judged against their surroundings, because speakers and microphones change within a recording.
"""

import numpy as np
from jaxtyping import Bool, Int
from scipy import ndimage

from vqapc_jax.features import Piece, level_db
from vqapc_jax.timebase import to_frames

_VOWEL_BINS = slice(3, 40)  # about 100 Hz to 1.8 kHz
_LEAST_VOICING = 0.33
_SHORTEST_VOWEL = to_frames(0.04)
# A vowel stands out from the hum of the seconds around it, and is not far under its neighbours.
_HUM_WINDOW, _ABOVE_HUM_DB = to_frames(4.0), 6.0
_PEAK_WINDOW, _BELOW_PEAK_DB = to_frames(1.5), 25.0
# Consonants stand out from the background, and lie near a vowel in both time and level.
_BACKGROUND_WINDOW, _ABOVE_BACKGROUND_DB = to_frames(0.8), 4.0
_REACH_BEFORE, _REACH_AFTER, _BELOW_VOWEL_DB = to_frames(0.2), to_frames(0.4), 30.0
_LONGEST_CLOSURE = to_frames(0.11)
_MARGIN = to_frames(0.02)


def runs(mask: Bool[np.ndarray, " frames"]) -> Int[np.ndarray, "runs 2"]:
    """The start and end of each run of true values."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def _vowels(piece: Piece) -> Int[np.ndarray, "vowels 2"]:
    level = ndimage.uniform_filter1d(level_db(piece.log_mel[:, _VOWEL_BINS]), 3)
    found = runs(
        (ndimage.median_filter(piece.voicing, 5) > _LEAST_VOICING)
        # An opening follows steps in the background, and passes under anything shorter than it.
        & (level > ndimage.grey_opening(level, _HUM_WINDOW) + _ABOVE_HUM_DB)
        & (level > ndimage.maximum_filter1d(level, _PEAK_WINDOW) - _BELOW_PEAK_DB)
    )
    return found[found[:, 1] - found[:, 0] >= _SHORTEST_VOWEL]


def find_speech(piece: Piece) -> Int[np.ndarray, "stretches 2"]:
    """The first frame and the end of each stretch, counted from the start of the piece."""
    level = ndimage.uniform_filter1d(level_db(piece.log_mel), 3)
    audible = level > ndimage.grey_opening(level, _BACKGROUND_WINDOW) + _ABOVE_BACKGROUND_DB
    speech = np.zeros(len(level), bool)
    for start, end in _vowels(piece):
        near = slice(max(0, start - _REACH_BEFORE), end + _REACH_AFTER)
        sound = audible[near] & (level[near] > level[start:end].max() - _BELOW_VOWEL_DB)
        sound[start - near.start : end - near.start] = True
        frames = near.start + np.flatnonzero(sound)
        groups = np.split(frames, 1 + np.flatnonzero(np.diff(frames) > _LONGEST_CLOSURE + 1))
        own = next(group for group in groups if group[-1] >= start)
        speech[max(0, own[0] - _MARGIN) : own[-1] + 1 + _MARGIN] = True
    return runs(speech)
