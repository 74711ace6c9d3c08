"""Memory checks under a container or a scheduler, with a stand-in for the kernel's files."""

import os

import pytest

from vqapc_jax.core import InputError, limits

V1, V2 = "cgroup cgroup rw,memory", "cgroup2 cgroup2 rw"
UNLIMITED_V1 = 2**63 - 4096


@pytest.fixture(autouse=True)
def machine(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "_PROCESS", tmp_path)
    monkeypatch.setattr(limits, "machine_memory", lambda: 16e9)
    for name in [name for name in os.environ if name.startswith("SLURM_")]:
        monkeypatch.delenv(name)


def assert_limit(size, words):
    limits.check_memory(size, "it")
    with pytest.raises(InputError, match=f"this {words} {size / 1e9:.1f} GB"):
        limits.check_memory(size + 1, "it")


@pytest.mark.parametrize(
    "kind, root, group, files",
    [
        (V2, "/", "0::/", {".": 2e9}),
        (V2, "/", "0::/job/step", {"job/step": "max", "job": 2e9, ".": 3e9, "other": 1e9}),
        (V1, "/", "4:memory:/job/step", {"job/step": UNLIMITED_V1, "job": 2e9}),
        (V1, "/docker/a", "4:memory:/docker/a/b", {".": 3e9, "b": 2e9, "..": 1e9}),
    ],
    ids=["container", "ancestor", "v1 ancestor", "v1 container"],
)
def test_the_lowest_limit_of_a_cgroup_and_its_ancestors_holds(tmp_path, kind, root, group, files):
    (tmp_path / "cgroup").write_text(f"5:cpu,cpuacct:/other\n{group}\n")
    mounts = [
        "1 0 0:1 / / rw - ext4 /dev/a rw",
        f"2 1 0:2 {root} {tmp_path}/fs rw shared:1 - {kind}",
    ]
    (tmp_path / "mountinfo").write_text("\n".join(mounts) + "\n")
    for folder, size in files.items():
        path = tmp_path / "fs" / folder / ("memory.max" if kind == V2 else "memory.limit_in_bytes")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{size if size == 'max' else int(size)}\n")
    assert_limit(2e9, "job is limited to")


@pytest.mark.parametrize(
    "variables",
    [
        {"MEM_PER_NODE": 3000},
        {"MEM_PER_CPU": 500, "CPUS_ON_NODE": 6},
        {"MEM_PER_GPU": 1500, "GPUS_ON_NODE": 2},
    ],
)
def test_slurms_request_holds_without_a_cgroup(monkeypatch, variables):
    for name, value in variables.items():
        monkeypatch.setenv(f"SLURM_{name}", str(value))
    assert_limit(3000 * 2**20, "job is limited to")


@pytest.mark.parametrize("request_mib", ["0", "64000", ""])
def test_without_a_lower_limit_the_machines_memory_holds(monkeypatch, request_mib):
    monkeypatch.setenv("SLURM_MEM_PER_NODE", request_mib)
    assert_limit(16e9, "machine has")
