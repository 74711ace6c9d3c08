import jax
import jax.numpy as jnp
import numpy as np
import pytest

from benchmarks import inputs
from tests.helpers.models import normal, tiny
from vqapc_jax.config import TrainingConfig
from vqapc_jax.model import ModelConfig
from vqapc_jax.model.loss import loss_terms
from vqapc_jax.torch_weights import from_state_dict


def test_the_pytorch_model_has_the_same_loss():
    torch = pytest.importorskip("torch")
    from benchmarks.baselines.vqapc import TorchVQAPC

    theirs = TorchVQAPC(ModelConfig(rnn_hidden_size=16, codebook_size=8, code_dim=12)).eval()
    ours = from_state_dict({name: each.numpy() for name, each in theirs.state_dict().items()})
    frames, config = inputs.noise(3, 30, 80), TrainingConfig(diversity_weight=50.0)
    terms = jax.jit(lambda x, n: loss_terms(ours(x), x, n, config.n_future))(frames, np.full(3, 30))
    expected = theirs.loss(torch.tensor(frames).transpose(0, 1), config).item()
    assert terms.l1 + 50 * terms.diversity == pytest.approx(expected, abs=1e-4)


def test_the_loss_is_the_mean_error_over_real_frames_only():
    features, lengths = normal(3, 12, 80), np.array([12, 7, 2])
    outputs = tiny()(jnp.asarray(features))
    errors = [
        abs(outputs.predicted[row, t] - features[row, t + 3]).mean()
        for row, length in enumerate(lengths)
        for t in range(length - 3)
    ]
    features[1, 7:] = 1e6
    terms = loss_terms(outputs, jnp.asarray(features), jnp.asarray(lengths), 3)
    assert terms.l1 == pytest.approx(np.mean(errors), rel=1e-5)
    assert terms.code_counts.sum() == len(errors)
