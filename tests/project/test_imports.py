import ast
import importlib.metadata
import importlib.util
import itertools
import pkgutil
import re
import subprocess
import sys
import tomllib
from collections import Counter

import pytest

from tests.helpers.paths import ROOT

FORBIDDEN = {
    "vqapc_jax": {"segmentation", "rl", "launch"},
    "segmentation": {"rl", "launch"},
    "rl": {"segmentation", "launch"},
}
NEED_MORE_THAN_JAX = (
    "vqapc_jax.audio",
    "vqapc_jax.features.cache",
    "segmentation.formats.clips",
    "segmentation.metrics.reference",
    "segmentation.multimodal.datasets",
    "segmentation.multimodal.grounder",
    "segmentation.multimodal.inputs",
    "rl.listeners",
)


def imported_at_once(node):
    """The full names that a module imports outside its functions."""
    if isinstance(node, ast.Import | ast.ImportFrom):
        prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
        yield from (prefix + alias.name for alias in node.names)
    elif not isinstance(node, ast.FunctionDef):
        for child in ast.iter_child_nodes(node):
            yield from imported_at_once(child)


@pytest.mark.parametrize("package", [*FORBIDDEN, "launch"])
def test_no_module_needs_jaxs_private_names_to_be_imported(package):
    for path in (ROOT / package).rglob("*.py"):
        names = imported_at_once(ast.parse(path.read_text()))
        assert not [name for name in names if name.startswith("jax._src")], path


@pytest.mark.parametrize("package", FORBIDDEN)
def test_imports_run_one_way(package):
    for path in (ROOT / package).rglob("*.py"):
        nodes = list(ast.walk(ast.parse(path.read_text())))
        names = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
        names += [a.name for node in nodes if isinstance(node, ast.Import) for a in node.names]
        assert not {name.split(".")[0] for name in names} & FORBIDDEN[package], path


@pytest.mark.parametrize("package", [*FORBIDDEN, "segmentation.multimodal"])
def test_every_exported_name_is_documented_and_hides_no_module(package):
    module = importlib.import_module(package)
    page = "".join((ROOT / "docs" / name).read_text() for name in ("api.md", "grounding.md"))
    assert len(module.__all__) > 5
    for name in module.__all__:
        assert f"`{name}" in page and not importlib.util.find_spec(f"{package}.{name}")
        assert getattr(module, name) is not None


def test_numerical_modules_import_on_a_bare_host_and_start_nothing():
    paths = [
        path.relative_to(ROOT)
        for package in FORBIDDEN
        for path in (ROOT / package).rglob("[a-z]*.py")
    ]
    modules = [".".join(path.with_suffix("").parts) for path in paths]
    script = f"""
import importlib, sys, jax
from jax._src import xla_bridge
before = dict(jax.config.values)
for name in {[name for name in modules if not name.startswith(NEED_MORE_THAN_JAX)]}:
    importlib.import_module(name)
for package in {list(FORBIDDEN)}:
    exec(f"from {{package}} import *")
absent = "av soundfile soxr librosa matplotlib pocketsphinx speech_recognition torch".split()
assert not set(absent) & set(sys.modules)
assert not xla_bridge.backends_are_initialized()
assert before.items() <= jax.config.values.items()
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_nothing_is_unpickled_but_by_the_reader_that_knows_only_tensors():
    for package in ("vqapc_jax", "segmentation", "rl", "launch"):
        for path in {*(ROOT / package).rglob("*.py")} - {ROOT / "vqapc_jax/core/torch_files.py"}:
            for node in ast.walk(ast.parse(path.read_text())):
                if isinstance(node, ast.Import | ast.ImportFrom):
                    unsafe = ("pickle", "dill", "joblib", "shelve", "marshal")
                    assert not any(name in ast.unparse(node) for name in unsafe), path
                elif isinstance(node, ast.keyword) and node.arg == "allow_pickle":
                    assert ast.unparse(node.value) == "False", path
                elif isinstance(node, ast.Call):
                    assert ast.unparse(node.func) != "torch.load", path


def sources(*packages):
    for path in (path for package in packages for path in (ROOT / package).rglob("*.py")):
        yield path, ast.parse(path.read_text())


def test_all_that_is_imported_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = [project["optional-dependencies"][name] for name in ("torch", "demo")]

    def names(requirements):
        return {re.match(r"[\w.-]+", each)[0].lower().replace("_", "-") for each in requirements}

    # Those of the extras need not be installed, and are imported only inside functions.
    required, optional = names(project["dependencies"]), names(itertools.chain(*extras))
    providers = importlib.metadata.packages_distributions() | {"piper": ["piper-tts"]}
    for path, tree in sources(*FORBIDDEN, "launch"):
        imports = [node for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom)]
        at_once = set(imported_at_once(tree))
        for name in (name for node in imports for name in imported_at_once(node)):
            if (top := name.split(".")[0]) not in (*sys.stdlib_module_names, *FORBIDDEN, "launch"):
                allowed = required if name in at_once else required | optional
                assert names(providers.get(top, [top])) & allowed, (path, name)


def test_the_library_names_no_flags():
    for path, tree in sources(*FORBIDDEN):
        texts = [node.value for node in ast.walk(tree) if isinstance(node, ast.Constant)]
        assert not [text for text in texts if re.search(r"(^|[ `])--\w", str(text))], path


def test_no_two_classes_share_a_name():
    nodes = (node for _, tree in sources(*FORBIDDEN, "launch") for node in tree.body)
    names = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))
    assert not [name for name, count in names.items() if count > 1]


@pytest.mark.parametrize(
    "name",
    [
        "vqapc_jax.audio:read_audio",
        "vqapc_jax.log_mel:log_mel",
        "vqapc_jax.training:Trainer",
        "vqapc_jax.intervals:Interval",
        "vqapc_jax.torch_weights:from_state_dict",
        "launch.acquire:DEMO",
        "segmentation.metrics:score_words",
        "segmentation.timed_text:time_words",
        "rl.listeners:listen",
        "rl.sweep:sweep",
        "rl.sweep:Run",
        "rl.lanes:EpisodeConfig",
        "rl.lanes:Record",
        "rl.explorer:ExplorerConfig",
        "rl.dqn:DQNConfig",
        "rl.environment:make_environment",
        "rl.environment:Environment",
        "rl.task:Task",
        "rl.q_network:WideTrunk",
        "segmentation.multimodal.segments:even_steps",
    ],
)
def test_the_paths_of_earlier_manuals_still_import(name):
    assert pkgutil.resolve_name(name)
