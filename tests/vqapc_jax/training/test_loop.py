import dataclasses

import chex
import jax
import pytest
from flax import nnx

from tests.helpers.models import MODEL, TRAINING, trained, utterances
from vqapc_jax import FeatureConfig, Recipe, ScheduleConfig, load_checkpoint, train
from vqapc_jax.core import InputError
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
