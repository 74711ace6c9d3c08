"""Write a simulated whisper of a recording: python -m benchmarks.whispering IN OUT.flac"""

import argparse

import numpy as np
from scipy import linalg, signal

from vqapc_jax.audio import read_audio
from vqapc_jax.audio.reading import encode_audio
from vqapc_jax.core.files import write_bytes

_ORDER, _WINDOW, _PREEMPHASIS = 18, 400, [1, -0.97]


def whisper(samples: np.ndarray, seed: int = 0) -> np.ndarray:
    """An LPC vocoder that is driven by noise keeps the formants and the level, and has no pitch."""
    rng, window = np.random.default_rng(seed), signal.get_window("hann", _WINDOW)
    emphasised, result = signal.lfilter(_PREEMPHASIS, 1, samples), np.zeros(len(samples))
    for start in range(0, len(samples) - _WINDOW, _WINDOW // 2):
        frame = emphasised[start : start + _WINDOW] * window
        lags = np.correlate(frame, frame, "full")[_WINDOW - 1 : _WINDOW + _ORDER]
        lags[0] = lags[0] * 1.0001 + 1e-12  # Keeps the filter stable in digital silence.
        predictor = linalg.solve_toeplitz(lags[:-1], lags[1:])
        noise = signal.lfilter([1], [1, *-predictor], rng.normal(size=2 * _WINDOW))[_WINDOW:]
        result[start : start + _WINDOW] += noise * np.sqrt(window * lags[0] / (noise @ noise))
    result = signal.lfilter([1], _PREEMPHASIS, result)
    return (result * abs(samples).max() / abs(result).max()).astype(np.float32)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source")
    parser.add_argument("target")
    paths = parser.parse_args()
    write_bytes(paths.target, encode_audio(whisper(read_audio(paths.source)), "FLAC"))
