import jax
import numpy as np
import pytest
from flax import nnx

from segmentation.multimodal import ctc, segments


def test_the_recognisers_states_equal_those_of_pytorchs_lstm_three_steps_later():
    torch = pytest.importorskip("torch")
    theirs = torch.nn.LSTM(ctc.STRIDE * segments.MFCCS, 5, 2).requires_grad_(False)
    ours = ctc.Recogniser(3, 5, rngs=nnx.Rngs(0))
    for cell, weights in zip((ours.first, ours.second), theirs.all_weights, strict=True):
        input_kernel, hidden_kernel, *biases = (each.numpy() for each in weights)
        cell.dense_i.kernel[...], cell.dense_h.kernel[...] = input_kernel.T, hidden_kernel.T
        cell.dense_h.bias[...] = sum(biases)
    inputs = torch.randn(10, 2, theirs.input_size)
    np.testing.assert_allclose(ours(inputs.numpy())[0][:7], theirs(inputs)[0][3:], atol=1e-5)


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
