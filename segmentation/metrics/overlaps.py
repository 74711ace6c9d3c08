"""Finding the reference words at a given time, and the whole-word measure."""

import bisect
import itertools
from collections.abc import Container, Iterable

from vqapc_jax.intervals import Interval, by_recording, edge_error_s, shared_s

_WHOLE_SHARE = 0.75
_INTRUDER_SHARE = 0.25
# The longest are kept apart, since every search within one would go back to its start.
_APART = 4


def nearest_word(
    segment: Interval, words: Iterable[Interval], taken: Container[Interval]
) -> Interval | None:
    """The one with the closest edges. Words at the same times go to different segments."""
    return min(
        words,
        key=lambda w: (edge_error_s(w, segment), w.label != segment.label, w in taken),
        default=None,
    )


class OverlapIndex:
    """Intervals in any order, which may overlap each other."""

    def __init__(self, intervals: Iterable[Interval]) -> None:
        self._recordings = {}
        for name, own in by_recording(intervals).items():
            by_length = sorted(range(len(own)), key=lambda i: own[i].start_s - own[i].end_s)
            longest, order = by_length[:_APART], sorted(by_length[_APART:], key=own.__getitem__)
            starts = [own[i].start_s for i in order]
            latest_ends = list(itertools.accumulate((own[i].end_s for i in order), max))
            self._recordings[name] = own, longest, order, starts, latest_ends

    def overlapping(self, span: Interval, margin_s: float = 0.0) -> list[Interval]:
        """Those that share some time with `span`, widened by the margin, in their given order."""
        if span.recording not in self._recordings:
            return []
        own, longest, order, starts, latest_ends = self._recordings[span.recording]
        start_s, end_s = span.start_s - margin_s, span.end_s + margin_s
        near = order[bisect.bisect_right(latest_ends, start_s) : bisect.bisect_left(starts, end_s)]
        near += [i for i in longest if own[i].start_s < end_s]
        return [own[i] for i in sorted(near) if own[i].end_s > start_s]

    def closest(self, segment: Interval) -> Interval | None:
        """The one that overlaps `segment` best, by intersection over union."""

        def fit(word: Interval) -> tuple[float, bool]:
            union_s = max(word.end_s, segment.end_s) - min(word.start_s, segment.start_s)
            return shared_s(word, segment) / union_s, word.label == segment.label

        return max(self.overlapping(segment), key=fit, default=None)

    def whole_words(self, segment: Interval) -> list[Interval]:
        """The words of which `segment` holds at least 75%, and under 25% of every other.

        What another word shares with the word itself does not count against it. So there is at
        most one, unless words overlap.
        """

        def share(word: Interval, excused_s: float = 0.0) -> float:
            return (shared_s(word, segment) - excused_s) / (word.end_s - word.start_s)

        def is_alone(word: Interval) -> bool:
            start_s, end_s = max(word.start_s, segment.start_s), min(word.end_s, segment.end_s)
            held = word._replace(start_s=start_s, end_s=end_s)
            return all(share(o, max(shared_s(o, held), 0)) < _INTRUDER_SHARE for o in words)

        words = self.overlapping(segment)
        return [word for word in words if share(word) >= _WHOLE_SHARE and is_alone(word)]

    def whole_word(self, segment: Interval, taken: Container[Interval] = ()) -> Interval | None:
        """The `nearest_word` of `whole_words`."""
        return nearest_word(segment, self.whole_words(segment), taken)
