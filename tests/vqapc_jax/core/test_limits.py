from pathlib import Path

import pytest

from vqapc_jax.core import limits


def test_the_machines_memory_is_that_of_its_kernel():
    if not (table := Path("/proc/meminfo")).exists():
        pytest.skip("not Linux")
    assert limits.machine_memory() == pytest.approx(1024 * int(table.read_text().split()[1]))
