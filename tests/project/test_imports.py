import ast
import importlib.util
import subprocess
import sys

import pytest

from tests.helpers.paths import ROOT

FORBIDDEN = {
    "vqapc_jax": {"segmentation", "rl", "launch"},
    "segmentation": {"rl", "launch"},
    "rl": {"segmentation", "launch"},
}
NEED_MORE_THAN_JAX = (
    "vqapc_jax.audio",
    "vqapc_jax.corpus",
    "vqapc_jax.feature_cache",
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
    for path in [*(ROOT / package).rglob("*.py"), ROOT / package / "__init__.pyi"]:
        nodes = list(ast.walk(ast.parse(path.read_text())))
        names = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
        names += [a.name for node in nodes if isinstance(node, ast.Import) for a in node.names]
        assert not {name.split(".")[0] for name in names} & FORBIDDEN[package], path


@pytest.mark.parametrize("package", FORBIDDEN)
def test_every_exported_name_is_documented_and_hides_no_module(package):
    module, page = importlib.import_module(package), (ROOT / "docs/api.md").read_text()
    stub = ast.parse((ROOT / package / "__init__.pyi").read_text())
    assert sorted(ast.literal_eval(stub.body[-1].value)) == module.__all__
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
absent = "soundfile soxr librosa matplotlib pocketsphinx speech_recognition torch".split()
assert not set(absent) & set(sys.modules)
assert not xla_bridge.backends_are_initialized()
assert before.items() <= jax.config.values.items()
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_nothing_is_unpickled():
    for package in ("vqapc_jax", "segmentation", "rl", "launch"):
        for path in (ROOT / package).rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_text())):
                if isinstance(node, ast.Import | ast.ImportFrom):
                    unsafe = ("pickle", "dill", "joblib", "shelve", "marshal")
                    assert not any(name in ast.unparse(node) for name in unsafe), path
                elif isinstance(node, ast.keyword) and node.arg == "allow_pickle":
                    assert ast.unparse(node.value) == "False", path
                elif isinstance(node, ast.Call) and ast.unparse(node.func) == "torch.load":
                    assert "weights_only=True" in ast.unparse(node), path
