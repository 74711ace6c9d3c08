"""The words to be said, and the ways in which recognisers write them."""

import dataclasses
from collections.abc import Iterable

import numpy as np

from rl.config import ACTIONS, TASK_WORDS
from vqapc_jax.core import InputError
from vqapc_jax.core.file_names import fold
from vqapc_jax.core.limits import check_limit

DIGITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_TEENS = "ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
NUMERALS = {
    word: str(number)
    for word, number in zip(
        [*DIGITS, *_TEENS.split(), *_TENS.split()], [*range(20), *range(20, 100, 10)], strict=True
    )
}
_SAME_SOUND = {
    **{numeral: word for word, numeral in NUMERALS.items()},
    **{"won": "one", "to": "two", "too": "two", "for": "four", "fore": "four", "ate": "eight"},
}


def _sound(word: str) -> str:
    return _SAME_SOUND.get(word, word)


@dataclasses.dataclass(frozen=True)
class Task:
    """A sequence of words, which may repeat. Letter case is ignored."""

    words: tuple[str, ...] = DIGITS

    def __post_init__(self) -> None:
        if isinstance(self.words, str):
            raise InputError(f"task must be a sequence of words, not the string {self.words!r}")
        check_limit(len(self.words), TASK_WORDS, "words in the task")
        if not self.words or any(len(word.split()) != 1 for word in self.words):
            raise InputError(
                f"task must be single words between commas, not {','.join(self.words)!r}"
            )
        object.__setattr__(self, "words", tuple(fold(word.strip()) for word in self.words))

    @property
    def vocabulary(self) -> tuple[str, ...]:
        """The distinct words, in order of first use."""
        return tuple(dict.fromkeys(self.words))

    def match(self, transcript: str) -> str:
        """The task word that a whole transcript stands for, or "".

        >>> [Task().match(text) for text in ("Seven.", "7", "for", "five six")]
        ['seven', 'seven', 'four', '']
        """
        folded = fold(transcript)
        bare = folded.strip(' \t\r\n.,!?"')
        if written := [text for text in (folded, bare) if text in self.words]:
            return written[0]
        return next((word for word in self.words if _sound(word) == _sound(bare)), "")

    def missing_from(self, heard: Iterable[str]) -> list[str]:
        """The task words that never occur in `heard`."""
        found = set(heard)
        return [word for word in self.vocabulary if word not in found]

    def simulate(self, actions: int, valid: int, seed: int) -> list[str]:
        """What `actions` segments are heard as, when `valid` are shared out among the words."""
        check_limit(actions, ACTIONS, "actions")
        words = self.vocabulary
        if not len(words) <= valid <= actions:
            raise InputError(
                f"valid must lie between the task's {len(words)} words and the {actions} actions, "
                f"not be {valid}"
            )
        order = np.random.default_rng(seed).permutation(actions).tolist()
        return [words[index % len(words)] if index < valid else "" for index in order]
