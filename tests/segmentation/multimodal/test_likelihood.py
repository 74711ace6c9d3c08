import jax
import jax.numpy as jnp
import numpy as np
import pytest

from benchmarks import inputs
from benchmarks.baselines.multimodal import expectation
from segmentation.multimodal.batches import Pair, make_batches
from segmentation.multimodal.kernels import GaussianKernel, Standardiser
from segmentation.multimodal.model import Inputs, Model, PaperTables, apply_kernels, log_likelihood


@pytest.mark.parametrize("make", [inputs.captions, inputs.caption_features])
def test_the_numpy_loop_gives_the_same_likelihood_counts_and_gradients(make):
    pairs, rng = make(6), np.random.default_rng(0)
    table = rng.dirichlet(np.ones(50), 65).astype(np.float32)
    means = [inputs.noise(65, 512) / 8, inputs.noise(50, 140) / 8] * (make is not inputs.captions)
    (batch,), _ = make_batches([Pair(*pair) for pair in pairs])

    def likelihood(table, means):
        # Features of zero mean and unit variance need no standardising.
        signs = [jnp.array([[1.0], [-1.0]]) * jnp.ones(each.shape[1]) for each in means]
        kernels = [
            GaussianKernel(Standardiser(s), m, jnp.ones(()))
            for s, m in zip(signs, means, strict=True)
        ]
        tables = PaperTables(table[..., None], jnp.tile(jnp.array([0.8, 0.2]), (9, 1)))
        model = Model(tables, *(kernels or (None, None)), jnp.ones(50), Inputs(None, None, 1.0))
        return log_likelihood(model, apply_kernels(model, batch), batch).sum()

    total, (slopes, by_means) = jax.jit(jax.value_and_grad(likelihood, (0, 1)))(table, means)
    expected = expectation(pairs, table, 0.8, *means)
    assert total == pytest.approx(expected.log_likelihood, rel=1e-4)
    for ours, theirs in zip([table * slopes, *by_means], expected[1:], strict=False):
        np.testing.assert_allclose(ours, theirs, atol=1e-3)
