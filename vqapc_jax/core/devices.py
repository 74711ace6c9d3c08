"""Spreading work over devices and cores. `pmap` is used here and nowhere else."""

import functools
import os
from collections.abc import Callable
from typing import Any, TypeVar

import jax
import numpy as np
from jax.flatten_util import ravel_pytree

T = TypeVar("T")

AXIS = "devices"

# Unless a product asks for this, a GPU rounds float32 factors to TF32, and a TPU to bfloat16.
FULL_PRECISION = "highest"
full_matmul = functools.partial(jax.numpy.matmul, precision=FULL_PRECISION)

# Measured on an H100: ten is little faster than four, and compiles much more slowly.
_ACCELERATOR_UNROLL = 4

# For programs that each core runs a copy of. Handing a small kernel to another thread costs more
# than the kernel does.
ONE_CORE_OPTIONS: dict[str, Any] = {
    "xla_disable_hlo_passes": "cpu-parallel-task-assigner",
    "xla_cpu_multi_thread_eigen": False,
    "xla_cpu_prefer_vector_width": 512,
}


def usable_cores() -> int:
    """The CPU cores that this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def fastest_precision() -> str:
    """For a product's factors. A CPU without instructions for bfloat16 is slower in it."""
    from llvmlite.binding import get_host_cpu_features

    native = jax.default_backend() != "cpu" or get_host_cpu_features().get("avx512bf16")
    return "bfloat16" if native else "float32"


def workers() -> list[Any]:
    """A device for each thread that independent work should use: one an accelerator, or a core."""
    local = jax.local_devices()
    return [local[0]] * usable_cores() if local[0].platform == "cpu" else list(local)


def compiled_for(device: Any, function: Callable[..., T]) -> Callable[..., T]:
    """`function` as one of `workers` should run it. Its first argument is static."""
    return _compiled(device.platform, function)


@functools.cache
def _compiled(platform: str, function: Callable[..., T]) -> Callable[..., T]:
    options = ONE_CORE_OPTIONS if platform == "cpu" else None
    return jax.jit(function, static_argnums=0, compiler_options=options)


def parallel(function: Callable[..., T], *, donate_first: bool = False) -> Callable[..., T]:
    """Run `function` on each device, over the leading axis of its arguments, named `AXIS`."""
    return jax.pmap(function, axis_name=AXIS, donate_argnums=(0,) if donate_first else ())


def sum_over_devices(tree: T, axis_name: str = AXIS) -> T:
    """The sum over devices, as one collective, since each costs a round trip between hosts."""
    flat, unravel = ravel_pytree(tree)
    return unravel(jax.lax.psum(flat, axis_name))


def replicate(tree: T, devices: int) -> T:
    """One copy for each device."""
    return jax.tree.map(lambda leaf: np.broadcast_to(leaf, (devices, *np.shape(leaf))), tree)


def first_replica(tree: T, row: int | None = None) -> T:
    """The first local device's copy, or only one `row` of each array of it, on the host."""
    copies = jax.tree.map(lambda leaf: leaf.addressable_data(0), tree)
    if row is not None:
        copies = _row(copies, row)
    return jax.tree.map(lambda copy: np.array(copy)[0, ...], copies)


@jax.jit
def _row(copies: T, row: jax.Array | int) -> T:
    return jax.tree.map(lambda copy: copy[:, row], copies)


def scan_unroll() -> int:
    """How many steps of a long, thin scan to compile as one. Each trip of a loop stalls a GPU."""
    return 1 if jax.default_backend() == "cpu" else _ACCELERATOR_UNROLL
