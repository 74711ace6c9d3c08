"""Joining the other processes of a job that runs on several hosts."""

import jax

from launch.harness import gpus
from vqapc_jax.core import Config, InputError, hosts, setting

_HEARTBEAT_S = 30
_LOOPBACK = ("localhost:", "127.", "[::1]:")


class HostFlags(Config):
    """Several hosts."""

    distributed: bool = setting(
        False, "Run on several hosts, which JAX finds on Cloud TPU or under Open MPI or SLURM."
    )
    coordinator: str | None = setting(None, "HOST:PORT of the first of several processes.")
    num_processes: int | None = setting(None, "How many there are.", at_least=1, at_most=10**5)
    process_id: int | None = setting(None, "Which this is, from 0.", at_least=0)
    restartable: bool = setting(
        False, "Refuse --overwrite, since a scheduler may start this command again by itself."
    )

    @property
    def several(self) -> bool:
        return bool(self.distributed or self.coordinator)

    def __post_init__(self) -> None:
        super().__post_init__()
        given = [
            each is not None for each in (self.coordinator, self.num_processes, self.process_id)
        ]
        if any(given) and not all(given):
            raise InputError("coordinator, --num_processes and --process_id go together")
        if self.coordinator and not self.coordinator.rpartition(":")[2].isdecimal():
            raise InputError(f"coordinator must be HOST:PORT, not {self.coordinator!r}")
        if (self.process_id or 0) >= (self.num_processes or 1):
            raise InputError(f"process_id must be below --num_processes, {self.num_processes}")


def join_job(flags: HostFlags) -> None:
    """Wait for the others. This must come before JAX first uses a device."""
    if not flags.several:
        return
    # The coordinator has no authentication, and would otherwise listen on every address.
    private = flags.coordinator and flags.coordinator.startswith(_LOOPBACK)
    # Training handles SIGTERM itself, and JAX's own handler would make other stages ignore it.
    jax.config.update("jax_enable_preemption_service", False)
    # Only process 0 writes the cache, and a host that compiles waits for ever for one that need
    # not: in a GPU's autotuning, and in a CPU's collectives on JAX 0.12.
    jax.config.update("jax_enable_compilation_cache", False)
    try:
        jax.distributed.initialize(
            flags.coordinator,
            flags.num_processes,
            flags.process_id,
            cluster_detection_method="deactivate" if flags.coordinator else None,
            heartbeat_timeout_seconds=_HEARTBEAT_S,
            coordinator_bind_address=flags.coordinator if private else None,
        )
    except (ValueError, RuntimeError) as error:
        advice = (
            "" if flags.coordinator else "; give --coordinator, --num_processes and --process_id"
        )
        raise InputError(
            f"cannot join the other hosts: {str(error).rstrip('.')}{advice}"
        ) from error
    divided = gpus.take_share()
    if not divided and jax.default_backend() == "gpu":
        raise InputError(
            "the processes of a host cannot divide its GPUs evenly; start one on each host, "
            "or give each its own GPUs with CUDA_VISIBLE_DEVICES"
        )
    counts = [len(jax.local_devices(index)) for index in range(jax.process_count())]
    if len(set(counts)) > 1:
        raise InputError(f"the hosts have {counts} devices, and each must have the same number")
    # Collectives connect at their first use, and soon give up on a host that is still reading.
    hosts.sum_over_hosts(0)
