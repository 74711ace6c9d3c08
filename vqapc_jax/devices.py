"""Spreading work over the local devices. `pmap` is used here and nowhere else."""

import os
from collections.abc import Callable
from typing import Any, TypeVar

import jax
import numpy as np

T = TypeVar("T")

AXIS = "devices"

# Measured on an H100: ten is little faster than four, and compiles much more slowly.
_ACCELERATOR_UNROLL = 4


def usable_cores() -> int:
    """The CPU cores that this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def parallel(function: Callable[..., T], *, donate_first: bool = False) -> Callable[..., T]:
    """Run `function` on each device, over the leading axis of its arguments, named `AXIS`."""
    return jax.pmap(function, axis_name=AXIS, donate_argnums=(0,) if donate_first else ())


def replicate(tree: T, devices: int) -> T:
    """One copy for each device."""
    return jax.tree.map(lambda leaf: np.broadcast_to(leaf, (devices, *np.shape(leaf))), tree)


def first_replica(tree: T) -> T:
    """The first device's copy, on the host."""

    def first(leaf: Any) -> np.ndarray:
        copy = leaf.addressable_data(0) if isinstance(leaf, jax.Array) else leaf[0]
        return np.array(copy).reshape(leaf.shape[1:])

    return jax.tree.map(first, tree)


def shard(array: np.ndarray, devices: int) -> Any:
    """Divide the rows between devices, adding rows of zeros where they do not divide evenly."""
    padding = [(0, -len(array) % devices)] + [(0, 0)] * (array.ndim - 1)
    return np.pad(array, padding).reshape(devices, -1, *array.shape[1:])


def scan_unroll() -> int:
    """How many steps of a long, thin scan to compile as one. Each trip of a loop stalls a GPU."""
    return 1 if jax.default_backend() == "cpu" else _ACCELERATOR_UNROLL
