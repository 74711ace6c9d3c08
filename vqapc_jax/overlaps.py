"""Finding the intervals at a given time without going through them all."""

import bisect
import itertools
from collections.abc import Iterable

import numpy as np

from vqapc_jax.intervals import Interval, by_recording, spans

_WHOLE_SHARE = 0.75
_INTRUDER_SHARE = 0.25


class OverlapIndex:
    """Intervals in any order, which may overlap each other."""

    def __init__(self, intervals: Iterable[Interval]) -> None:
        self._recordings = {}
        for name, own in by_recording(intervals).items():
            order = sorted(range(len(own)), key=own.__getitem__)
            starts = [own[i].start_s for i in order]
            latest_ends = list(itertools.accumulate((own[i].end_s for i in order), max))
            self._recordings[name] = own, order, starts, latest_ends

    def overlapping(self, span: Interval, margin_s: float = 0.0) -> list[Interval]:
        """Those that share some time with `span`, widened by the margin, in their given order."""
        own, order, starts, latest_ends = self._recordings.get(span.recording, ([], [], [], []))
        start_s, end_s = span.start_s - margin_s, span.end_s + margin_s
        near = order[bisect.bisect_right(latest_ends, start_s) : bisect.bisect_left(starts, end_s)]
        return [own[i] for i in sorted(near) if own[i].end_s > start_s]

    def whole_word(self, segment: Interval) -> Interval | None:
        """The word of which `segment` holds at least 75%, if it holds under 25% of every other."""
        if not (words := self.overlapping(segment)):
            return None
        starts, ends = spans(words).T
        overlap = np.minimum(segment.end_s, ends) - np.maximum(segment.start_s, starts)
        share = overlap / (ends - starts)
        whole = share.max() >= _WHOLE_SHARE and (share >= _INTRUDER_SHARE).sum() == 1
        return words[share.argmax()] if whole else None
