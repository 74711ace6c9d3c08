"""How much audio the product takes on, and how much memory a machine or a job allows it."""

import contextlib
import math
import os
from collections.abc import Iterator
from pathlib import Path

from vqapc_jax.core.errors import InputError

SAMPLE_RATES = range(1_000, 768_001)
RECORDING_HOURS = 240
CORPUS_HOURS = 100_000


def check_limit(amount: float, limit: int, what: str) -> None:
    """Refuse more than `limit` of `what`.

    >>> check_limit(300, 240, "hours long")
    Traceback (most recent call last):
    vqapc_jax.core.errors.InputError: 300 hours long, and the limit is 240
    """
    if amount > limit:
        shown = f"{amount:,}" if isinstance(amount, int) else f"{amount:,.1f}"
        raise InputError(f"{shown} {what}, and the limit is {limit:,}")


_PROCESS = Path("/proc/self")
# SLURM states MiB for a node, or for each of something that another variable counts.
_SLURM = {
    "SLURM_MEM_PER_NODE": None,
    "SLURM_MEM_PER_CPU": "SLURM_CPUS_ON_NODE",
    "SLURM_MEM_PER_GPU": "SLURM_GPUS_ON_NODE",
}


def job_memory() -> float:
    """The lowest limit of the process's cgroups and its SLURM job, in bytes, or infinity."""
    limits = [math.inf, *_slurm_limits()]
    with contextlib.suppress(OSError):  # Only Linux has cgroups.
        for path in _cgroup_files():
            # A cgroup without a limit has no such file, or "max" in it.
            with contextlib.suppress(OSError, ValueError):
                limits.append(int(path.read_text()))
    return min(limits)


def _slurm_limits() -> Iterator[int]:
    for size, count in _SLURM.items():
        factors = os.environ.get(size, ""), os.environ.get(count, "") if count else "1"
        # Zero asks for all of a node's memory.
        if all(map(str.isdecimal, factors)) and (mebibytes := math.prod(map(int, factors))):
            yield mebibytes * 2**20


def _lines(name: str) -> list[str]:
    return os.fsdecode((_PROCESS / name).read_bytes()).strip().split("\n")


def _cgroup_files() -> Iterator[Path]:
    """Where the limits of the process's cgroups and of their ancestors are, in both versions."""
    entries = (line.split(":", 2) for line in _lines("cgroup") if line)
    groups = {name: Path(path) for _, names, path in entries for name in names.split(",")}
    for line in _lines("mountinfo"):
        fields = line.split(" ")
        if " - cgroup2 " in line:
            group, name = groups.get(""), "memory.max"
        elif " - cgroup " in line and "memory" in fields[-1].split(","):
            group, name = groups.get("memory"), "memory.limit_in_bytes"
        else:
            continue
        # A container mounts only its own part of the hierarchy.
        root, mounted = fields[3:5]
        if group and group.is_relative_to(root):
            inner = group.relative_to(root)
            yield from (Path(mounted, each, name) for each in (inner, *inner.parents))


def machine_memory() -> float:
    """In bytes. Windows does not say, and reports a failed allocation itself."""
    if not hasattr(os, "sysconf"):
        return float("inf")
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def check_memory(least_bytes: float, what: str) -> None:
    """Refuse what cannot fit, since the system would kill the process later without a word."""
    memory, holder = min((machine_memory(), "machine has"), (job_memory(), "job is limited to"))
    if least_bytes > memory:
        raise InputError(
            f"{what} needs at least {least_bytes / 1e9:,.1f} GB of memory, "
            f"and this {holder} {memory / 1e9:,.1f} GB"
        )
