"""Candidate words between landmarks, and the best way to tile the speech with them."""

import numpy as np
from jaxtyping import Float, Int
from scipy import signal

from segmentation.algorithms.spans import Spans, between, join
from segmentation.algorithms.tiling import best_cuts
from vqapc_jax.core.timebase import to_frames

LONGEST_WORD = to_frames(0.9)

_EDGE = to_frames(0.04)


class Lattice:
    """Every span of at most `longest` frames between peaks of `cue`, and any between neighbours.

    Peaks lie `edge` frames or more inside the speech, and meet `find_peaks`'s `conditions`.
    """

    def __init__(
        self,
        speech: Spans,
        cue: Float[np.ndarray, " frames"],
        edge: int = _EDGE,
        longest: int = LONGEST_WORD,
        **conditions: float,
    ) -> None:
        marks = []
        for start, end in speech:
            peaks = start + signal.find_peaks(cue[start:end], **conditions)[0]
            marks.append([start, *peaks[(peaks >= start + edge) & (peaks <= end - edge)], end])
        gaps = join([between(each) for each in marks])
        # A span is a gap and those after it, up to a pause or to where the next speech begins.
        owner = np.repeat(np.arange(len(marks)), [len(each) - 1 for each in marks])
        arcs, firsts = [], np.arange(len(gaps))
        for extra in range(longest):
            firsts = firsts[firsts + extra < len(gaps)]
            short = gaps[firsts + extra, 1] - gaps[firsts, 0] <= longest
            firsts = firsts[(owner[firsts] == owner[firsts + extra]) & (short | (extra == 0))]
            arcs.append(np.column_stack([firsts, firsts + extra]))
        joined = np.concatenate(arcs)
        first, last = joined[np.argsort(joined[:, 0], kind="stable")].T
        self._cells = last, last - first
        self.spans: Spans = np.column_stack([gaps[first, 0], gaps[last, 1]])

    def best(self, scores: Float[np.ndarray, " spans"]) -> Int[np.ndarray, " chosen"]:
        """The indices of the spans that cover all the speech with the highest total score."""
        last, extra = self._cells
        # Padded to powers of two, so that few shapes are compiled.
        costs = np.full([2 ** int(each.max()).bit_length() for each in self._cells], np.inf, "f4")
        costs[:, 0] = 0
        costs[self._cells] = -scores
        return np.flatnonzero(np.asarray(best_cuts(costs))[last] == extra + 1)
