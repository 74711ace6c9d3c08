"""Training batches: random windows of the utterances, as a function of seed and step."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float32, Int32, UInt32

from vqapc_jax.errors import InputError
from vqapc_jax.log_mel import MEL_BINS


class Batch(NamedTuple):
    features: Float32[np.ndarray, "batch frames bins"]
    lengths: Int32[np.ndarray, " batch"]
    seeds: UInt32[np.ndarray, "batch 2"]  # of each row's dropout and Gumbel noise


class Windows:
    """Draws an utterance in proportion to its length, then a window anywhere inside it."""

    def __init__(self, utterances: Sequence[np.ndarray], frames: int, shortest: int) -> None:
        self._utterances = [each for each in utterances if len(each) >= shortest]
        if not self._utterances:
            raise InputError(f"too little audio to train on: no recording has {shortest} frames")
        self._frames = frames
        self._ends = np.cumsum([len(each) for each in self._utterances])
        self.total_frames = int(self._ends[-1])

    def batch(self, size: int, seed: Sequence[int]) -> Batch:
        rng = np.random.default_rng(seed)
        features = np.zeros((size, self._frames, MEL_BINS), np.float32)
        lengths = np.zeros(size, np.int32)
        chosen = np.searchsorted(self._ends, rng.integers(self.total_frames, size=size), "right")
        for row, index in enumerate(chosen):
            utterance = self._utterances[index]
            lengths[row] = length = min(len(utterance), self._frames)
            start = rng.integers(len(utterance) - length + 1)
            features[row, :length] = utterance[start : start + length]
        return Batch(features, lengths, rng.integers(2**32, size=(size, 2), dtype=np.uint32))
