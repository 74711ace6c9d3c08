"""The `--out` folder: whose run it holds, and its `config.json` and `metrics.json`."""

import contextlib
import dataclasses
import hashlib
import importlib.metadata
import json
import platform
import shutil
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import filelock
import jax

from launch.command import CommonFlags
from vqapc_jax.errors import InputError
from vqapc_jax.files import digest, write_text
from vqapc_jax.settings import Config

FORMAT_VERSION = 1

_PACKAGES = ("vqapc-jax", "jax", "jaxlib", "flax", "optax", "orbax-checkpoint", "numpy", "numba")
# These say where or how often things are stored, and cannot change a result.
_NOT_IDENTITY = ("out", "overwrite", "cache_dir", "checkpoint_every")


class Plan(NamedTuple):
    """What a run is. Two runs are the same when their settings and their inputs' contents are."""

    command: str
    settings: Mapping[str, Config]
    inputs: Mapping[str, Mapping[str, Path]]  # for each flag that names files, those files by name
    outputs: Sequence[str]


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.metrics: dict[str, Any] = {}
        self._seconds: dict[str, float] = {}

    @contextlib.contextmanager
    def timed(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self._seconds[stage] = round(time.perf_counter() - start, 2)

    def write_metrics(self) -> None:
        _write_json(self.path / "metrics.json", self.metrics | {"seconds": self._seconds})


@contextlib.contextmanager
def open_run(common: CommonFlags, plan: Plan) -> Iterator[RunFolder]:
    """Claim the folder, unless that would silently replace another run or someone's files."""
    folder, record = common.out, _record(common, plan)
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: is a file, and --out needs a folder")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(folder / ".lock").acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(f"{folder}: another run is writing here; choose another --out") from None
    with lock:
        _make_room(common, plan, record)
        _write_json(folder / "config.json", record)
        run = RunFolder(folder)
        yield run
        run.write_metrics()


def _write_json(path: Path, content: dict[str, Any]) -> None:
    write_text(path, json.dumps({"version": FORMAT_VERSION} | content, indent=2) + "\n")


def _record(common: CommonFlags, plan: Plan) -> dict[str, Any]:
    def fingerprint(files: Mapping[str, Path]) -> str:
        contents = [(name, digest(path)) for name, path in files.items()]
        return hashlib.sha256(json.dumps(contents).encode()).hexdigest()

    settings = {name: dataclasses.asdict(c) for name, c in {"run": common, **plan.settings}.items()}
    return {
        "command": plan.command,
        "settings": json.loads(json.dumps(settings, default=str)),
        "inputs": {flag: fingerprint(files) for flag, files in plan.inputs.items()},
        "outputs": [*plan.outputs, "metrics.json"],
        "versions": {"python": platform.python_version()}
        | {package: importlib.metadata.version(package) for package in _PACKAGES},
        "devices": [f"{device.platform}: {device.device_kind}" for device in jax.devices()],
    }


def _difference(old: dict[str, Any], new: dict[str, Any]) -> str | None:
    """How two runs differ. A setting that only one release has makes no difference."""
    if old["command"] != new["command"]:
        return f"made by {old['command']}"
    for flag, fingerprint in new["inputs"].items():
        if old["inputs"].get(flag, fingerprint) != fingerprint:
            return f"another --{flag}"
    for group, values in new["settings"].items():
        for name, value in values.items():
            before = old["settings"].get(group, {}).get(name, value)
            if before != value and name not in (*_NOT_IDENTITY, *new["inputs"]):
                return f"{name} was {before}"
    return None


def _make_room(common: CommonFlags, plan: Plan, record: dict[str, Any]) -> None:
    folder = common.out
    names = record["outputs"]
    difference: str | None = "files that no run here lists"
    try:
        old = json.loads((folder / "config.json").read_bytes())
        changed = _difference(old, record)
        names, difference = [*names, *old["outputs"]], changed and f"a different run ({changed})"
    except FileNotFoundError:
        pass
    except (ValueError, KeyError, TypeError, AttributeError):
        names = [*names, "config.json"]

    inside = folder.resolve()
    # A link is removed itself, so only the folders above a name are resolved.
    paths = {(folder / name).parent.resolve() / Path(name).name for name in names}
    earlier = {p for p in paths if p.exists() and inside in p.parents and p.name != ".."}
    for source in (path for files in plan.inputs.values() for path in files.values()):
        if earlier.intersection([source.resolve(), *source.resolve().parents]):
            raise InputError(
                f"{source}: is an input among the results in {folder}; choose another --out"
            )
    if common.overwrite:
        for path in earlier:
            shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
    elif earlier and difference:
        raise InputError(f"{folder}: holds {difference}; choose another --out, or give --overwrite")


def one_file(path: Path | None) -> dict[str, Path]:
    """An entry of `Plan.inputs` for a flag that names one file, or is unset."""
    return {"": path} if path else {}
