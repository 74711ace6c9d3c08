"""What the processes of a `jax.distributed` job tell each other. With one, nothing is sent.

Every process must make the same calls in the same order.
"""

import functools
import itertools
import json
from collections.abc import Callable
from typing import Any, TypeVar

import jax
import numpy as np

from vqapc_jax import devices

T = TypeVar("T")

# Messages are padded to a power of this, so that few shapes are compiled.
_SIZE_STEP = 16
_ROUNDS, _PATIENCE_MS = itertools.count(1), 3_600_000


def is_first() -> bool:
    """Whether this is the one process that writes results."""
    return jax.process_index() == 0


@functools.cache
def _collective(operation: Callable[..., Any]) -> Callable[..., Any]:
    return devices.parallel(lambda tree: operation(tree, devices.AXIS))


def _stacked(array: np.ndarray) -> np.ndarray:
    local = jax.local_device_count()
    stack = _collective(jax.lax.all_gather)(devices.replicate(array, local))
    return devices.first_replica(stack)[::local]


def gather(message: T) -> list[T]:
    """Each process's message, which JSON must be able to hold."""
    if jax.process_count() == 1:
        return [message]
    text = json.dumps(message).encode()
    longest, size = _stacked(np.array(len(text), np.int32)).max(), _SIZE_STEP
    while size < longest:
        size *= _SIZE_STEP
    texts = _stacked(np.frombuffer(text.ljust(size), np.uint8))
    return [json.loads(row.tobytes()) for row in texts]


def gather_beside_work(message: T) -> list[T]:
    """`gather` through the coordinator, for when other threads are using the devices.

    On JAX 0.12 a CPU collective can then hang. This way needs no device.
    """
    if jax.process_count() == 1:
        return [message]
    _, messages = gather_by_coordinator((jax.process_index(), message))
    return [message for _, message in sorted(messages)]


def gather_by_coordinator(message: T) -> tuple[int, list[T]]:
    """This process's id, and each process's message by its id. It starts no back end.

    The ids are those given to `jax.distributed`. On a TPU slice they are not `jax.process_index()`.
    """
    from jax._src.distributed import global_state  # JAX has no public way to its key-value store.

    client, number, own = global_state.client, next(_ROUNDS), global_state.process_id
    assert client is not None
    client.key_value_set(f"vqapc/{number}/{own}", json.dumps(message))
    keys = (f"vqapc/{number}/{index}" for index in range(global_state.num_processes))
    messages = [json.loads(client.blocking_key_value_get(key, _PATIENCE_MS)) for key in keys]
    # All have begun this round, so all have read the one before.
    client.key_value_delete(f"vqapc/{number - 1}/{own}")
    return own, messages


def from_first(tree: T) -> T:
    """The first process's arrays. The others give arrays of the same shapes."""
    if jax.process_count() == 1:
        return tree
    sends = (np.arange(jax.local_device_count()) == 0) & is_first()

    def own_or_zero(leaf: np.ndarray) -> np.ndarray:
        # As bits, all leaves have one type and arrive exactly.
        return np.multiply.outer(sends, np.asarray(leaf).view(np.uint32))

    bits = devices.first_replica(_collective(devices.total)(jax.tree.map(own_or_zero, tree)))
    return jax.tree.map(lambda sent, like: sent.view(like.dtype), bits, tree)
