import numpy as np
import pytest

from vqapc_jax.features import FeatureConfig, stream_pieces
from vqapc_jax.features.vad import find_speech


@pytest.mark.parametrize("gain", [1.0, 1e-3])
def test_speech_is_found_and_noise_bursts_clicks_and_hum_are_not(gain):
    rng, time = np.random.default_rng(0), np.arange(16000 * 6) / 16000
    samples = 1e-4 * rng.normal(size=len(time)) + 1e-3 * (time * 100 % 1)
    samples += 0.3 * (time * 130 % 1 - 0.5) * ((time > 1.1) & (time < 1.5))  # a vowel
    samples += 0.02 * rng.normal(size=len(time)) * ((time > 1.0) & (time < 1.1))  # its consonant
    samples += 0.1 * rng.normal(size=len(time)) * ((time > 3.0) & (time < 3.6))
    samples[16000 * 5] = 0.9
    (piece,) = stream_pieces("a", [gain * samples], FeatureConfig())
    np.testing.assert_allclose(find_speech(piece), [[100, 150]], atol=6)
