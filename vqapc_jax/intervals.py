"""Labelled spans of a recording, which word discovery gives and listeners take."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from vqapc_jax.core import InputError


class Interval(NamedTuple):
    """Times are seconds from the start of the original file."""

    recording: str
    start_s: float
    end_s: float
    label: str


def parse_interval(
    recording: str, start: str, end: str, label: str, *, place: str, aligned: bool = False
) -> Interval:
    """Build an interval from text fields. Errors begin with `place`, such as `file:line`.

    An `aligned` one may have no length, or begin before its recording, as aligners write them.
    """
    try:
        start_s, end_s = float(start), float(end)
    except ValueError:
        raise InputError(f"{place}: times must be numbers, not {start!r} and {end!r}") from None
    if not (-math.inf < start_s <= end_s < math.inf and (aligned or 0 <= start_s < end_s)):
        raise InputError(f"{place}: times must satisfy 0 <= start < end, not {start} and {end}")
    return Interval(recording, start_s, end_s, label)


def shared_s(one: Interval, other: Interval) -> float:
    """The seconds that two intervals of a recording have in common, or minus the gap between."""
    return min(one.end_s, other.end_s) - max(one.start_s, other.start_s)


def edge_error_s(one: Interval, other: Interval) -> float:
    """The larger of the distances between their starts and between their ends."""
    return max(abs(one.start_s - other.start_s), abs(one.end_s - other.end_s))


def by_recording(intervals: Iterable[Interval]) -> dict[str, list[Interval]]:
    """Group intervals by recording, keeping their order."""
    groups = defaultdict(list)
    for interval in intervals:
        groups[interval.recording].append(interval)
    return dict(groups)


def as_array(intervals: Iterable[Interval]) -> Float[np.ndarray, "intervals 2"]:
    """Starts and ends as an array."""
    return np.array([(each.start_s, each.end_s) for each in intervals], float).reshape(-1, 2)
