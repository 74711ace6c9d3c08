import dataclasses
import shutil

import chex
import jax
import numpy as np
import pytest
from flax import nnx

from tests.helpers.models import MODEL, TRAINING, trained, utterances
from vqapc_jax import FeatureConfig, Recipe, ScheduleConfig, load_checkpoint, train
from vqapc_jax.core import InputError
from vqapc_jax.features.pieces import Piece
from vqapc_jax.training.log import read_log

RECIPE, KEY = Recipe(FeatureConfig(), MODEL, TRAINING), jax.random.key(0)


def test_training_that_is_stopped_goes_on_to_the_weights_of_one_whole_run(tmp_path):
    steps, options = [], {"validation": utterances()[-1:], "schedule": ScheduleConfig(3, 2)}
    options["on_step"] = lambda report, total: steps.append((report.step, total))
    first = train(utterances(), RECIPE, KEY, str(tmp_path), stop=lambda: len(steps) > 1, **options)
    assert not first.finished and load_checkpoint(tmp_path).state.step == 2
    for _ in range(2):
        model, finished, metrics = train(utterances(), RECIPE, KEY, tmp_path, **options)
        assert finished and steps == [(1, 4), (2, 4), (3, 4), (4, 4)]
        reports, whole = trained()
        chex.assert_trees_all_close(nnx.to_pure_dict(nnx.state(model)), whole.params, atol=1e-6)
        assert metrics["training_l1"] == pytest.approx(reports[-1].l1)
        assert metrics["best_step"] == load_checkpoint(tmp_path / "best").state.step
        assert [row["step"] for row in read_log(tmp_path)] == [2, 4]

    with pytest.raises(InputError, match="another key"):
        train(utterances(), RECIPE, jax.random.key(1), tmp_path)
    other = RECIPE._replace(training=dataclasses.replace(TRAINING, learning_rate=0.5))
    with pytest.raises(InputError, match=r"learning_rate was 0\.01"):
        train(utterances(), other, KEY, tmp_path)


@pytest.mark.parametrize("killed_early", [False, True])
def test_other_data_never_takes_over_a_folder(tmp_path, killed_early):
    held = utterances()[-1:]
    train(utterances(), RECIPE, KEY, tmp_path, validation=held)
    if killed_early:
        shutil.rmtree(tmp_path / "checkpoints")
    for data, validation in ([-each for each in utterances()], held), (utterances(), [-held[0]]):
        with pytest.raises(InputError, match="it had other data"):
            train(data, RECIPE, KEY, tmp_path, validation=validation)
    assert train(utterances(), RECIPE, KEY, tmp_path, validation=held).finished


def test_both_sets_are_checked_before_anything_is_written(tmp_path, unchecked_shapes):
    piece = Piece("a", 0, utterances()[-1], np.zeros(60, np.float32))
    for data, validation, cause in [
        ([piece], [], "utterances must be features"),
        (utterances(), [np.zeros((9, 40))], "validation must be features"),
        (utterances(), utterances()[:1], "validation: too little audio"),
    ]:
        with pytest.raises(InputError, match=cause):
            train(data, RECIPE, KEY, tmp_path, validation=validation)
    assert not list(tmp_path.iterdir())
