import jax
import numpy as np
import pytest
from flax import nnx

from segmentation.multimodal import ctc, segments


def test_the_lstm_equals_that_of_pytorch():
    torch = pytest.importorskip("torch")
    theirs, ours = torch.nn.LSTM(3, 5).requires_grad_(False), ctc.LSTM(3, 5, rngs=nnx.Rngs(0))
    ours.input.kernel[...] = theirs.weight_ih_l0.numpy().T
    ours.input.bias[...] = (theirs.bias_ih_l0 + theirs.bias_hh_l0).numpy()
    ours.recurrent.kernel[...] = theirs.weight_hh_l0.numpy().T
    inputs = torch.randn(7, 2, 3)
    np.testing.assert_allclose(ours(inputs.numpy()), theirs(inputs)[0], atol=1e-5)


def test_the_recogniser_learns_phones_without_their_times():
    rng = np.random.default_rng(0)
    spoken = [rng.permutation(4)[: rng.integers(2, 5)] for _ in range(80)]
    frames = [2 * np.eye(segments.MFCCS)[p.repeat(rng.integers(6, 12, len(p)))] for p in spoken]
    frames = [each + rng.normal(0, 0.2, each.shape) for each in frames]
    config = ctc.RecogniserConfig(steps=150, size=16, learning_rate=0.05)
    network = ctc.train_recogniser(frames[:60], spoken[:60], config, jax.random.key(0))
    heard = list(ctc.recognise(network, frames[60:]))
    assert ctc.error_rate(spoken[60:], [each.phones for each in heard]) < 0.1
    assert [each.hidden.shape for each in heard] == [(len(each), 16) for each in frames[60:]]
