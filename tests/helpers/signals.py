"""Invented samples and frames."""

import numpy as np

from vqapc_jax.core.timebase import boundary_seconds
from vqapc_jax.features import Piece
from vqapc_jax.intervals import Interval


def noise(samples):
    return np.random.default_rng(samples).uniform(-0.5, 0.5, samples).astype(np.float32)


def resampled(frames, start, end):
    times = np.linspace(start, end - 1, 10)
    vector = np.stack([np.interp(times, range(len(frames)), column) for column in frames.T], 1)
    return vector.ravel() / np.linalg.norm(vector)


def language(vocabulary, words, pause, seed=0, name="a"):
    """Log-Mel frames of invented words of one or two syllables, at varying speed and level."""
    rng, bins = np.random.default_rng(seed), np.arange(80)

    def syllable():
        paths = np.linspace(*rng.uniform([8, 25, 45], [24, 44, 75], (2, 3)), 20)
        formants = np.exp(-(((bins - paths[..., None]) / 4) ** 2)).sum(axis=1)
        return 4 * formants + 7 * np.sin(np.linspace(0.3, np.pi - 0.3, 20))[:, None] ** 0.5

    kinds = [
        np.concatenate([syllable() for _ in range(1 + kind % 2)]) for kind in range(vocabulary)
    ]
    pieces, reference, frame = [], [], 0
    for _ in range(words // 10):
        first, parts = frame, []
        for kind in rng.integers(vocabulary, size=10):
            length = round(len(kinds[kind]) * rng.uniform(0.9, 1.25))
            word = kinds[kind][np.linspace(0, len(kinds[kind]) - 1, length).round().astype(int)]
            parts += [word + rng.uniform(0, 1), np.full((pause, 80), -4.0)]
            reference.append(
                Interval(name, *map(boundary_seconds, (frame, frame + length)), str(kind))
            )
            frame += length + pause
        frames = np.concatenate([*parts, np.full((30, 80), -4.0)])
        frame += 30
        noisy = (frames + 0.3 * rng.normal(size=frames.shape)).astype(np.float32)
        pieces.append(Piece(name, first, noisy, np.float32(0.7) * (frames[:, 0] > 0)))
    return pieces, reference
