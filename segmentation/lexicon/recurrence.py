"""Cutting connected speech into the spans that recur.

A whole word resembles other places in the audio as closely as its parts do, while a span across two
words resembles few. So the speech is tiled with the spans that have the closest neighbours, at a
price for each span. The chosen spans then become the only neighbours, and the tiling is repeated.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float
from scipy import ndimage

from segmentation.algorithms.chunks import subsample
from segmentation.algorithms.spans import Spans
from segmentation.lexicon.acoustics import Acoustics, smooth
from segmentation.lexicon.lattice import Lattice
from segmentation.lexicon.neighbours import POOL, recurrence
from segmentation.lexicon.patches import even_patch
from segmentation.lexicon.similarity import downsampled_embedding
from vqapc_jax.core.timebase import to_frames

_TEST_NEIGHBOURS, _FIRST_NEIGHBOURS, _LATER_NEIGHBOURS = 20, 10, 5
_SHORT, _LONG = (to_frames(0.1), to_frames(0.2)), (to_frames(0.3), to_frames(0.4))
# Measured on corpora and their parts: 0.77 or more for ten words, 0.52 or less for a thousand.
_LEAST_SHARE = 0.65
# A span's score is its frames times its similarity. These prices are in the same unit.
_SPAN_PRICE, _PER_DIP_DB, _PER_WEAK_DB = 2.5, 0.07, 0.4


def _embed(spectrum: Array, spans: Array) -> Array:
    return downsampled_embedding(jax.vmap(even_patch, (None, 0))(spectrum, spans))


class RecurringWords:
    def __init__(self, acoustics: Acoustics, speech: Spans) -> None:
        self._acoustics, self._spectrum = acoustics, jnp.asarray(acoustics.spectrum)
        # Landmarks are dips in loudness, at the end where it is about to rise.
        dips = 2 * smooth(acoustics.loudness_db, 2, order=1) - smooth(acoustics.loudness_db, 1)
        self._lattice = Lattice(speech, np.roll(dips, 1), prominence=0.5)
        self._lengths = np.diff(self._lattice.spans)[:, 0]
        self._pool = self._lattice.spans[self._lengths >= min(_SHORT[0], self._lengths.max())]

    def are_most_of_the_speech(self) -> bool:
        """Short spans always recur, and long ones played backwards only by chance. With a small
        vocabulary long spans score like the first, and with a large one like the second."""
        short, long = (
            subsample(
                self._lattice.spans[(self._lengths > low) & (self._lengths <= high)], POOL // 4
            )
            for low, high in (_SHORT, _LONG)
        )
        if min(len(short), len(long)) <= _TEST_NEIGHBOURS:
            return False
        always, found, chance = (
            np.percentile(
                recurrence(_embed, self._spectrum, spans, self._pool, _TEST_NEIGHBOURS), 75
            )
            for spans in (short, long, long[:, ::-1])
        )
        return bool(found - chance > _LEAST_SHARE * (always - chance))

    def _priors(self) -> Float[np.ndarray, " spans"]:
        """A word starts in a dip, and holds a vowel about as loud as any near."""
        acoustics, spans = self._acoustics, self._lattice.spans
        vowel = smooth(acoustics.vowel_db, 2)
        relative = np.append(vowel - ndimage.maximum_filter1d(vowel, to_frames(0.5)), 0)
        loudest = np.maximum.reduceat(relative, spans.ravel())[::2]
        return _PER_DIP_DB * acoustics.dips_db()[spans[:, 0]] + _PER_WEAK_DB * loudest - _SPAN_PRICE

    def cut(self, passes: int) -> Spans:
        spans, priors = self._lattice.spans, self._priors()
        words, neighbours = self._pool, _FIRST_NEIGHBOURS
        for _ in range(passes):
            scores = (
                self._lengths * recurrence(_embed, self._spectrum, spans, words, neighbours)
                + priors
            )
            words, neighbours = spans[self._lattice.best(scores)], _LATER_NEIGHBOURS
        return words
