import dataclasses
import json

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from vqapc_jax import devices
from vqapc_jax.batches import Windows
from vqapc_jax.checkpoints import (
    Checkpoint,
    latest_files,
    latest_validation,
    load_checkpoint,
    save_checkpoint,
)
from vqapc_jax.encoding import encode_pieces
from vqapc_jax.errors import InputError
from vqapc_jax.features import FeatureConfig, Piece
from vqapc_jax.model import ModelConfig, with_params
from vqapc_jax.presets import Recipe
from vqapc_jax.training import Trainer, TrainingConfig, code_usage, initial_state
from vqapc_jax.update import parallel_updates
from vqapc_jax.validation import hold_out, validate

MODEL = ModelConfig(
    rnn_num_layers=2, rnn_hidden_size=16, codebook_size=16, code_dim=8, apply_vq=(False, True)
)
TRAINING = TrainingConfig(batch_size=8, learning_rate=0.01, steps=4, window_frames=30, n_future=2)


def utterances():
    """A cycle of eight patterns in noise: predictable, but not by copying the last frame."""
    rng = np.random.default_rng(0)
    patterns = rng.normal(size=(8, 80))
    return [
        (patterns[np.arange(n) % 8] + 0.1 * rng.normal(size=(n, 80))).astype(np.float32)
        for n in (1, 9, 14, 20, 25, 28, 60)
    ]


def trained(config=TRAINING, until=None, **options):
    trainer = Trainer(utterances(), MODEL, config, jax.random.key(0), **options)
    return list(trainer.run(until)), trainer.state


@pytest.mark.skipif(jax.default_backend() != "cpu", reason="needs several devices")
def test_the_update_on_three_devices_equals_one_devices():
    # Adam or clipping would hide a gradient of the wrong scale.
    config = dataclasses.replace(
        TRAINING, optimizer="sgd", learning_rate=1.0, clip_norm=1e6, diversity_weight=5.0
    )
    assert jax.local_device_count() == 3
    (one_log, one), (three_log, three) = trained(config, device_count=1), trained(config)
    chex.assert_trees_all_close(one.params, three.params, atol=1e-5)
    np.testing.assert_allclose(one_log, three_log, rtol=1e-4)


@pytest.mark.skipif(jax.default_backend() != "cpu", reason="needs several devices")
def test_an_update_has_only_three_collectives():
    """The loss's sums, their gradient, and the weights' gradient."""
    state = initial_state(MODEL, TRAINING, jax.random.key(0))
    batch = Windows(utterances(), 8, 30, 2, (0,)).batch(0, range(2))
    stack = jax.tree.map(lambda part: part[None], batch)
    replica = state.params, state.optimizer
    arguments = devices.replicate(((replica, devices.replicate(replica, 1)), stack, np.int32(1)), 2)
    program = parallel_updates(MODEL, TRAINING).lower(*arguments).as_text()
    assert program.count("stablehlo.all_reduce") == 3


def test_it_learns_to_predict_and_uses_half_the_codebook():
    log, state = trained(dataclasses.replace(TRAINING, steps=300), device_count=1)
    assert [report.step for report in log] == list(range(1, 301))
    assert log[-1].l1 < 0.35 * log[0].l1
    frames = utterances()[-1]
    (encoded,) = encode_pieces(
        with_params(MODEL, state.params), [Piece("a", 0, frames, frames[:, 0])]
    )
    assert code_usage(np.bincount(encoded.codes)).codes_used >= 8


def test_training_resumed_from_a_checkpoint_ends_where_unbroken_training_does(tmp_path):
    recipe = Recipe(FeatureConfig(piece_s=3.0), MODEL, TRAINING)
    save_checkpoint(tmp_path, Checkpoint(recipe, trained(until=2)[1]))
    loaded = load_checkpoint(tmp_path)
    assert (loaded.recipe, loaded.state.step, len(loaded.state.seed)) == (recipe, 2, 2)
    chex.assert_trees_all_equal(trained(state=loaded.state)[1], trained()[1])

    metadata = tmp_path / "checkpoints/2/_CHECKPOINT_METADATA"
    content = json.loads(metadata.read_text())
    content["custom_metadata"]["version"] += 1
    metadata.write_text(json.dumps(content))
    with pytest.raises(InputError, match="needs a newer"):
        load_checkpoint(tmp_path)


def test_state_and_step_are_those_of_the_report_just_given():
    # Of one length, so that one call of the devices makes 20 updates.
    config, audio = dataclasses.replace(TRAINING, steps=23), utterances()[-1:]
    paused, unbroken, left = (Trainer(audio, MODEL, config, jax.random.key(0)) for _ in range(3))
    reports = []
    for report in unbroken.run():
        reports.append(report)
        assert list(paused.run(report.step)) == [report]
        assert unbroken.step == report.step
        chex.assert_trees_all_equal(unbroken.state, paused.state)

    suspended = left.run()
    assert [next(suspended), next(suspended)] == reports[:2]
    resumed = Trainer(audio, MODEL, config, jax.random.key(1), state=left.state)
    assert list(resumed.run()) == reports[2:]
    assert [*left.run(5), *left.run(21), *suspended] == reports[2:]
    chex.assert_trees_all_equal(left.state, resumed.state, unbroken.state)


def test_one_call_makes_several_updates_while_their_states_fit(monkeypatch):
    def calls():
        asked, config = [], dataclasses.replace(TRAINING, steps=40)
        trainer = Trainer(utterances()[-1:], MODEL, config, jax.random.key(0))
        list(trainer.run(stop=lambda: asked.append(trainer.step)))
        return asked

    assert calls() == [0, 20]
    monkeypatch.setattr("vqapc_jax.training._HISTORY_BYTES", 1)
    assert calls() == list(range(40))


def test_until_zero_trains_nothing():
    reports, state = trained(until=0)
    assert (reports, state.step) == ([], 0)


def test_a_finished_state_is_taken_and_one_past_the_end_is_refused():
    finished = trained()[1]
    reports, state = trained(state=finished)
    assert reports == []
    chex.assert_trees_all_equal(state, finished)
    with pytest.raises(InputError, match="at step 4, and training ends at step 3"):
        trained(dataclasses.replace(TRAINING, steps=3), state=finished)


def test_checkpoints_take_strings_for_paths(tmp_path):
    state = initial_state(MODEL, TRAINING, jax.random.key(0))._replace(step=3)
    recipe = Recipe(FeatureConfig(), MODEL, TRAINING)
    save_checkpoint(str(tmp_path), Checkpoint(recipe, state, validation_l1=0.5))
    assert latest_validation(str(tmp_path)) == (3, 0.5)
    assert "checkpoints/3/_CHECKPOINT_METADATA" in latest_files(str(tmp_path))
    chex.assert_trees_all_equal(load_checkpoint(str(tmp_path)).state, state)


def test_perplexity_is_the_effective_number_of_codes():
    assert code_usage(np.array([5, 0, 5, 5])) == pytest.approx((3, 3.0))
    assert code_usage(np.array([2, 1, 1])).perplexity == pytest.approx(2**1.5)


def test_a_loss_that_is_not_finite_stops_training():
    trainer = Trainer([np.full((40, 80), np.nan, np.float32)], MODEL, TRAINING, jax.random.key(0))
    with pytest.raises(InputError, match="not finite at step 1"):
        list(trainer.run())
    assert trainer.step == 0
    chex.assert_tree_all_finite(trainer.state.params)


def test_weights_that_are_not_finite_are_never_saved(tmp_path):
    state = initial_state(MODEL, TRAINING, jax.random.key(0))
    state.params["postnet"]["bias"] = np.full(80, np.inf, np.float32)
    with pytest.raises(InputError, match="not finite"):
        save_checkpoint(tmp_path, Checkpoint(Recipe(FeatureConfig(), MODEL, TRAINING), state))
    assert not list(tmp_path.iterdir())


def test_validation_equals_the_losses_of_single_utterances():
    model = with_params(MODEL, initial_state(MODEL, TRAINING, jax.random.key(0)).params)
    chosen = [utterances()[index] for index in (0, 1, 6)]
    predicted = [np.asarray(model(jnp.asarray(each)[None]).predicted[0]) for each in chosen]
    targets = np.concatenate([each[2:] for each in chosen])
    expected = [
        abs(np.concatenate([each[:-2] for each in guesses]) - targets).mean()
        for guesses in (predicted, chosen)
    ]
    assert validate(model, chosen, 2)[:2] == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("count, held", [(1, 0), (9, 0), (10, 1), (200, 4), (100_000, 32)])
def test_held_out_utterances_are_few_and_not_trained_on(count, held):
    kept, apart = hold_out([np.full((1, 1), index) for index in range(count)])
    assert len(apart) == held
    assert sorted(each.item() for each in kept + apart) == list(range(count))


def test_most_of_the_audio_is_never_held_out():
    assert not hold_out([np.zeros((900 if index == 5 else 10, 1)) for index in range(10)])[1]


def test_a_save_that_orbax_passes_over_is_an_error(tmp_path):
    (tmp_path / "checkpoints/100").mkdir(parents=True)
    state = initial_state(MODEL, TRAINING, jax.random.key(0))._replace(step=3)
    with pytest.raises(InputError, match="100: is in the way of step 3"):
        save_checkpoint(tmp_path, Checkpoint(Recipe(FeatureConfig(), MODEL, TRAINING), state), 1)


def test_without_every_state_the_end_is_the_same_and_no_other_state_is_given_for_a_step():
    trainers = [
        Trainer(utterances()[-1:], MODEL, TRAINING, jax.random.key(0), every_state=every)
        for every in (True, False)
    ]
    next(trainers[1].run())
    with pytest.raises(InputError, match="only after `run` ends"):
        _ = trainers[1].state
    assert [[*trainer.run()][-1].step for trainer in trainers] == [4, 4]
    chex.assert_trees_all_equal(*(trainer.state.params for trainer in trainers))
