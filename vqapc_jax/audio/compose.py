"""One long recording from clips of words and of noise (thesis section 5.1)."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Float32

from vqapc_jax.audio.corpus import Recording, find_recordings
from vqapc_jax.core import InputError
from vqapc_jax.core.limits import RECORDING_HOURS, check_limit, check_memory
from vqapc_jax.core.timebase import SAMPLE_RATE
from vqapc_jax.intervals import Interval

NOISE_S = 0.2, 1.0
# From a word and a clip of it, its start and end in seconds, if they can be found.
Locate = Callable[[str, np.ndarray], tuple[float, float] | None]


class WordClip(NamedTuple):
    samples: Float32[np.ndarray, " samples"]
    word: str  # "" for noise
    start_s: float  # of the word, within the clip
    end_s: float


def choose_clips(folder: str | Path, count: int, rng: np.random.Generator) -> list[Recording]:
    """Some of the clips in a folder, at random."""
    clips = [clip for clip in find_recordings(folder) if clip.duration_s]
    if len(clips) < count:
        raise InputError(f"{folder}: holds {len(clips)} clips, and {count} are wanted")
    return [clips[index] for index in rng.choice(len(clips), count, replace=False)]


def check_recording_size(words: Iterable[Recording], noises: int) -> None:
    """Refuse a recording that would be too long to read, or to hold while it is encoded."""
    hours = (sum(clip.duration_s for clip in words) + noises * sum(NOISE_S) / 2) / 3600
    check_limit(hours, RECORDING_HOURS, "hours of words and noises")
    check_memory(2 * 4 * hours * 3600 * SAMPLE_RATE, f"a recording of {hours:,.1f} hours")


def noise_clips(
    sources: Sequence[np.ndarray], count: int, rng: np.random.Generator
) -> list[WordClip]:
    """Short clips from random places in longer recordings of noise."""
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
