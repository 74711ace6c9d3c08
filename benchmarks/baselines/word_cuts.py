"""Published ways to cut an encoder's frames into words, rebuilt from their descriptions.

Each takes the frames of every span of speech, and yields the cuts in each for one setting after
another.
"""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np
from scipy import ndimage, signal

Cuts = Iterator[list[np.ndarray]]


def _standardised(utterances: Sequence[np.ndarray]) -> list[np.ndarray]:
    frames = np.concatenate(utterances)
    mean, spread = frames.mean(axis=0), frames.std(axis=0) + 1e-6
    return [(each - mean) / spread for each in utterances]


def prominence(utterances: Sequence[np.ndarray], frame_rate: float) -> Cuts:
    """Prominent peaks of the smoothed cosine distance between neighbours (Malan et al. 2024)."""
    units = [x / np.linalg.norm(x, axis=1, keepdims=True) for x in _standardised(utterances)]
    distances = [1 - (x[1:] * x[:-1]).sum(axis=1) for x in units]
    spread = np.concatenate(distances).std()
    for width_s, least in itertools.product((0.08, 0.1, 0.12), (0.2, 0.3, 0.4, 0.6)):
        smoothed = (ndimage.uniform_filter1d(x, round(width_s * frame_rate)) for x in distances)
        yield [1 + signal.find_peaks(x, prominence=least * spread)[0] for x in smoothed]


def gradseg(utterances: Sequence[np.ndarray], frame_rate: float) -> Cuts:
    """The highest outputs of a ridge regression onto large gradients (Fuchs and Hoshen 2023)."""
    utterances = _standardised(utterances)
    padded = (np.pad(x, ((1, 1), (0, 0)), "edge") for x in utterances)
    gradients = np.concatenate([((x[2:] - x[:-2]) ** 2).sum(axis=1) for x in padded])
    labels = (gradients > np.percentile(gradients, 20)).astype(np.float32)
    frames = np.concatenate(utterances)
    covariance, starts = frames.T @ frames, np.cumsum([*map(len, utterances)])[:-1]
    gap = round(0.06 * frame_rate)

    def highest(scores: np.ndarray, word_s: float) -> np.ndarray:
        cuts = [0, len(scores)]
        for frame in np.argsort(-scores):
            if len(cuts) - 1 >= round(len(scores) / frame_rate / word_s):
                break
            cuts += [frame] * all(abs(frame - cut) > gap for cut in cuts)
        return np.sort(cuts)[1:-1]

    for strength in (100, 10_000):
        ridge = strength * np.diag(covariance).mean() * np.eye(len(covariance))
        scores = frames @ np.linalg.solve(covariance + ridge, labels @ frames)
        for word_s in (0.26, 0.3, 0.34, 0.38, 0.5, 0.7):
            yield [highest(own, word_s) for own in np.split(scores, starts)]
