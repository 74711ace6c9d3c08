import dataclasses

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import nnx
from jax.sharding import PartitionSpec

from tests.helpers.models import normal, tiny
from vqapc_jax.config import PRESETS
from vqapc_jax.core import InputError
from vqapc_jax.model.loss import loss_terms


def test_bfloat16_factors_move_outputs_and_gradients_by_about_their_rounding():
    @nnx.jit(static_argnums=1)
    def run(model, precision):
        def loss(model):
            return (model(normal(3, 20, 80), precision=precision).hidden[-1] ** 2).sum()

        value, gradient = nnx.value_and_grad(loss)(model)
        return value, jax.tree.leaves(gradient["layers"])

    exact, rounded = (jax.tree.leaves(run(tiny(), each)) for each in ("float32", "bfloat16"))
    for ours, theirs in zip(rounded, exact, strict=True):
        assert 0 < np.linalg.norm(ours - theirs) < 0.02 * np.linalg.norm(theirs)


@pytest.mark.skipif(jax.default_backend() != "cpu", reason="needs several devices")
def test_outputs_and_gradients_under_shard_map_equal_the_unsharded():
    graph, weights = nnx.split(tiny(rnn_num_layers=2))
    batch = normal(6, 9, 80), np.arange(4, 10), jax.random.split(jax.random.key(0), 6)

    def run(weights, batch, axis_name=None):
        features, lengths, keys = batch
        model = nnx.merge(graph, weights)
        terms = loss_terms(model(features, keys=keys), features, lengths, 2, axis_name)
        return terms.l1 + terms.diversity, model(features).predicted

    specs = PartitionSpec(), PartitionSpec("rows")
    sharded = jax.shard_map(
        lambda weights, batch: run(weights, batch, "rows"),
        mesh=jax.sharding.Mesh(jax.devices(), "rows"),
        in_specs=specs,
        out_specs=specs,
    )
    found, expected = (
        jax.jit(jax.value_and_grad(each, has_aux=True))(weights, batch) for each in (sharded, run)
    )
    chex.assert_trees_all_close(found, expected, atol=1e-5)


def test_dropout_drops_its_share_in_training_only():
    model, features = tiny(rnn_dropout=0.25), jnp.asarray(normal(4, 200, 80))
    clean = model(features).hidden[0]
    noisy = model(features, keys=jax.random.split(jax.random.key(0), 4)).hidden[0]
    assert (noisy == 0).mean() == pytest.approx(0.25, abs=0.02)
    np.testing.assert_allclose(noisy[noisy != 0], clean[noisy != 0] / 0.75, rtol=1e-5)


def test_a_quantiser_can_follow_any_layer():
    model = tiny(apply_vq=(True, True, False), rnn_residual=False, code_dim=5)
    outputs = model(jnp.asarray(normal(2, 6, 80)))
    chex.assert_shape(list(outputs.logits), (2, 6, 8))
    codes = model.quantisers[1].codebook[...][outputs.logits[1].argmax(-1)]
    expected = model.layers[2](codes.swapaxes(0, 1), jnp.zeros((2, 16))).swapaxes(0, 1)
    np.testing.assert_allclose(outputs.hidden[2], expected, atol=1e-6)
    assert (len(outputs.logits), model.config.unit_layer) == (2, 1)


@pytest.mark.parametrize(
    "changes", [{"apply_vq": (True,)}, {"apply_vq": (False,) * 3}, {"rnn_dropout": 1.0}]
)
def test_impossible_models_are_refused(changes):
    with pytest.raises(InputError, match=next(iter(changes))):
        tiny(**changes)


def test_the_thesis_preset_is_table_2():
    _, model, training = PRESETS["thesis"]
    assert dataclasses.astuple(model)[:7] == (3, 512, 0.1, True, 512, 512, 0.5)
    assert model.quantised == (False, False, True)
    assert dataclasses.astuple(training)[:6] == ("adam", 32, 1e-4, 2000, None, 5)
