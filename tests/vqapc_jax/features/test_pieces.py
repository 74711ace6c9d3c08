import numpy as np
import pytest

from tests.helpers.signals import noise
from vqapc_jax.core import InputError
from vqapc_jax.features import FeatureConfig, stream_pieces
from vqapc_jax.log_mel import log_mel


def test_samples_that_are_not_finite_are_refused():
    with pytest.raises(InputError, match="finite"):
        next(stream_pieces("a", [np.full(800, np.nan)], FeatureConfig()))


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
