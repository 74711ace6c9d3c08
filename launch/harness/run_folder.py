"""The `--out` folder: whose run it holds, and its `config.json` and `metrics.json`."""

import contextlib
import dataclasses
import functools
import hashlib
import importlib.metadata
import json
import os
import platform
import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import field
from pathlib import Path
from typing import Any

import filelock
import jax

from launch.harness.ledger import check_unedited, files_under, is_progress, keep_ledger, read_ledger
from launch.options import CommonFlags
from vqapc_jax.core import Config, InputError, hosts
from vqapc_jax.core.files import digest, map_files, write_text

FORMAT_VERSION = 1

_PACKAGES = ("vqapc-jax", "jax", "jaxlib", "flax", "optax", "orbax-checkpoint", "numpy", "numba")
_IDENTITY = ("command", "settings", "inputs")
# These say where things are stored, and cannot change a result.
_NOT_IDENTITY = ("out", "overwrite", "cache_dir")
# A `config.json` from before 0.3.0 lists no `progress`.
_FORMER_PROGRESS = (
    r"checkpoints/\d+(\.orbax[^/]*)?/.+",
    r"(tensorboard/.+\.vqapc|(runs|training)\.jsonl|trials/.+/metrics\.json)",
)


@dataclasses.dataclass
class Plan:
    """What a run is. Two runs are the same when their settings and their inputs' contents are."""

    command: str
    common: CommonFlags
    settings: dict[str, Config] = field(default_factory=dict)
    # For each flag that names files, those files by name.
    inputs: dict[str, Mapping[str, Path]] = field(default_factory=dict)
    outputs: list[str] = field(default_factory=list)
    # Slow ones, made before --overwrite deletes.
    checks: list[Callable[[], object]] = field(default_factory=list)
    # Regular expressions for the files among the outputs that a repeated run goes on from.
    progress: list[str] = field(default_factory=list)
    # Settings that a repeated run may raise, and what runs did before a setting existed.
    may_grow: Sequence[str] = ()
    former: Mapping[str, Any] = field(default_factory=dict)
    # Each input is hashed once, for the run's identity and for any cache.
    digest: Callable[[Path], str] = field(default_factory=lambda: functools.cache(digest))


class RunFolder:
    def __init__(self, path: Path, seed: int = 0) -> None:
        self.path, self.seed = path, seed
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
def open_run(plan: Plan) -> Iterator[RunFolder]:
    """Claim the folder, unless that would silently replace another run or someone's files.

    Of several hosts only the first touches the folder.
    """
    common, folder, record = plan.common, plan.common.out, _record(plan)
    identities = hosts.gather((jax.process_index(), {key: record[key] for key in _IDENTITY}))
    for index, other in identities:
        if difference := _difference(other, record, Plan(plan.command, common)):
            raise InputError(f"host {index} was given a different run ({difference})")
    if not hosts.is_first():
        yield RunFolder(folder, common.seed)
        return
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: is a file, and --out needs a folder")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(folder / ".lock").acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(f"{folder}: another run is writing here; choose another --out") from None
    with lock:
        ours = _make_room(plan, record)
        with keep_ledger(
            folder, record["outputs"], plan.progress, ours, overwrite=common.overwrite
        ):
            _write_json(folder / "config.json", record)
            run = RunFolder(folder, common.seed)
            yield run
            run.write_metrics()


def _write_json(path: Path, content: dict[str, Any]) -> None:
    write_text(path, json.dumps({"version": FORMAT_VERSION} | content, indent=2) + "\n")


def _digest(files: Mapping[str, Path], digest: Callable[[Path], str] = digest) -> str:
    paths = list(dict.fromkeys(files.values()))
    digests = dict(zip(paths, map_files(digest, paths), strict=True))
    contents = [(name, digests[path]) for name, path in files.items()]
    return hashlib.sha256(json.dumps(contents).encode()).hexdigest()


def _record(plan: Plan) -> dict[str, Any]:
    configs = {"run": plan.common, **plan.settings}
    settings = {name: dataclasses.asdict(config) for name, config in configs.items()}
    return {
        "command": plan.command,
        "settings": json.loads(json.dumps(settings, default=str)),
        "inputs": {flag: _digest(files, plan.digest) for flag, files in plan.inputs.items()},
        "outputs": [*plan.outputs, "metrics.json"],
        "progress": plan.progress,
        "versions": {"python": platform.python_version()}
        | {package: importlib.metadata.version(package) for package in _PACKAGES},
        "devices": [f"{device.platform}: {device.device_kind}" for device in jax.devices()],
    }


def _difference(old: dict[str, Any], new: dict[str, Any], plan: Plan) -> str | None:
    """How two runs differ. A setting that `old` lacks makes no difference, but for `former`."""
    if old["command"] != new["command"]:
        return f"made by {old['command']}"
    # A flag that one run does not list named no files there.
    for flag in (inputs := {**old["inputs"], **new["inputs"]}):
        if len({run["inputs"].get(flag, _digest({})) for run in (old, new)}) > 1:
            return f"another --{flag}"
    for group, values in new["settings"].items():
        for name, value in values.items():
            before = old["settings"].get(group, {}).get(name, plan.former.get(name, value))
            if name in plan.may_grow and before and value and value > before:
                continue
            if before != value and name not in (*_NOT_IDENTITY, *inputs):
                return f"{name} was {before}"
    return None


def _merged(old: Any, new: Any) -> Any:
    """`new`, with any keys that a user has added to `old`."""
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    return old | {key: _merged(old.get(key), value) for key, value in new.items()}


def _places(folder: Path, names: Sequence[str]) -> set[Path]:
    """Where these outputs lie, leaving out any that are outside the folder."""
    # A link is removed itself, so only the folders above a name are resolved.
    paths = {(folder / name).parent.resolve() / Path(name).name for name in names}
    return {path for path in paths if folder.resolve() in path.parents and path.name != ".."}


def _make_room(plan: Plan, record: dict[str, Any]) -> dict[str, str]:
    """Refuse the folder or clear it. Returns the hashes of the earlier results that stay."""
    common, folder, inside = plan.common, plan.common.out, plan.common.out.resolve()
    wanted, listed, patterns = _places(folder, record["outputs"]), set(), [*plan.progress]
    difference: str | None = "files that no run here lists"
    try:
        old = json.loads((folder / "config.json").read_bytes())
        changed = _difference(old, record, plan)
        listed = _places(folder, old["outputs"])
        patterns += [re.compile(each).pattern for each in old.get("progress", _FORMER_PROGRESS)]
        difference = changed and f"a different run ({changed})"
        if not (changed or common.overwrite):
            record.update(_merged(old, record))
    except FileNotFoundError:
        pass
    except (ValueError, KeyError, TypeError, AttributeError, re.error):
        wanted.add(inside / "config.json")

    earlier = {path for path in wanted | listed if path.exists()}
    for source in (path for files in plan.inputs.values() for path in files.values()):
        if earlier.intersection([source.resolve(), *source.resolve().parents]):
            raise InputError(
                f"{source}: is an input among the results in {folder}; choose another --out"
            )
    present, ledger = files_under(inside, earlier), read_ledger(folder)
    progress = {name for name in present if is_progress(name, patterns)}
    ours = set(files_under(inside, listed))
    # Without a ledger, the earlier run's files cannot be told from others in its output folders.
    ours = ours if ledger is None else ours & progress | ledger.keys()
    in_the_way = {name: path for name, path in present.items() if name in ours or path in wanted}
    if common.overwrite:
        # Left where it is, it would be taken for the new run's.
        if foreign := sorted(progress - in_the_way.keys()):
            raise InputError(f"{folder / foreign[0]}: was not written by a run here; move it away")
        for check in plan.checks if in_the_way else ():
            check()
        _delete(inside, in_the_way.values(), earlier)
        return {}
    if present and difference:
        raise InputError(f"{folder}: holds {difference}; choose another --out, or give --overwrite")
    results = (name for name in in_the_way if name not in progress)
    return {name: check_unedited(folder / name, (ledger or {}).get(name, [])) for name in results}


def _delete(folder: Path, paths: Iterable[Path], outputs: Iterable[Path]) -> None:
    """Delete files, and the folders below `folder` that this empties."""
    # An empty step, which a kill can leave, would be taken for the latest checkpoint.
    for top in outputs:
        for below, _, _ in os.walk(top, topdown=False) if not top.is_symlink() else ():
            with contextlib.suppress(OSError):
                Path(below).rmdir()
    for path in paths:
        path.unlink()
        with contextlib.suppress(OSError):
            for parent in path.relative_to(folder).parents[:-1]:
                (folder / parent).rmdir()


def check_outside(out: Path, corpus: Path, flag: str) -> None:
    """For commands that write files which a later search of `corpus` would find."""
    if out.resolve().is_relative_to(corpus.resolve()):
        raise InputError(
            f"{out}: is inside --{flag}, where new files would be read as part of the corpus; "
            "choose another --out"
        )


def local_models(flag: str, *models: str) -> dict[str, dict[str, Path]]:
    """`Plan.inputs` for a flag that names models, where those are the user's files or folders."""
    paths = [Path(model) for model in models]
    weights = [path / "model.safetensors" if path.is_dir() else path for path in paths]
    files = {str(index): path for index, path in enumerate(weights) if path.is_file()}
    return {f"{flag} file": files}


def one_file(path: Path | None) -> dict[str, Path]:
    """An entry of `Plan.inputs` for a flag that names one file, or is unset."""
    return {"": path} if path else {}
