import pytest

from launch.harness import gpus
from tests.helpers.processes import finish, free_address

# Joins a job on a host with stand-ins for GPUs, and prints those that JAX is to take.
JOIN = """
import os, jax
from launch.harness import gpus, hosts
gpus.visible = lambda: list(os.environ["GPUS"])
jax.default_backend = lambda: "gpu"
hosts.join_job(hosts.HostFlags(distributed=True))
print(jax.config.read("jax_cuda_visible_devices"), jax.config.jax_enable_compilation_cache)
"""


def scheduled(start, scheduler, *seen):
    """JAX looks for Open MPI and then SLURM before any cloud, so it asks nobody else."""
    address = free_address()
    shared = {"JAX_COORDINATOR_ADDRESS": address, "JAX_COORDINATOR_BIND_ADDRESS": address}
    for rank, visible in zip("01", seen, strict=True):
        local = rank if seen[0] == seen[1] else "0"
        if scheduler == "slurm":
            own = {"SLURM_JOB_ID": "7", "SLURM_STEP_NODELIST": "localhost", "SLURM_NTASKS": "2"}
            own |= {"SLURM_PROCID": rank, "SLURM_LOCALID": local}
        else:
            own = {"OMPI_MCA_orte_hnp_uri": f"0.0;tcp://{address}", "OMPI_COMM_WORLD_SIZE": "2"}
            own |= {"OMPI_COMM_WORLD_RANK": rank, "OMPI_COMM_WORLD_LOCAL_RANK": local}
        yield start(program=["-c", JOIN], GPUS=visible, **shared, **own)


@pytest.mark.parametrize(
    "scheduler, seen, taken",
    [("slurm", ["abc", "def"], ["0,1,2", "0,1,2"]), ("mpi", ["abcd", "abcd"], ["0,1", "2,3"])],
)
def test_a_job_takes_every_gpu_once_and_no_compilation_cache(start, scheduler, seen, taken):
    printed = [finish(host)[0] for host in list(scheduled(start, scheduler, *seen))]
    assert [each.splitlines()[-1] for each in printed] == [f"{share} False" for share in taken]


def test_processes_that_would_share_a_gpu_are_refused(start):
    for host in list(scheduled(start, "mpi", "a", "a")):
        assert "cannot divide its GPUs evenly" in finish(host, 1)[1]
    assert [gpus.divide(seen) for seen in (["abc", "abc"], ["ab", "bc"])] == [None, None]
