import importlib.util
import os
import shutil
from pathlib import Path

import jax
import jaxtyping
import pytest

pytest.register_assert_rewrite("tests.helpers")

# Three devices do not divide the tests' batches evenly, which is the harder case.
jax.config.update("jax_num_cpu_devices", 3)

# Shape annotations are checked on every call. Numba cannot compile the checking wrappers.
if importlib.util.find_spec("beartype"):
    root = Path(__file__).parents[1]
    checked = [
        f"{package}.{path.stem}"
        for package in ("vqapc_jax", "segmentation", "rl")
        for path in (root / package).glob("[a-z]*.py")
    ]
    importlib.import_module("tests.helpers.type_checker")
    jaxtyping.install_import_hook(checked, "tests.helpers.type_checker.check")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Commands keep features and programs here. Downloaded models stay where they are."""
    usual = Path(os.environ.get("XDG_CACHE_HOME", "~/.cache")).expanduser()
    # Many tests compile the same programs, also in different workers.
    shared = tmp_path_factory.getbasetemp()
    shared = shared.parent if "PYTEST_XDIST_WORKER" in os.environ else shared
    jax.config.update("jax_compilation_cache_dir", str(shared / "compiled"))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_HOME", os.environ.get("HF_HOME", str(usual / "huggingface")))
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def data():
    if "VQAPC_TEST_DATA" not in os.environ:
        pytest.skip("VQAPC_TEST_DATA is not set")
    return Path(os.environ["VQAPC_TEST_DATA"])


@pytest.fixture
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def in_first_release(tmp_path, monkeypatch):
    """Work in a copy of what release 0.1.0 stored."""
    monkeypatch.chdir(shutil.copytree(Path(__file__).parent / "released/0.1.0", tmp_path / "copy"))


@pytest.fixture
def in_second_release(tmp_path, monkeypatch):
    """Work in a copy of what release 0.2.0 stored."""
    monkeypatch.chdir(shutil.copytree(Path(__file__).parent / "released/0.2.0", tmp_path / "copy"))


@pytest.fixture
def unchecked_shapes():
    """Users run without the checks above, and must get the product's own errors."""
    jaxtyping.config.update("jaxtyping_disable", True)
    yield
    jaxtyping.config.update("jaxtyping_disable", False)


@pytest.fixture
def compilations():
    """A list that grows whenever a program is lowered, whether or not a cache then has it."""
    events = []

    def note(event, seconds, **details):
        if event == "/jax/core/compile/jaxpr_to_mlir_module_duration":
            events.append(details)

    jax.monitoring.register_event_duration_secs_listener(note)
    yield events
    jax.monitoring.unregister_event_duration_listener(note)
