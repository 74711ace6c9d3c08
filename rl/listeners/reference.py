"""A listener that reads reference words instead of audio."""

from rl.listeners.base import Clip, TrueWordAt
from rl.task import NUMERALS, Task
from vqapc_jax.core import InputError
from vqapc_jax.core.file_names import fold
from vqapc_jax.intervals import Interval


def task_word(task: Task, label: str) -> str:
    """The task word that a reference label is, or "". Unlike a transcript, its spelling is right.

    >>> [task_word(Task(), label) for label in ("Two", "2", "to")]
    ['two', 'two', '']
    """
    label = fold(label)
    if label in task.words:
        return label
    return next((w for w in task.words if NUMERALS.get(w, w) == NUMERALS.get(label, label)), "")


class ReferenceListener:
    """Hears a word in a segment that holds all of it, as `oracle` judges."""

    identity = None

    def __init__(self, task: Task, oracle: TrueWordAt | None) -> None:
        if oracle is None:
            raise InputError("the reference listener needs reference words")
        self._task, self._oracle = task, oracle

    def hear(self, segment: Interval, clip: Clip) -> str:
        word = self._oracle(segment)
        return task_word(self._task, word.label) if word else ""
