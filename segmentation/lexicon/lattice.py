"""Candidate words between landmarks, and the best way to tile the speech with them."""

import numpy as np
from jaxtyping import Float, Int
from scipy import signal

from segmentation.lexicon.sound import Spans
from vqapc_jax.timebase import to_frames

LONGEST_WORD = to_frames(0.9)

_EDGE = to_frames(0.04)


class Lattice:
    """Every span of at most `LONGEST_WORD` between peaks of `cue`, and any between neighbours."""

    def __init__(
        self, stretches: Spans, cue: Float[np.ndarray, " frames"], prominence: float
    ) -> None:
        marks = []
        for start, end in stretches:
            peaks = start + signal.find_peaks(cue[start:end], prominence=prominence)[0]
            marks.append([start, *peaks[(peaks >= start + _EDGE) & (peaks <= end - _EDGE)], end])
        # Marks are numbered, because one stretch may end on the frame where the next begins.
        frames = np.concatenate(marks)
        self._firsts = np.cumsum([0, *map(len, marks)])
        stretch = np.repeat(np.arange(len(marks)), np.diff(self._firsts))
        arcs, starts = [], np.arange(len(frames))
        for jump in range(1, LONGEST_WORD + 1):
            starts = starts[starts + jump < self._firsts[stretch[starts] + 1]]
            starts = starts[(frames[starts + jump] - frames[starts] <= LONGEST_WORD) | (jump == 1)]
            arcs.append(np.column_stack([starts, starts + jump]))
        joined = np.concatenate(arcs)
        self._arcs = joined[np.argsort(joined[:, 0], kind="stable")]
        self.spans: Spans = frames[self._arcs]

    def best(self, scores: Float[np.ndarray, " spans"]) -> Int[np.ndarray, " chosen"]:
        """The indices of the spans that cover every stretch with the highest total score."""
        totals, last = dict.fromkeys(self._firsts.tolist(), 0.0), {}
        arcs = self._arcs.tolist()
        for index, ((start, end), score) in enumerate(zip(arcs, scores.tolist(), strict=True)):
            if end not in totals or totals[start] + score > totals[end]:
                totals[end], last[end] = totals[start] + score, index
        chosen = []
        for mark in (self._firsts[1:] - 1).tolist():
            while mark in last:
                chosen.append(last[mark])
                mark = arcs[last[mark]][0]
        return np.sort(chosen)
