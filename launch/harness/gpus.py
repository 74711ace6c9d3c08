"""Which NVIDIA GPUs each process of a job takes."""

import ctypes
import os
import uuid
from collections.abc import Sequence

import jax

from vqapc_jax.core import hosts

_UUID_BYTES = 16


def visible() -> list[str]:
    """The UUIDs of the GPUs that this process may use, in CUDA's order.

    JAX can list them only by taking them all. Numbers would not do: a scheduler or a container
    calls the first GPU of every process 0.
    """
    try:
        driver, count = ctypes.CDLL("libcuda.so.1"), ctypes.c_int()
        read_uuid = driver.cuDeviceGetUuid_v2  # This version tells the parts of a MIG GPU apart.
    except (OSError, AttributeError):
        return []
    if driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count)):
        return []
    uuids = []
    for index in range(count.value):
        device, buffer = ctypes.c_int(), ctypes.create_string_buffer(_UUID_BYTES)
        if driver.cuDeviceGet(ctypes.byref(device), index) or read_uuid(buffer, device):
            return []
        uuids.append(buffer.raw.hex())
    return uuids


def divide(seen: Sequence[Sequence[str]]) -> list[range] | None:
    """Given the GPUs that each process sees, its equal share of them, or None if there is none.

    >>> divide(["abcd", "ef", "abcd"])
    [range(0, 2), range(0, 2), range(2, 4)]
    """
    shares = []
    for process, gpus in enumerate(seen):
        size = len(gpus) // seen.count(gpus)
        first = size * seen[:process].count(gpus)
        shares.append(range(first, first + size))
    taken = [gpus[index] for gpus, share in zip(seen, shares, strict=True) for index in share]
    return shares if sorted(taken) == sorted(set().union(*seen)) else None


def take_share() -> bool:
    """Choose this process's GPUs before a back end starts. False if they cannot be divided."""
    chosen = bool(os.environ.get("JAX_LOCAL_DEVICE_IDS"))
    # No back end may start, so the process knows itself only by a tag.
    tag = uuid.uuid4().hex
    tags, seen = zip(*hosts.gather((tag, [] if chosen else visible())), strict=True)
    shares = divide(seen)
    if not chosen:
        # Under Open MPI and SLURM, JAX has by now chosen a single GPU.
        share = ",".join(map(str, shares[tags.index(tag)])) if shares else ""
        jax.config.update("jax_cuda_visible_devices", share or "all")
    return shares is not None
