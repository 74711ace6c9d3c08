"""Tiling the speech with spans that start at a likely boundary and resemble other words."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from segmentation.algorithms.spans import Spans, downsample
from segmentation.lexicon.connected.axis import Axis
from segmentation.lexicon.connected.config import ConnectedConfig
from segmentation.lexicon.lattice import Lattice
from segmentation.lexicon.neighbours import recurrence
from segmentation.lexicon.similarity import unit_length

_PARTS, _STEPS_PER_PART = 3, 6
_LONGEST_S, _EDGE_S = 1.1, 0.06
_LOWEST_SCORE = -0.5
_NEIGHBOURS = 10
# What a second of perfect similarity is worth, in the unit of the boundary scores.
_PER_SECOND = 15.0
_PRICE_RANGE, _BISECTIONS = 4.0, 8


def pool_spans(frames: Float[Array, "frames size"], spans: Array) -> Float[Array, "spans parts"]:
    """The mean direction in each third of each span, as a unit vector."""
    steps = unit_length(downsample(frames, spans[:, 0], spans[:, 1], _PARTS * _STEPS_PER_PART))
    thirds = steps.reshape(len(spans), _PARTS, _STEPS_PER_PART, -1).sum(axis=2)
    return unit_length(thirds.reshape(len(spans), -1))


def cut_words(axis: Axis, speech: Spans, scores: np.ndarray, config: ConnectedConfig) -> Spans:
    """Cut where `scores` pass the threshold, and then move the cuts to where words recur.

    Parts of words recur more than words do, so likeness cannot decide how many words there are. A
    price on each keeps their number.

    Args:
        axis: The frames.
        speech: The spans of them to cut.
        scores: `boundary_scores`, one for each frame.
        config: The method's settings.

    Returns:
        The words, which tile `speech`.
    """
    edge, longest = map(axis.clock.frames, (_EDGE_S, _LONGEST_S))
    lattice = Lattice(speech, scores, edge, longest, height=_LOWEST_SCORE, distance=edge)
    spans, frames = lattice.spans, jnp.asarray(axis.frames)
    starts = scores[spans[:, 0]] - config.cut_threshold
    words = spans[lattice.best(starts)]
    seconds, count = np.diff(spans)[:, 0] / axis.clock.frame_rate, len(words)
    for _ in range(config.exemplar_passes):
        likeness = recurrence(pool_spans, frames, spans, words, _NEIGHBOURS)
        low, high = -_PRICE_RANGE, _PRICE_RANGE
        for _ in range(_BISECTIONS):
            price = (low + high) / 2
            words = spans[lattice.best(starts + _PER_SECOND * seconds * likeness - price)]
            low, high = (price, high) if len(words) > count else (low, price)
    return words
