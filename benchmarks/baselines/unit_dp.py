"""The textbook DP: for every end, every start and every code."""

import numpy as np


def quadratic(
    costs: np.ndarray, penalty: float, shortest: int = 1, longest: int | None = None
) -> tuple[float, list[int]]:
    """The least cost, and the first frame of each unit."""
    sums = np.cumsum(np.pad(costs, ((1, 0), (0, 0))), axis=0, dtype=float)
    best, previous = np.full(len(sums), np.inf), np.zeros(len(sums), int)
    best[0] = 0
    for end in range(shortest, len(sums)):
        starts = slice(max(0, end - (longest or end)), end - shortest + 1)
        totals = best[starts] + (sums[end] - sums[starts]).min(axis=1)
        best[end], previous[end] = totals.min() + penalty, starts.start + totals.argmin()
    edges = [len(costs)]
    while edges[-1]:
        edges.append(int(previous[edges[-1]]))
    return float(best[-1]), edges[:0:-1]
