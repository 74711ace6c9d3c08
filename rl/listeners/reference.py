"""A listener that reads reference words instead of audio."""

from collections.abc import Sequence

from rl.listeners.base import Clip
from rl.task import Task
from vqapc_jax.intervals import Interval, Timeline


class ReferenceListener:
    """Hears a word in a segment that holds all of it, by the whole-word measure."""

    identity = None

    def __init__(self, task: Task, words: Sequence[Interval]) -> None:
        self._task, self._timeline = task, Timeline(words)

    def hear(self, segment: Interval, clip: Clip) -> str:
        word = self._timeline.whole_word(segment)
        return self._task.match(word.label) if word else ""
