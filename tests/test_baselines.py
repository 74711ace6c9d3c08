"""The benchmark's baselines compute what the product does, and the benchmark runs."""

import json
import subprocess
import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from benchmarks import inputs
from benchmarks.baselines import log_mel as libraries
from benchmarks.baselines.multimodal import expectation
from benchmarks.baselines.unit_dp import quadratic
from segmentation.multimodal.batches import Pair, make_batches
from segmentation.multimodal.kernels import GaussianKernel, Standardiser
from segmentation.multimodal.model import Inputs, Model, PaperTables, log_likelihood, perceive
from segmentation.unit_dp import segment_units
from vqapc_jax.log_mel import log_mel
from vqapc_jax.loss import loss_terms
from vqapc_jax.model import ModelConfig
from vqapc_jax.torch_weights import from_state_dict
from vqapc_jax.training import TrainingConfig


def test_librosa_gives_nearly_the_same_energies():
    samples = inputs.noise(16000)
    difference = abs(libraries.librosa(samples) - log_mel(samples))
    assert np.median(difference) < 0.01 and difference[:, 40:].max() < 0.05


def test_the_quadratic_dp_finds_the_same_units():
    costs = inputs.noise(200, 30)
    units, (cost, starts) = segment_units(costs, 200, 2.0), quadratic(costs, 2.0)
    assert np.flatnonzero(units.starts).tolist() == starts
    assert units.cost == pytest.approx(cost, rel=1e-5)


def test_the_pytorch_model_has_the_same_loss():
    torch = pytest.importorskip("torch")
    from benchmarks.baselines.vqapc import TorchVQAPC

    theirs = TorchVQAPC(ModelConfig(rnn_hidden_size=16, codebook_size=8, code_dim=12)).eval()
    ours = from_state_dict({name: each.numpy() for name, each in theirs.state_dict().items()})
    frames, config = inputs.noise(3, 30, 80), TrainingConfig(diversity_weight=50.0)
    terms = jax.jit(lambda x, n: loss_terms(ours(x), x, n, config.n_future))(frames, np.full(3, 30))
    expected = theirs.loss(torch.tensor(frames).transpose(0, 1), config).item()
    assert terms.l1 + 50 * terms.diversity == pytest.approx(expected, abs=1e-4)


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
        return log_likelihood(model, perceive(model, batch), batch).sum()

    total, (slopes, by_means) = jax.jit(jax.value_and_grad(likelihood, (0, 1)))(table, means)
    expected = expectation(pairs, table, 0.8, *means)
    assert total == pytest.approx(expected.log_likelihood, rel=1e-4)
    for ours, theirs in zip([table * slopes, *by_means], expected[1:], strict=False):
        np.testing.assert_allclose(ours, theirs, atol=1e-3)


def test_the_benchmark_writes_its_table_and_its_json(tmp_path):
    command = [sys.executable, "-m", "benchmarks", "TP", "--interface=api", f"--out={tmp_path}"]
    subprocess.run(command, check=True, cwd=Path(__file__).parents[1])
    rows = json.loads((tmp_path / "results.json").read_text())["api"]
    assert [(row["feature"], row["size"]) for row in rows] == [
        ("TP", n) for n in (100, 10**4, 10**5)
    ]
    assert "| TP | 100, 10,000, 100,000 lines |" in (tmp_path / "results.md").read_text()
