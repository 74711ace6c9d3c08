"""The task of saying a sequence of words in order, as pure JAX functions (thesis section 5.2.2)."""

from collections.abc import Sequence
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from rl.config import ACTIONS, ENVIRONMENTS
from rl.environment.interface import Transition
from rl.task import DIGITS, Task
from vqapc_jax.core import InputError
from vqapc_jax.core.file_names import fold
from vqapc_jax.core.limits import check_limit

NO_WORD = -1
REWARD, PENALTY = 1.0, -10.0


class SpeakingEnvironment(NamedTuple):
    """The state is the number of words said so far, and starts at 0."""

    observations: Float[Array | np.ndarray, "states features"]  # what the agent sees of each state
    wanted: Int[Array | np.ndarray, " states"]  # the word that leaves each state
    rewards: Float[Array | np.ndarray, " states"]  # for saying it
    words: Int[Array | np.ndarray, " actions"]  # what each action is heard as, or NO_WORD
    first_word_chance: Float[Array | np.ndarray, ""]  # that any action is heard as the first word
    mishearing: Float[Array | np.ndarray, ""]  # the chance that it is heard as something else

    @property
    def actions(self) -> int:
        return len(self.words)

    @property
    def difficulty(self) -> float:
        """The actions in an episode of random guesses, without mishearing."""
        counts = np.bincount(np.asarray(self.words) + 1)[np.asarray(self.wanted) + 1]
        return float((self.actions / counts).sum())

    def step(
        self, state: Int[Array, ""], action: Int[Array, ""], chance: Float[Array, ""]
    ) -> Transition:
        """Take an action. `chance` is uniform on [0, 1) and decides everything random."""
        wanted, rewards, words = map(jnp.asarray, (self.wanted, self.rewards, self.words))
        heard = jnp.where(chance < self.first_word_chance, wanted[0], words[action])
        # The top of `chance`'s range is shared among the other words and NO_WORD.
        others = wanted.max() + 1
        shift = ((1 - chance) / jnp.maximum(self.mishearing, 1e-9) * others).clip(1e-3, others)
        mistaken = (heard + 1 + jnp.ceil(shift).astype(heard.dtype)) % (others + 1) - 1
        heard = jnp.where(chance >= 1 - self.mishearing, mistaken, heard)
        right = heard == wanted[state]
        done = right & (state == len(wanted) - 1)
        following = jnp.where(done, state, state + right)
        return Transition(following, jnp.where(right, rewards[state], PENALTY), done)


def make_environment(
    name: str, task: Task, heard: Sequence[str], mishearing: float = 0.0
) -> SpeakingEnvironment:
    """The task as an environment.

    Args:
        name: "standard" follows the thesis's text. "thesis" follows its code, where an unknown word
            and one action in ten are heard as the first word, which changes nothing visible.
        task: The words to say.
        heard: The word that each action is heard as. Those outside the task are unknown.
        mishearing: The share of actions that is heard as another of the task's words, or as none.
    """
    if name not in ENVIRONMENTS:
        raise InputError(f"environment must be one of {', '.join(ENVIRONMENTS)}, not {name!r}")
    if not 0 <= mishearing < 1:
        raise InputError(f"mishearing must be at least 0 and below 1, not {mishearing}")
    check_limit(len(heard), ACTIONS, "actions")
    folded = {word: fold(word) for word in set(heard)}
    if missing := task.missing_from(folded.values()):
        raise InputError(f"no action is heard as {', '.join(missing)}, so the task cannot be done")
    numbers = {word: number for number, word in enumerate(task.vocabulary)}
    thesis, states = name == "thesis", len(task.words)
    unknown = 0 if thesis else NO_WORD
    # Slot i is 0 until word i is said, and then holds its position, counted from 0 or from 1.
    said = np.tri(states, k=-1, dtype=np.float32) * (
        np.arange(states, dtype=np.float32) + (not thesis)
    )
    # Scaled, a long task's inputs are no larger than those that the thesis's network was made for.
    said *= min(1.0, len(DIGITS) / states)
    rewards = np.full(states, REWARD, np.float32)
    if thesis:
        rewards[0] = PENALTY
    return SpeakingEnvironment(
        observations=said,
        wanted=np.array([numbers[word] for word in task.words], np.int32),
        rewards=rewards,
        words=np.array([numbers.get(folded[word], unknown) for word in heard], np.int32),
        first_word_chance=np.array(0.1 if thesis else 0.0, np.float32),
        mishearing=np.array(mishearing, np.float32),
    )
