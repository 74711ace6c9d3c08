import jax
import jax.numpy as jnp
import numpy as np
import pytest

from rl.environment import make_environment
from rl.task import DIGITS, Task
from vqapc_jax.core import InputError

UNKNOWN = 10


def step(environment, state, action, chance=0.5):
    return tuple(
        part.item()
        for part in jax.jit(environment.step)(*map(jnp.asarray, (state, action, chance)))
    )


def test_standard_follows_the_thesiss_text():
    environment = make_environment("standard", Task(), [*DIGITS, ""])
    assert step(environment, 0, 0) == (1, 1, False)
    assert step(environment, 0, UNKNOWN) == step(environment, 0, 4, chance=0.0) == (0, -10, False)
    assert step(environment, 9, 9)[1:] == (1, True)
    assert len(np.unique(environment.observations, axis=0)) == 10


def test_thesis_has_the_three_quirks_of_its_code():
    environment = make_environment("thesis", Task(), [*DIGITS, ""])
    assert step(environment, 0, UNKNOWN) == step(environment, 0, 0) == (1, -10, False)
    assert step(environment, 0, 4, chance=0.09) == (1, -10, False)
    assert step(environment, 4, 4, chance=0.09) == (4, -10, False)
    assert step(environment, 4, 4, chance=0.11) == (5, 1, False)
    assert not environment.observations[:2].any()
    assert environment.observations[4].tolist() == [0, 1, 2, 3, 0, 0, 0, 0, 0, 0]


@pytest.mark.parametrize(("action", "share"), [(3, 0.9), (7, 0.01), (UNKNOWN, 0.01)])
def test_a_misheard_action_is_any_other_word_or_none_equally(action, share):
    environment = make_environment("standard", Task(), [*DIGITS, ""], mishearing=0.1)
    chances = (jnp.arange(10_000) + 0.5) / 10_000
    results = jax.vmap(environment.step, (None, None, 0))(*jnp.array([3, action]), chances)
    assert (results.state == 4).mean() == pytest.approx(share, abs=2e-4)


def test_a_long_tasks_states_all_differ_and_stay_small():
    observations = make_environment("standard", Task(("a",) * 100), ["a"]).observations
    assert len(np.unique(observations, axis=0)) == 100 and observations.max() <= 10


def test_a_task_may_repeat_words_in_any_letter_case():
    environment = make_environment("standard", Task(("Go", "stop", "GO")), ["stop", "go"])
    assert [step(environment, state, 1)[1] for state in range(3)] == [1, -10, 1]


def test_a_task_that_cannot_be_done_names_the_missing_words():
    with pytest.raises(InputError, match="heard as three, nine"):
        make_environment("standard", Task(), [w for w in DIGITS if w not in ("three", "nine")])
