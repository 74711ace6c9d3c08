"""One long recording from clips of words and of noise (thesis section 5.1)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float32

from vqapc_jax.intervals import Interval
from vqapc_jax.timebase import SAMPLE_RATE

NOISE_S = 0.2, 1.0


class WordClip(NamedTuple):
    samples: Float32[np.ndarray, " samples"]
    word: str  # "" for noise
    start_s: float  # of the word, within the clip
    end_s: float


def noise_clips(
    sources: Sequence[np.ndarray], count: int, rng: np.random.Generator
) -> list[WordClip]:
    """Short stretches from random places in longer recordings of noise."""
    clips = []
    for index in rng.integers(len(sources), size=count):
        length = min(len(sources[index]), round(rng.uniform(*NOISE_S) * SAMPLE_RATE))
        start = rng.integers(len(sources[index]) - length + 1)
        clips.append(WordClip(sources[index][start : start + length], "", 0.0, 0.0))
    return clips


def compose(
    name: str, clips: Sequence[WordClip], rng: np.random.Generator
) -> tuple[Float32[np.ndarray, " samples"], list[Interval]]:
    """Join the clips in random order. Returns the audio and where each word is."""
    shuffled = [clips[index] for index in rng.permutation(len(clips))]
    offsets = np.cumsum([0, *(len(clip.samples) for clip in shuffled)])[:-1] / SAMPLE_RATE
    words = [
        Interval(name, offset + clip.start_s, offset + clip.end_s, clip.word)
        for clip, offset in zip(shuffled, offsets.tolist(), strict=True)
        if clip.word
    ]
    return np.concatenate([clip.samples for clip in shuffled]), words
