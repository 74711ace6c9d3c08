import json

import chex
import jax
import numpy as np
import pytest

from tests.helpers.models import MODEL, TRAINING, trained
from vqapc_jax.config import Recipe
from vqapc_jax.core import InputError
from vqapc_jax.features import FeatureConfig
from vqapc_jax.training.checkpoints import (
    Checkpoint,
    latest_files,
    latest_validation,
    load_checkpoint,
    save_checkpoint,
)
from vqapc_jax.training.trainer import initial_state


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


def test_checkpoints_take_strings_for_paths(tmp_path):
    state = initial_state(MODEL, TRAINING, jax.random.key(0))._replace(step=3)
    recipe = Recipe(FeatureConfig(), MODEL, TRAINING)
    save_checkpoint(str(tmp_path), Checkpoint(recipe, state, validation_l1=0.5))
    assert latest_validation(str(tmp_path)) == (3, 0.5)
    assert "checkpoints/3/_CHECKPOINT_METADATA" in latest_files(str(tmp_path))
    chex.assert_trees_all_equal(load_checkpoint(str(tmp_path)).state, state)


def test_weights_that_are_not_finite_are_never_saved(tmp_path):
    state = initial_state(MODEL, TRAINING, jax.random.key(0))
    state.params["postnet"]["bias"] = np.full(80, np.inf, np.float32)
    with pytest.raises(InputError, match="not finite"):
        save_checkpoint(tmp_path, Checkpoint(Recipe(FeatureConfig(), MODEL, TRAINING), state))
    assert not list(tmp_path.iterdir())


def test_a_save_that_orbax_passes_over_is_an_error(tmp_path):
    (tmp_path / "checkpoints/100").mkdir(parents=True)
    state = initial_state(MODEL, TRAINING, jax.random.key(0))._replace(step=3)
    with pytest.raises(InputError, match="100: is in the way of step 3"):
        save_checkpoint(tmp_path, Checkpoint(Recipe(FeatureConfig(), MODEL, TRAINING), state), 1)
