"""What the processes of a `jax.distributed` job tell each other. With one, nothing is sent.

Every process must make the same calls in the same order.
"""

import itertools
import json
from typing import TypeVar

import jax
import numpy as np
from jax.experimental import multihost_utils
from numpy.typing import ArrayLike

T = TypeVar("T")

_ROUNDS, _PATIENCE_MS = itertools.count(1), 3_600_000


def is_first() -> bool:
    """Whether this is the one process that writes results."""
    return jax.process_index() == 0


def gather(message: T) -> list[T]:
    """Each process's message, which JSON must be able to hold, in the order of their ids.

    It goes through the coordinator, and not the devices: they may not have been chosen yet, or be
    in use by other threads, beside which a CPU collective hangs on JAX 0.12. The ids are those
    given to `jax.distributed`. On a TPU slice they are not `jax.process_index()`.
    """
    from jax._src.distributed import global_state  # JAX has no public way to its key-value store.

    if (client := global_state.client) is None:
        return [message]
    number, own = next(_ROUNDS), global_state.process_id
    client.key_value_set(f"vqapc/{number}/{own}", json.dumps(message))
    keys = (f"vqapc/{number}/{index}" for index in range(global_state.num_processes))
    messages = [json.loads(client.blocking_key_value_get(key, _PATIENCE_MS)) for key in keys]
    # All have begun this round, so all have read the one before.
    client.key_value_delete(f"vqapc/{number - 1}/{own}")
    return messages


def from_first(message: T) -> T:
    """The message of the process that `is_first`."""
    return next(sent for first, sent in gather((is_first(), message)) if first)


def sum_over_hosts(values: ArrayLike) -> np.ndarray:
    """An all-reduce, for loops that use the devices anyway. It fails at once if a host has died."""
    if jax.process_count() == 1:
        return np.asarray(values)
    return multihost_utils.process_allgather(np.asarray(values)).sum(axis=0)
