"""Mel-frequency cepstral coefficients, from log-Mel frames."""

import numpy as np
from jaxtyping import Float, Float32
from scipy import fft


def mfcc(
    log_mel: Float[np.ndarray, "frames bins"], count: int = 13
) -> Float32[np.ndarray, "frames count"]:
    """The first `count` terms of each frame's orthonormal DCT. Term 0 is its level.

    >>> mfcc(np.ones((1, 4)), 2).tolist()
    [[2.0, 0.0]]
    """
    return fft.dct(log_mel, norm="ortho")[:, :count].astype(np.float32)
