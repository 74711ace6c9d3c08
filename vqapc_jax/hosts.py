"""What the processes of a `jax.distributed` job tell each other. With one, nothing is sent.

Every process must make the same calls in the same order.
"""

import functools
import json
from collections.abc import Callable
from typing import Any, TypeVar

import jax
import numpy as np

from vqapc_jax import devices

T = TypeVar("T")

# Messages are padded to a power of this, so that few shapes are compiled.
_SIZE_STEP = 16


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
