import jax
import numpy as np
import pytest

from benchmarks import inputs
from benchmarks.baselines import log_mel as libraries
from tests.helpers.signals import noise
from vqapc_jax.core import InputError
from vqapc_jax.features import FeatureConfig, stream_pieces
from vqapc_jax.log_mel import log_mel


def kaldi(samples):
    pytest.importorskip("kaldi_native_fbank")
    return libraries.kaldi(samples)


@pytest.mark.parametrize("samples", [0, 399, 400, 559, 560, 82160, 82320, 200001])
def test_log_mel_equals_kaldi_on_noise(samples):
    np.testing.assert_allclose(log_mel(noise(samples)), kaldi(noise(samples)), atol=1e-3)


@pytest.mark.parametrize("name", ["digits.flac", "read_speech/19-198-0001.flac"])
def test_log_mel_equals_kaldi_on_speech(data, name):
    samples, _ = pytest.importorskip("soundfile").read(
        data / "recordings" / name, 960000, dtype="float32"
    )
    ours, theirs = np.asarray(log_mel(samples)), kaldi(samples)
    # Over 80 dB under a frame's peak, float32 rounding moves Kaldi's own values by more than 1e-3.
    audible = theirs > theirs.max(axis=1, keepdims=True) - np.log(1e8)
    np.testing.assert_allclose(ours[audible], theirs[audible], atol=1e-3)
    np.testing.assert_allclose(ours, theirs, atol=5e-3)


@pytest.mark.parametrize("samples", [np.zeros((800, 2)), np.zeros(800, np.int16), [0.0] * 800])
def test_stereo_integers_and_lists_are_refused(samples, unchecked_shapes):
    with pytest.raises(InputError, match="one-dimensional float"):
        log_mel(samples)
    with pytest.raises(InputError, match="one-dimensional float"):
        next(stream_pieces("a", [samples], FeatureConfig()))


def test_log_mel_can_be_traced_and_new_lengths_compile_nothing(compilations):
    np.testing.assert_allclose(jax.jit(log_mel)(noise(900)), log_mel(noise(900)), atol=1e-4)
    list(stream_pieces("a", [noise(900)], FeatureConfig()))
    compilations.clear()
    for length in range(1000, 200_000, 37_000):
        log_mel(noise(length))
        list(stream_pieces("a", [noise(length)], FeatureConfig()))
    assert not compilations
    log_mel(jax.device_put(noise(901)))
    assert compilations


def test_librosa_gives_nearly_the_same_energies():
    pytest.importorskip("librosa")
    samples = inputs.noise(16000)
    difference = abs(libraries.librosa(samples) - log_mel(samples))
    assert np.median(difference) < 0.01 and difference[:, 40:].max() < 0.05
