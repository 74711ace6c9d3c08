"""Joining the other processes of a job that runs on several hosts."""

import dataclasses

import jax

from vqapc_jax import hosts
from vqapc_jax.errors import InputError
from vqapc_jax.settings import Config, setting

_HEARTBEAT_S = 30
_LOOPBACK = ("localhost:", "127.", "[::1]:")


@dataclasses.dataclass(frozen=True)
class HostFlags(Config):
    distributed: bool = setting(
        False, "Run on several hosts, which JAX finds by itself on Cloud TPU or under Open MPI."
    )
    coordinator: str | None = setting(None, "HOST:PORT of the first of several processes.")
    num_processes: int | None = setting(None, "How many there are.", at_least=1, at_most=10**5)
    process_id: int | None = setting(None, "Which this is, from 0.", at_least=0)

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


def join(flags: HostFlags) -> None:
    """Wait for the others. This must come before JAX first uses a device."""
    if not flags.several:
        return
    # The coordinator has no authentication, and would otherwise listen on every address.
    private = flags.coordinator and flags.coordinator.startswith(_LOOPBACK)
    # Training handles SIGTERM itself, and JAX's own handler would make other stages ignore it.
    jax.config.update("jax_enable_preemption_service", False)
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
    if jax.default_backend() == "cpu":
        # On JAX 0.12, processes wait for each other for ever once a program comes from the cache.
        jax.config.update("jax_enable_compilation_cache", False)
    counts = [len(jax.local_devices(index)) for index in range(jax.process_count())]
    if len(set(counts)) > 1:
        raise InputError(f"the hosts have {counts} devices, and each must have the same number")
    # Collectives connect at their first use, and soon give up on a host that is still reading.
    hosts.gather(None)
