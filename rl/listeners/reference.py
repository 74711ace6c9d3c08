"""A listener that reads reference words instead of audio."""

from collections.abc import Sequence

from rl.listeners.base import Clip
from rl.task import NUMERALS, Task
from vqapc_jax.file_names import fold
from vqapc_jax.intervals import Interval
from vqapc_jax.overlaps import OverlapIndex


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
    """Hears a word in a segment that holds all of it, by the whole-word measure."""

    identity = None

    def __init__(self, task: Task, words: Sequence[Interval]) -> None:
        self._task, self._words = task, OverlapIndex(words)

    def hear(self, segment: Interval, clip: Clip) -> str:
        word = self._words.whole_word(segment)
        return task_word(self._task, word.label) if word else ""
