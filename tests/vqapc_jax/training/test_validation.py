import jax
import jax.numpy as jnp
import numpy as np
import pytest

from tests.helpers.models import MODEL, TRAINING, utterances
from vqapc_jax.model import with_params
from vqapc_jax.training.trainer import initial_state
from vqapc_jax.training.validation import hold_out, validate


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
