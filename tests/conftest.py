import importlib.util
import os
from pathlib import Path

import jax
import jaxtyping
import pytest

# Three devices do not divide the tests' batches evenly, which is the harder case.
jax.config.update("jax_num_cpu_devices", 3)
jax.config.update("jax_default_matmul_precision", "highest")

# Shape annotations are checked on every call. Numba cannot compile the checking wrappers.
if importlib.util.find_spec("beartype"):
    root = Path(__file__).parents[1]
    checked = [
        f"{package}.{path.stem}"
        for package in ("vqapc_jax", "segmentation", "rl")
        for path in (root / package).glob("[a-z]*.py")
    ]
    jaxtyping.install_import_hook(checked, "type_checker.check")


@pytest.fixture(scope="session")
def data():
    if "VQAPC_TEST_DATA" not in os.environ:
        pytest.skip("VQAPC_TEST_DATA is not set")
    return Path(os.environ["VQAPC_TEST_DATA"])


@pytest.fixture
def unchecked_shapes():
    """Users run without the checks above, and must get the product's own errors."""
    jaxtyping.config.update("jaxtyping_disable", True)
    yield
    jaxtyping.config.update("jaxtyping_disable", False)
