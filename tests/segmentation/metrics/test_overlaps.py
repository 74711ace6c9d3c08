import numpy as np

from segmentation.metrics.overlaps import OverlapIndex
from vqapc_jax.intervals import Interval


def test_the_overlap_index_equals_going_through_them_all():
    rng = np.random.default_rng(0)
    intervals = [
        Interval("ab"[i % 2], start, start + int(rng.geometric(0.3)), str(i))
        for i, start in enumerate(rng.integers(60, size=120).tolist())
    ]
    index = OverlapIndex(intervals[:80])
    for span in intervals:
        assert index.overlapping(span) == [
            i
            for i in intervals[:80]
            if i.recording == span.recording and i.start_s < span.end_s and i.end_s > span.start_s
        ]
