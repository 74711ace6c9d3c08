"""Recordings of separate words, in which the pauses already give nearly every boundary."""

import numpy as np
from jaxtyping import Bool
from scipy import signal

from segmentation.algorithms.spans import Spans, between, join
from segmentation.lexicon.acoustics import Acoustics, smooth
from segmentation.lexicon.lattice import LONGEST_WORD
from vqapc_jax.core.timebase import to_frames

_CORPUS_VOTE = to_frames(5.0)
_LEAST_DIP_DB = 3.0
_BANDS, _ABOVE_PAUSE_DB, _UNDER_PEAK_DB = 4, 5.0, 40.0
_BEFORE, _AFTER = to_frames(0.1), to_frames(0.2)


def spoken_apart(acoustics: Acoustics, known: bool | None = None) -> Bool[np.ndarray, " spans"]:
    """`mostly_short` of the speech, unless the answer is `known`."""
    recording_of = np.unique_inverse([each.recording for each in acoustics.pieces])[1]
    recordings = recording_of[acoustics.piece_of(acoustics.speech)]
    return mostly_short(recordings, np.diff(acoustics.speech)[:, 0], known)


def mostly_short(
    recordings: np.ndarray, lengths: np.ndarray, known: bool | None
) -> Bool[np.ndarray, " spans"]:
    """Whether most speech in each span's recording comes in spans no longer than a word.

    Each span has the number of its recording, and its length in log-Mel frames.
    """
    if known is not None or not len(lengths):
        return np.full(len(lengths), bool(known))
    votes = np.where(lengths <= LONGEST_WORD, lengths, -lengths)
    # One short utterance says little, so the whole corpus has a vote in each recording.
    balance = np.bincount(recordings, votes) + _CORPUS_VOTE * votes.sum() / lengths.sum()
    return balance[recordings] > 0


def cut_isolated(acoustics: Acoustics, speech: Spans) -> Spans:
    """Words that ran together are parted at the deepest dip."""
    level = smooth(acoustics.vowel_db, 3)

    def edges(start: int, end: int) -> list[int]:
        dips, found = signal.find_peaks(-level[start:end], prominence=_LEAST_DIP_DB)
        if end - start <= LONGEST_WORD or not len(dips):
            return [start]
        cut = start + dips[found["prominences"].argmax()]
        return edges(start, cut) + edges(cut, end)

    return join([between([*edges(start, end), end]) for start, end in speech])


def _room(acoustics: Acoustics, words: Spans) -> Spans:
    """How far each word may reach without touching another's share or piece."""
    pieces = acoustics.piece_of(words)
    shared = (words[:-1, 1] * _BEFORE + words[1:, 0] * _AFTER) // (_BEFORE + _AFTER)
    shared[pieces[:-1] != pieces[1:]] = acoustics.offsets[pieces[1:]][pieces[:-1] != pieces[1:]]
    starts = np.max(
        [words[:, 0] - _BEFORE, acoustics.offsets[pieces], np.append(0, shared)], axis=0
    )
    limits = np.append(shared, acoustics.offsets[-1])
    return np.column_stack(
        [starts, np.min([words[:, 1] + _AFTER, acoustics.offsets[pieces + 1], limits], axis=0)]
    )


def widen(acoustics: Acoustics, words: Spans) -> Spans:
    """Take in faint sound beside each word, such as the ends of "eight" and "off"."""

    def reach(pause: np.ndarray, peak: float) -> int:
        """The frames up to the last at which some band stands out from the rest of the pause."""
        floor = pause.min(axis=0, initial=np.inf) + _ABOVE_PAUSE_DB
        audible = np.flatnonzero((pause > np.maximum(floor, peak - _UNDER_PEAK_DB)).any(axis=1))
        return int(audible.max(initial=-1)) + 1

    widened = words.copy()
    for word, (first, last) in zip(widened, _room(acoustics, words), strict=True):
        energies = np.exp(acoustics.spectrum[first:last]).reshape(last - first, _BANDS, -1)
        levels, (start, end) = smooth(10 * np.log10(energies.sum(axis=2)), 1), word - first
        word += -reach(levels[:start][::-1], levels.max()), reach(levels[end:], levels.max())
    return widened
