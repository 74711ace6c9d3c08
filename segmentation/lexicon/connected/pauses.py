"""Finding pauses where there are only frames, and so no VAD.

Silence changes slowly, and is much the same everywhere. Frames go to the nearer of two means, which
start as those of the steadiest frames and of all the rest.
"""

import numpy as np
from scipy import ndimage

from segmentation.algorithms.spans import Spans, between, join
from segmentation.lexicon.connected.axis import Axis
from vqapc_jax.features.vad import true_spans

_CHANGE_S, _SMOOTHING_S, _SHORTEST_S = 0.16, 0.1, 0.08
_STEADIEST_PERCENT, _ROUNDS = 10, 8
# Pauses have about half the variance of speech. Where there are none, one side has over 0.7 of it.
_MOST_VARIANCE = 0.6


def guess_speech(axis: Axis) -> Spans:
    """The spans of speech, where each part is a recording. If in doubt, all is speech."""
    whole, frames, lag = between(axis.offsets), axis.frames, axis.clock.frames(_CHANGE_S)
    width = axis.clock.frames(_SMOOTHING_S) | 1
    change = np.roll(((np.roll(frames, lag, axis=0) - frames) ** 2).sum(axis=1), -lag // 2)
    change = ndimage.uniform_filter1d(change, width)
    speech = change > np.percentile(change, _STEADIEST_PERCENT)
    for _ in range(_ROUNDS):
        if speech.all() or not speech.any():
            return whole
        sound, silence = ((own / own.sum()).astype("f4") @ frames for own in (speech, ~speech))
        nearer = frames @ (sound - silence) > (sound @ sound - silence @ silence) / 2
        sides, speech = speech, ndimage.median_filter(nearer, width)
    squares = np.einsum("fc,fc->f", frames, frames)
    quiet, loud = squares[~sides].mean() - silence @ silence, squares[sides].mean() - sound @ sound
    if quiet > _MOST_VARIANCE * loud:
        return whole
    # A shorter gap is a stop's closure.
    speech |= ndimage.binary_closing(speech, np.ones(width + 2))
    spans = join([true_spans(speech[first:end]) + first for first, end in whole])
    return spans[np.diff(spans)[:, 0] >= axis.clock.frames(_SHORTEST_S)]
