import dataclasses

import chex
import jax
import numpy as np
import pytest

from tests.helpers.models import MODEL, TRAINING, trained, utterances
from vqapc_jax.core import InputError, devices
from vqapc_jax.encoding import encode_pieces
from vqapc_jax.features import Piece
from vqapc_jax.model import with_params
from vqapc_jax.training import Trainer
from vqapc_jax.training.batches import Windows
from vqapc_jax.training.trainer import code_usage, initial_state
from vqapc_jax.training.update import parallel_updates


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
    monkeypatch.setattr("vqapc_jax.training.trainer._HISTORY_BYTES", 1)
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


def test_perplexity_is_the_effective_number_of_codes():
    assert code_usage(np.array([5, 0, 5, 5])) == pytest.approx((3, 3.0))
    assert code_usage(np.array([2, 1, 1])).perplexity == pytest.approx(2**1.5)


def test_a_loss_that_is_not_finite_stops_training():
    trainer = Trainer([np.full((40, 80), np.nan, np.float32)], MODEL, TRAINING, jax.random.key(0))
    with pytest.raises(InputError, match="not finite at step 1"):
        list(trainer.run())
    assert trainer.step == 0
    chex.assert_tree_all_finite(trainer.state.params)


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
