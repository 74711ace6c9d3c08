import gc
import importlib.util
import os
import re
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
        ".".join(path.relative_to(root).with_suffix("").parts)
        for package in ("vqapc_jax", "segmentation", "rl")
        for path in (root / package).rglob("[a-z]*.py")
        if not re.search(r"@(compiled|allocating|numba)", path.read_text())
    ]
    importlib.import_module("tests.helpers.type_checker").leave_plain_closures_to_mypy()
    jaxtyping.install_import_hook(checked, "tests.helpers.type_checker.check")


# Tests that compile the same programs or share a fixture stay in one worker: those of each entry
# here, and those of any other file. The longest start first, so that no worker idles at the end.
GROUPS = [
    ("tests/segmentation/adaptor_grammar/",),
    ("tests/segmentation/lexicon/",),
    ("tests/rl/listeners/test_offline.py",),
    ("tests/launch/harness/test_hosts.py",),
    ("tests/launch/test_ground.py", "tests/segmentation/multimodal/"),
    ("docs/",),
    ("tests/rl/test_dqn.py",),
    ("tests/vqapc_jax/training/",),
    (
        "tests/launch/test_acquire.py",
        "tests/launch/test_encode.py",
        "tests/launch/test_train.py",
        "tests/launch/harness/test_overwrite.py",
        "tests/launch/report/",
    ),
    ("tests/rl/explorer/", "tests/rl/sweep/"),
    ("tests/launch/test_sweep.py", "tests/launch/experiments/"),
    ("tests/launch/test_encoders.py", "tests/segmentation/connected/"),
    ("tests/rl/environment/",),
    ("tests/vqapc_jax/model/",),
]


# These compute for longer than they compile, or share programs with tests on real data.
OPTIMISED = (
    "tests/segmentation/lexicon/",
    "tests/rl/listeners/test_offline.py",
    "tests/rl/test_dqn.py::test_the_thesiss_means",
    "tests/rl/test_dqn.py::test_long_runs",
    "tests/rl/explorer/test_explorer.py::test_a_hundred_words",
    "tests/launch/test_ground.py::test_the_demo",
)


def pytest_configure(config):
    if config.getoption("numprocesses", None):
        config.option.loadscopereorder = False
        # Each worker has one core, and idle threads of BLAS would spin on the other's.
        os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    def place(item):
        matches = (place for place, paths in enumerate(GROUPS) if item.nodeid.startswith(paths))
        return next(matches, len(GROUPS))

    items.sort(key=place)
    for item in items:
        name = place(item) if place(item) < len(GROUPS) else item.nodeid.partition("::")[0]
        item.add_marker(pytest.mark.xdist_group(str(name)))


def pytest_collection_finish():
    # Every full collection would otherwise walk all that the libraries have imported.
    gc.freeze()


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


@pytest.fixture(autouse=True)
def quick_compilation(request, monkeypatch):
    """Most tests compile for longer than they compute. Those on real data compile as users do."""
    quick = "data" not in request.fixturenames and not request.node.nodeid.startswith(OPTIMISED)
    monkeypatch.setenv("JAX_DISABLE_MOST_OPTIMIZATIONS", str(quick))
    jax.config.update("jax_disable_most_optimizations", quick)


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
