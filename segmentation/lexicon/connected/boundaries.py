"""How much each frame looks like the start of a word.

Within a word, the frames before a point predict those after it, and between words they do not. This
is the transitional probability of Saffran et al. (1996), for vectors in place of symbols.
"""

import functools

import jax
import numpy as np
from jaxtyping import Array, Bool, Float

from segmentation.algorithms.chunks import cross_product, subsample
from segmentation.lexicon.acoustics import smooth
from segmentation.lexicon.connected.axis import Axis
from segmentation.lexicon.similarity import unit_length
from vqapc_jax.core.batching import in_chunks
from vqapc_jax.core.devices import full_matmul

Cue = Float[np.ndarray, " frames"]
Mask = Bool[np.ndarray, " frames"]

_COMPONENTS, _SAMPLE = 48, 2**17
# How far before and after a point the predicting and the predicted frames lie.
_REACHES_S = np.arange(1, 8) * 0.02
_BLUR_S, _CONTEXT_S = 0.014, 0.06
# Loudness has no say once its correlation with the surprise is this high.
_FULL_AGREEMENT, _PER_DISAGREEMENT = 0.8, 2.0


def _standardise(cue: Cue, speech: Mask) -> Cue:
    return (cue - cue[speech].mean()) / (cue[speech].std() + 1e-12)


@jax.jit
def _mismatch(pairs: Float[Array, "rows 2 size"], rotation: Float[Array, "size size"]) -> Array:
    before, after = unit_length(pairs).swapaxes(0, 1)
    return -(full_matmul(before, rotation) * after).sum(axis=1)


def surprise(axis: Axis, speech: Mask) -> Cue:
    """Minus the cosine of the frames on either side, in their canonical coordinates (CCA)."""
    white = axis.frames[:, :_COMPONENTS] / axis.spreads[:_COMPONENTS]
    frames, total = np.arange(len(white)), np.zeros(len(white))
    sample = subsample(frames[speech], _SAMPLE)
    for reach in sorted({*map(axis.clock.frames, _REACHES_S)}):
        sides = np.clip(frames[:, None] + [-reach, reach - 1], 0, len(white) - 1)
        left, _, right = np.linalg.svd(cross_product(*white[sides[sample].T]))
        rotation = (left @ right).astype(np.float32)
        total += in_chunks(lambda rows: _mismatch(white[rows], rotation), sides)  # noqa: B023
    return smooth(total, _BLUR_S * axis.clock.frame_rate)


def distil(axis: Axis, cue: Cue, speech: Mask) -> Cue:
    """The part of a cue that a matched filter over the nearby frames explains.

    A cue also peaks at any rare sound. The filter keeps only what its peaks have in common.
    """
    target = (_standardise(cue, speech) * speech).astype(np.float32)
    reach = axis.clock.frames(_CONTEXT_S)
    shifts = range(-reach, reach)
    filters = np.array([np.roll(target, shift) for shift in shifts]) @ axis.frames
    responses = zip(shifts, filters @ axis.frames.T, strict=True)
    return _standardise(np.sum([np.roll(own, -shift) for shift, own in responses], axis=0), speech)


def boundary_scores(axis: Axis, speech: Mask, dips: Cue | None, distilled: bool = True) -> Cue:
    """In standard deviations over the speech.

    Words start where syllables do. So where the surprise does not already follow the `dips` in
    loudness, the encoder knows little of words, and the dips are added.

    Args:
        axis: The frames.
        speech: Those that are speech.
        dips: The depth of the dip before each frame, in dB, where there is audio.
        distilled: Whether both cues pass through `distil`.
    """
    refine = functools.partial(distil, axis) if distilled else _standardise
    scores = refine(surprise(axis, speech), speech)
    if dips is None:
        return scores
    dips = refine(dips, speech)
    weight = _PER_DISAGREEMENT * max(0, _FULL_AGREEMENT - (scores * dips)[speech].mean())
    return _standardise(scores + weight * dips, speech)
