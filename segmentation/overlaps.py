"""Finding the intervals at a given time without going through them all."""

import bisect
import itertools
from collections.abc import Iterable

from vqapc_jax.intervals import Interval, Timeline, by_recording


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
        """The one interval that `segment` holds whole, by `Timeline`'s rule."""
        return Timeline(self.overlapping(segment)).whole_word(segment)
