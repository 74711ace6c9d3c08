"""How periodic each frame is, which tells a voice from most noises."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from vqapc_jax.core.devices import full_matmul
from vqapc_jax.core.timebase import SAMPLE_RATE
from vqapc_jax.log_mel import windows

VOICING_SAMPLES = 640

_FFT_SIZE = 1024
_PITCH_HZ = 65, 400
_BAND_HZ = 90, 1500


def _lag_weights() -> tuple[slice, np.ndarray]:
    """The band's bins, and the cosines that turn them into an autocorrelation at pitch lags."""
    low, high = (round(hertz * _FFT_SIZE / SAMPLE_RATE) for hertz in _BAND_HZ)
    lags = np.arange(SAMPLE_RATE // _PITCH_HZ[1], SAMPLE_RATE // _PITCH_HZ[0])
    cosines = np.cos(2 * np.pi * np.arange(low, high)[:, None] * lags / _FFT_SIZE)
    # The window fades long lags, which would count against low voices.
    window = np.hanning(VOICING_SAMPLES)
    fade = np.correlate(window, window, "full")[VOICING_SAMPLES - 1 :]
    return slice(low, high), (cosines * fade[0] / fade[lags]).astype(np.float32)


def voicing(samples: Float[Array | np.ndarray, " samples"]) -> Float[Array, " frames"]:
    """The highest normalised autocorrelation in each 40 ms window, 10 ms apart (Boersma 1993).

    It is taken from the magnitude spectrum, because in the power spectrum one resonance can pass
    for a pitch. Vowels reach about 0.6, and noise about 0.25.
    """
    band, weights = _lag_weights()
    frames = windows(jnp.asarray(samples), VOICING_SAMPLES)
    window = np.hanning(VOICING_SAMPLES).astype(np.float32)
    frames = (frames - frames.mean(axis=1, keepdims=True)) * window
    magnitude = abs(jnp.fft.rfft(frames, _FFT_SIZE)[:, band])
    peak = full_matmul(magnitude, weights).max(axis=1)
    return peak / (magnitude.sum(axis=1) + 1e-9)
