"""Voice activity detection (VAD): the spans of speech between pauses and noises.

A span grows from vowels into the sound next to them. A vowel is loud, and either periodic or, in a
whisper, has formants that move. Levels are judged against their surroundings, because speakers and
microphones change within a recording.
"""

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy import ndimage

from vqapc_jax.core.timebase import to_frames
from vqapc_jax.features import Piece
from vqapc_jax.features.pieces import level_db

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

_WHISPER_BINS, _FORMANT_BINS = slice(8, 56), slice(12, 64)  # 250 Hz to 3.5 kHz, 400 Hz to 4.6 kHz
# Widths of Gaussians: a formant, the spectrum's tilt, a phone and a syllable.
_FORMANT_SIGMA, _TILT_SIGMA, _PHONE_SIGMA, _SYLLABLE_SIGMA = 2.5, 10.0, 2.5, 12.0
# Steady noise and its bursts reach about 0.2 nats, and whispered words about 0.5.
_LEAST_FORMANT_MOTION, _MOTION_WINDOW = 0.3, to_frames(0.2)
# Between voiced words, the same sound is a breath or a consonant.
_VOICE_WINDOW, _MOST_VOICED_SHARE = to_frames(4.0), 0.3


def true_spans(mask: Bool[np.ndarray, " frames"]) -> Int[np.ndarray, "spans 2"]:
    """The start and end of each run of true values."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def _lasting(mask: Bool[np.ndarray, " frames"]) -> Bool[np.ndarray, " frames"]:
    """Without the runs that are too short for a vowel."""
    return ndimage.binary_opening(mask, np.ones(_SHORTEST_VOWEL))


def _loud(piece: Piece, bins: slice, background_frames: int) -> Bool[np.ndarray, " frames"]:
    level = ndimage.uniform_filter1d(level_db(piece.log_mel[:, bins]), 3)
    # An opening follows steps in the background, and passes under anything shorter than it.
    return (level > ndimage.grey_opening(level, background_frames) + _ABOVE_HUM_DB) & (
        level > ndimage.maximum_filter1d(level, _PEAK_WINDOW) - _BELOW_PEAK_DB
    )


def _formant_motion(piece: Piece) -> Float[np.ndarray, " frames"]:
    """How far the peaks of each frame's spectrum are from those of the syllable around it."""
    smooth = ndimage.gaussian_filter1d
    spectra = smooth(piece.log_mel, _PHONE_SIGMA, axis=0)
    peaks = (smooth(spectra, _FORMANT_SIGMA) - smooth(spectra, _TILT_SIGMA))[:, _FORMANT_BINS]
    return (peaks - smooth(peaks, _SYLLABLE_SIGMA, axis=0)).std(axis=1)


def find_vowels(piece: Piece) -> tuple[Bool[np.ndarray, " frames"], Bool[np.ndarray, " frames"]]:
    """The frames of voiced vowels, and those of whispered ones."""

    def nearby(mask: np.ndarray) -> np.ndarray:
        return ndimage.uniform_filter1d(mask.astype(float), _VOICE_WINDOW, mode="constant")

    def without_a_voice(mask: np.ndarray) -> np.ndarray:
        return mask & (nearby(voiced) < _MOST_VOICED_SHARE * nearby(mask))

    periodic = ndimage.median_filter(piece.voicing, 5) > _LEAST_VOICING
    voiced = _lasting(periodic & _loud(piece, _VOWEL_BINS, _HUM_WINDOW))
    loud = _loud(piece, _WHISPER_BINS, _BACKGROUND_WINDOW)
    if without_a_voice(loud).any():
        motion = ndimage.maximum_filter1d(_formant_motion(piece), _MOTION_WINDOW)
        loud &= motion > _LEAST_FORMANT_MOTION
    return voiced, _lasting(without_a_voice(loud))


def find_speech(piece: Piece) -> Int[np.ndarray, "spans 2"]:
    """The first frame and the end of each span of speech, counted from the start of the piece."""
    level = ndimage.uniform_filter1d(level_db(piece.log_mel), 3)
    audible = level > ndimage.grey_opening(level, _BACKGROUND_WINDOW) + _ABOVE_BACKGROUND_DB
    speech = np.zeros(len(level), bool)
    for start, end in true_spans(np.logical_or(*find_vowels(piece))):
        near = slice(max(0, start - _REACH_BEFORE), end + _REACH_AFTER)
        sound = audible[near] & (level[near] > level[start:end].max() - _BELOW_VOWEL_DB)
        sound[start - near.start : end - near.start] = True
        frames = near.start + np.flatnonzero(sound)
        groups = np.split(frames, 1 + np.flatnonzero(np.diff(frames) > _LONGEST_CLOSURE + 1))
        own = next(group for group in groups if group[-1] >= start)
        speech[max(0, own[0] - _MARGIN) : own[-1] + 1 + _MARGIN] = True
    return true_spans(speech)
