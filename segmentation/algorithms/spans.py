"""Spans of frames, and resampling them to a fixed length."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from jaxtyping import Int

Spans = Int[np.ndarray, "_spans 2"]  # first frame and end


def between(edges: Sequence[int | np.integer] | np.ndarray) -> Spans:
    """The spans from each edge to the next."""
    return np.c_[edges[:-1], edges[1:]]


def join(spans: Sequence[np.ndarray]) -> Spans:
    """Several arrays of spans, or none, as one."""
    return np.concatenate([np.zeros((0, 2), int), *spans])


def interpolate(frames: Any, positions: Any, origin: Any = 0) -> Any:
    """The rows of a NumPy or JAX array at fractional `positions`. Those past an end repeat it.

    Positions count from `origin`, which is whole, since float32 cannot place a frame after hours.

    >>> interpolate(np.array([[0.0], [4.0]]), np.array([0.25, 3.0])).tolist()
    [[1.0], [4.0]]
    """
    share, below = (positions % 1)[..., None], origin + (positions // 1).astype(int)
    lower, upper = (frames[(below + step).clip(0, len(frames) - 1)] for step in (0, 1))
    return lower * (1 - share) + upper * share


def downsample(frames: Any, first: Any, end: Any, steps: int) -> Any:
    """Frames `first:end` at even steps (Levin et al. 2013). Arrays of spans give leading axes."""
    last = end - first - 1
    positions = frames.__array_namespace__().linspace(0, last, steps, axis=-1)
    return interpolate(frames, positions, first[..., None])
