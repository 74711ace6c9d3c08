"""All recordings on one axis of frames, with the few measures that the lexicon method uses."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from numpy.typing import ArrayLike
from scipy import ndimage

from segmentation.algorithms.spans import Spans, join
from vqapc_jax.core.timebase import boundary_seconds
from vqapc_jax.features import Piece
from vqapc_jax.features.checks import speech_of
from vqapc_jax.features.pieces import level_db
from vqapc_jax.features.vad import find_vowels
from vqapc_jax.intervals import Interval

_VOWEL_BINS = slice(8, 40)  # about 250 Hz to 1.8 kHz
_LOUDNESS_BINS = slice(5, None)
# Loudness grows about as this power of each band's energy, so weak bands count too.
_LOUDNESS_EXPONENT = 0.3
# A whispered vowel counts as this periodic, like a voiced one.
_VOWEL_VOICING = 0.6


class Acoustics(NamedTuple):
    pieces: Sequence[Piece]
    offsets: Int[np.ndarray, " pieces_plus_one"]
    speech: Spans  # by VAD, each within one piece
    spectrum: Float[np.ndarray, "frames 40"]
    loudness_db: Float[np.ndarray, " frames"]
    vowel_db: Float[np.ndarray, " frames"]
    voicing: Float[np.ndarray, " frames"]

    def piece_of(self, spans: Spans) -> Int[np.ndarray, " spans"]:
        return np.searchsorted(self.offsets, spans[:, 0], "right") - 1

    def dips_db(self) -> Float[np.ndarray, " frames"]:
        """How far the loudness is under that of the syllables around it."""
        return smooth(self.loudness_db, 12) - smooth(self.loudness_db, 1.5)

    def intervals(self, spans: Spans, labels: Int[np.ndarray, " spans"]) -> list[Interval]:
        found = []
        for span, index, label in zip(spans, self.piece_of(spans), labels, strict=True):
            piece = self.pieces[index]
            frames = (span - self.offsets[index] + piece.first_frame).tolist()
            start_s, end_s = map(boundary_seconds, frames)
            found.append(Interval(piece.recording, start_s, end_s, str(label)))
        return found


def smooth(values: np.ndarray, frames: float, order: int = 0) -> np.ndarray:
    """A Gaussian filter along time, or with `order` 1 its slope."""
    return ndimage.gaussian_filter1d(values, frames, axis=0, order=order)


def measure_acoustics(
    pieces: Sequence[Piece], speech: Sequence[ArrayLike] | None = None
) -> Acoustics:
    """`speech` is that of `find_lexicon`. Spectra are in nats, of pairs of Mel bins."""
    offsets = np.cumsum([0, *(len(piece.log_mel) for piece in pieces)])

    def measure(piece: Piece) -> tuple[np.ndarray, ...]:
        mel = piece.log_mel
        return (
            smooth(np.logaddexp(mel[:, ::2], mel[:, 1::2]), 0.8),
            level_db(_LOUDNESS_EXPONENT * mel[:, _LOUDNESS_BINS]) / _LOUDNESS_EXPONENT,
            level_db(mel[:, _VOWEL_BINS]),
            np.where(find_vowels(piece)[1], _VOWEL_VOICING, piece.voicing),
        )

    found = speech_of(pieces, speech)
    on_axis = join([spans + offset for spans, offset in zip(found, offsets[:-1], strict=True)])
    measures = map(np.concatenate, zip(*map(measure, pieces), strict=True))
    return Acoustics(pieces, offsets, on_axis, *measures)
