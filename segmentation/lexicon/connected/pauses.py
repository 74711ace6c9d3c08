"""Finding pauses where there are only frames, and so no VAD.

Recordings mostly begin and end in silence. Frames go to the nearer of two means, which start as
those of the recordings' ends and of all the rest.
"""

import numpy as np
from scipy import ndimage

from segmentation.algorithms.spans import Spans, between, join
from segmentation.lexicon.connected.axis import Axis
from vqapc_jax.features.vad import true_spans

# An encoder marks its outermost frames, whatever they hold.
_ENDS_S = 0.04, 0.16
_SMOOTHING_S, _SHORTEST_S = 0.1, 0.08
_ROUNDS, _FEWEST_RECORDINGS = 6, 8
# Of recordings cut close to the speech, under half of the ends are taken for pauses.
_LEAST_SILENT_ENDS = 0.7


def guess_speech(axis: Axis) -> Spans:
    """The spans of speech, where each part is a recording. If in doubt, all is speech."""
    whole, frames = between(axis.offsets), axis.frames
    reach = np.arange(axis.clock.frames(_ENDS_S[0]), axis.clock.frames(_ENDS_S[1]) + 1)
    ends = np.r_[whole[:, :1] + reach, whole[:, 1:] - 1 - reach].clip(0, len(frames) - 1)
    speech = np.ones(len(frames), bool)
    speech[ends] = False
    for _ in range(_ROUNDS):
        if speech.all() or not speech.any():
            return whole
        sound, silence = (
            (own / np.float32(own.sum())).astype("f4") @ frames for own in (speech, ~speech)
        )
        nearer = frames @ (sound - silence) > (sound @ sound - silence @ silence) / 2
        speech = ndimage.median_filter(nearer, axis.clock.frames(_SMOOTHING_S) | 1)
    silent = (~speech[ends].any(axis=1)).mean()
    if len(whole) < _FEWEST_RECORDINGS or silent < _LEAST_SILENT_ENDS:
        return whole
    spans = join([true_spans(speech[first:end]) + first for first, end in whole])
    return spans[np.diff(spans)[:, 0] >= axis.clock.frames(_SHORTEST_S)]
