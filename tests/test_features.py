import jax
import numpy as np
import pytest

from benchmarks.baselines import log_mel as libraries
from vqapc_jax.errors import InputError
from vqapc_jax.features import FeatureConfig, stream_pieces
from vqapc_jax.log_mel import log_mel
from vqapc_jax.voicing import voicing


def kaldi(samples):
    pytest.importorskip("kaldi_native_fbank")
    return libraries.kaldi(samples)


def noise(samples):
    return np.random.default_rng(samples).uniform(-0.5, 0.5, samples).astype(np.float32)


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


def test_samples_that_are_not_finite_are_refused():
    with pytest.raises(InputError, match="finite"):
        next(stream_pieces("a", [np.full(800, np.nan)], FeatureConfig()))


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


@pytest.mark.parametrize("blocks", [1, 7, 200])
def test_pieces_hold_every_frame_once_however_the_audio_arrives(blocks):
    samples = noise(16000 * 23 + 77)
    pieces = list(stream_pieces("a", np.array_split(samples, blocks), FeatureConfig()))
    lengths = [len(piece.log_mel) for piece in pieces]
    assert [piece.first_frame for piece in pieces] == np.cumsum([0, *lengths[:-1]]).tolist()
    assert min(lengths) >= 250 and max(lengths) <= 1000
    joined = np.concatenate([piece.log_mel for piece in pieces])
    np.testing.assert_allclose(joined, log_mel(samples * 32768), atol=1e-3)


def test_pieces_end_in_a_pause_or_as_in_the_thesis_every_ten_seconds():
    samples = noise(16000 * 14)
    samples[16000 * 7 : 16000 * 7 + 3200] *= 0.01
    _, second = stream_pieces("a", [samples], FeatureConfig())
    assert 700 < second.first_frame < 720
    first, second = stream_pieces("a", [samples], FeatureConfig(cut_at_pauses=False))
    assert second.first_frame == 1000
    np.testing.assert_allclose(first.features.mean(axis=0), 0, atol=1e-3)
    np.testing.assert_allclose(first.features.std(axis=0), 1, atol=1e-3)


def test_features_do_not_depend_on_level_and_silence_is_finite():
    samples = np.pad(noise(16000), 4000)
    loud, quiet, silent = (
        next(stream_pieces("a", [samples * g], FeatureConfig())) for g in (1, 1e-3, 0)
    )
    np.testing.assert_allclose(loud.features, quiet.features, atol=1e-3)
    assert abs(silent.features).max() < 0.01 and not silent.voicing.any()
    assert not list(stream_pieces("a", [samples[:399]], FeatureConfig()))


@pytest.mark.parametrize("pitch", [80, 140, 300])
def test_voicing_tells_a_buzz_from_noise(pitch):
    buzz = (np.arange(8000) * pitch / 16000 % 1).astype(np.float32)
    assert np.median(voicing(buzz)) > 0.4 > 0.3 > np.median(voicing(noise(8000)))
