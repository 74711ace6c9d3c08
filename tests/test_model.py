import dataclasses

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import nnx
from jax.sharding import PartitionSpec
from scipy import stats

from vqapc_jax.encoding import encode_pieces, run_model
from vqapc_jax.errors import InputError
from vqapc_jax.features import Piece
from vqapc_jax.gru import GRU
from vqapc_jax.loss import loss_terms
from vqapc_jax.model import VQAPC, ModelConfig
from vqapc_jax.noise import uniform_noise
from vqapc_jax.presets import PRESETS
from vqapc_jax.quantiser import Quantiser, best_code, straight_through

TINY = ModelConfig(rnn_hidden_size=16, codebook_size=8, code_dim=16)


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32)


def tiny(**changes):
    return VQAPC(dataclasses.replace(TINY, **changes), rngs=nnx.Rngs(0))


def test_gru_outputs_and_gradients_equal_pytorchs():
    torch = pytest.importorskip("torch")
    ours, theirs = GRU(5, 7, rngs=nnx.Rngs(0)), torch.nn.GRU(5, 7)
    names = {
        "input_kernel": "weight_ih_l0",
        "input_bias": "bias_ih_l0",
        "hidden_kernel": "weight_hh_l0",
        "hidden_bias": "bias_hh_l0",
    }
    theirs.load_state_dict(
        {t: torch.tensor(np.array(getattr(ours, o)[...]).T) for o, t in names.items()}
    )
    inputs, initial, weights = normal(9, 3, 5), normal(3, 7), normal(9, 3, 7)

    loss, (d_layer, d_inputs, d_initial) = nnx.value_and_grad(
        lambda layer, x, h: (layer(x, h) * weights).sum(), argnums=(0, 1, 2)
    )(ours, jnp.asarray(inputs), jnp.asarray(initial))
    x, h = torch.tensor(inputs, requires_grad=True), torch.tensor(initial[None], requires_grad=True)
    expected = (theirs(x, h)[0] * torch.tensor(weights)).sum()
    expected.backward()

    assert loss == pytest.approx(expected.item(), abs=1e-4)
    np.testing.assert_allclose(d_inputs, x.grad, atol=1e-5)
    np.testing.assert_allclose(d_initial, h.grad[0], atol=1e-5)
    for our_name, their_name in names.items():
        np.testing.assert_allclose(
            d_layer[our_name][...].T, getattr(theirs, their_name).grad, atol=1e-4
        )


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


def test_straight_through_is_hard_forwards_and_soft_backwards():
    scores = jnp.array([0.5, 2.0, -1.0])
    assert straight_through(scores).tolist() == [0, 1, 0]
    soft = np.exp(scores) / np.exp(scores).sum()
    np.testing.assert_allclose(
        jax.jacobian(straight_through)(scores), np.diag(soft) - np.outer(soft, soft), atol=1e-6
    )


def test_the_best_code_is_the_first_of_the_highest():
    scores = np.random.default_rng(0).integers(4, size=(50, 7)).astype(np.float32)
    np.testing.assert_array_equal(best_code(jnp.asarray(scores)), scores.argmax(axis=1))


def test_noise_is_uniform_and_unrelated_to_its_neighbours():
    keys = jax.random.split(jax.random.key(0), 8)
    noise = np.stack([uniform_noise(keys, stream, 100, 256) for stream in (0, 1)])
    assert 0 < noise.min() < noise.max() < 1
    assert stats.kstest(noise.ravel(), "uniform").pvalue > 0.01
    for axis in range(4):
        halves = np.moveaxis(noise, axis, 0)
        cells = np.histogram2d(halves[::2].ravel(), halves[1::2].ravel(), 16)[0]
        assert stats.chisquare(cells.ravel()).pvalue > 0.001


def test_gumbel_noise_picks_codes_by_their_softmax():
    quantiser = Quantiser(2, 3, 3, 0.5, rngs=nnx.Rngs(0))
    quantiser.codebook[...] = jnp.eye(3)
    chosen, logits = quantiser(
        jnp.full((20000, 2), 2.0), jax.random.gumbel(jax.random.key(0), (20000, 3))
    )
    np.testing.assert_allclose(chosen.mean(axis=0), jax.nn.softmax(logits[0]), atol=0.015)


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


def test_a_thousand_durations_are_encoded_by_one_program(compilations):
    model = tiny()
    list(run_model(model, [normal(1, 80)]))
    compilations.clear()
    frames = normal(1000, 80)
    outputs = run_model(model, (frames[:length] for length in range(1000)))
    assert [len(each.codes) for each in outputs] == list(range(1000))
    assert not compilations


def test_padding_and_neighbours_never_change_an_utterance():
    model = tiny()
    pieces = [Piece("a", 0, normal(n, 80), np.zeros(n, np.float32)) for n in [300, 1, 129, 700] * 9]
    together = list(encode_pieces(model, pieces))
    for index in (0, 1, 34):
        (alone,) = encode_pieces(model, [pieces[index]])
        np.testing.assert_array_equal(alone.hidden, together[index].hidden)
        np.testing.assert_array_equal(alone.codes, together[index].codes)
    whole = model(jnp.asarray(pieces[0].features)[None])
    np.testing.assert_allclose(together[0].hidden, whole.hidden[-1][0], atol=1e-5)
