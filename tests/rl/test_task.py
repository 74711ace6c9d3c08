import pytest

from rl.environment import make_environment
from rl.listeners.reference import task_word
from rl.task import DIGITS, Task
from tests.helpers.audio import decomposed
from vqapc_jax.core import InputError


def test_simulated_actions_share_the_valid_words_equally_and_differ_by_seed():
    heard = Task().simulate(50, 20, seed=0)
    assert [heard.count(word) for word in (*DIGITS, "")] == [2] * 10 + [30]
    assert heard != Task().simulate(50, 20, seed=1)


def test_a_task_word_is_preferred_to_its_homophone():
    task = Task(("two", "too"))
    assert [task.match(text) for text in ("too", "Too.", "2", "")] == ["too", "too", "two", ""]


def test_task_words_match_in_any_letter_case_and_encoding_of_accents(unchecked_shapes):
    task, other = Task(("CAFÉ", decomposed("thé"))), [decomposed("Café"), "THÉ", "the"]
    assert [task.match(word) for word in other] == ["café", "thé", ""]
    assert [task_word(task, word) for word in other] == ["café", "thé", ""]
    assert make_environment("standard", task, other).words.tolist() == [0, 1, -1]
    with pytest.raises(InputError, match="not the string 'yes'"):
        Task("yes")
