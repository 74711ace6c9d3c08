"""What a sweep needs of an environment."""

from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np
from jaxtyping import Array, Bool, Float, Int


class Transition(NamedTuple):
    state: Int[Array, ""]
    reward: Float[Array, ""]
    done: Bool[Array, ""]


@runtime_checkable
class Environment(Protocol):
    """A pytree with numbered states and actions. Episodes start in state 0.

    Observations and rewards are finite. A step that is not `done` leads to a row of `observations`.
    """

    @property
    def observations(self) -> Float[Array | np.ndarray, "states features"]: ...

    @property
    def actions(self) -> int: ...

    def step(
        self, state: Int[Array, ""], action: Int[Array, ""], chance: Float[Array, ""]
    ) -> Transition: ...
