"""Baselines that cut by one simple rule. Each gives frame edges for every one of its settings."""

import itertools
from collections.abc import Iterator

import numpy as np
from scipy import ndimage, signal

from vqapc_jax.features.mfcc import mfcc
from vqapc_jax.features.pieces import level_db


def even(log_mel: np.ndarray) -> Iterator[np.ndarray]:
    for frames in (10, 15, 20, 25, 30, 40, 50, 60, 70, 80, 90, 100):
        yield np.arange(frames, len(log_mel), frames)


def between_energy_peaks(log_mel: np.ndarray) -> Iterator[np.ndarray]:
    for width, rise_db, distance in itertools.product((1, 2, 4, 8), (1, 3, 6), (8, 25, 50)):
        level = ndimage.gaussian_filter1d(level_db(log_mel[:, :40]), width)
        peaks = signal.find_peaks(level, prominence=rise_db, distance=distance)[0]
        yield np.array([a + level[a:b].argmin() for a, b in itertools.pairwise(peaks)], int)


def spectral_change(log_mel: np.ndarray) -> Iterator[np.ndarray]:
    for width, distance in itertools.product((1, 2, 4), (8, 12, 18, 25, 35, 50, 70)):
        slopes = ndimage.gaussian_filter1d(mfcc(log_mel), width, axis=0, order=1)
        yield signal.find_peaks(np.linalg.norm(slopes, axis=1), distance=distance)[0]
