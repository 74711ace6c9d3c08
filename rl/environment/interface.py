"""What a sweep needs of an environment, and its checks: JAX would learn from NaN in silence."""

from typing import Any, NamedTuple, Protocol, runtime_checkable

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from vqapc_jax.core import InputError


class Transition(NamedTuple):
    """What follows an action. `done` ends the episode."""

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


# The kinds of dtype that each part of a `Transition` may have, and what to call them.
_PARTS = {
    "state": (("signed integer",), "signed integer"),
    "reward": (("real floating", "integral", "bool"), "real number"),
    "done": (("bool",), "boolean"),
}


def check_tables(environment: Environment) -> None:
    """Raise `InputError` unless there are actions, and finite observations of each state."""
    actions = np.asarray(environment.actions)
    if actions.ndim or actions.dtype.kind not in "iu" or actions < 1:
        raise InputError(
            f"the environment's actions must be an integer of at least 1, not {environment.actions}"
        )
    table = np.asarray(environment.observations)
    if table.ndim != 2 or not table.size or not np.can_cast(table.dtype, float, "same_kind"):
        raise InputError(
            "the environment's observations must be real numbers of shape (states, features), "
            f"not {table.dtype}{table.shape}"
        )
    if not (finite := abs(table.astype(float)) <= np.finfo(np.float32).max).all():
        state = finite.all(axis=1).argmin()
        raise InputError(f"the environment's observation of state {state} is not finite in float32")


def first_step(environment: Environment) -> Any:
    """A step to trace, in order to see what `step` does."""
    return environment.step(jnp.int32(0), jnp.int32(0), jnp.float32(0))


def check_step(environment: Environment) -> None:
    """Raise `InputError` unless `step` returns the types of a `Transition`. It is only traced."""
    result = jax.eval_shape(first_step, environment)
    for name, (kinds, wanted) in _PARTS.items():
        if not hasattr(result, name):
            raise InputError("the environment's step must return a Transition")
        part = getattr(result, name)
        if getattr(part, "shape", None) != () or not jnp.isdtype(part.dtype, kinds):
            raise InputError(
                f"the environment's step must return one {wanted} as its {name}, not "
                f"{jax.tree.map(lambda leaf: f'{leaf.dtype}{leaf.shape}', part)}"
            )


def fault_code(state: Int[Array, ""], result: Transition, states: int) -> Int[Array, ""]:
    """0 for a lawful step from `state`, or else a positive number that `describe_fault` reads."""
    inside = result.done | ((result.state >= 0) & (result.state < states))
    return jnp.where(jnp.isfinite(result.reward), ~inside * (2 * state + 1), 2 * state + 2)


def describe_fault(code: int, states: int) -> str:
    """What the environment did wrong, for a positive `fault_code`."""
    state, kind = divmod(code - 1, 2)
    causes = (
        f"led to a state outside its observations, which are of states 0 to {states - 1}",
        "gave a reward that is not finite",
    )
    return f"the environment's step from state {state} {causes[kind]}"
