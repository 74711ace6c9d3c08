"""`runs.jsonl`: each run's record, added as it finishes, so that a sweep can be resumed."""

import hashlib
import importlib.metadata
import json
from collections.abc import Sequence
from pathlib import Path

import jax
import numpy as np

from launch.progress import bar
from rl.lanes import EpisodeConfig, Job, Record
from rl.sweep import Run, sweep
from vqapc_jax import hosts
from vqapc_jax.errors import InputError

FORMAT_VERSION = 1

# Runs of two releases may follow different rules, and must not be averaged together.
_RELEASE = importlib.metadata.version("vqapc-jax")


def _key(job: Job, config: EpisodeConfig) -> str:
    """A hash of all that decides a run's result, so that no other run can be taken for it."""
    digest = hashlib.sha256(repr((_RELEASE, job.agent, config)).encode())
    for leaf in jax.tree.leaves(job):
        digest.update(repr(np.shape(leaf)).encode() + np.asarray(leaf).tobytes())
    return digest.hexdigest()


def _read(path: Path, lines: Sequence[bytes]) -> dict[str, Record]:
    records = {}
    for number, line in enumerate(lines, 1):
        try:
            row = json.loads(line)
            if (version := row["version"]) == FORMAT_VERSION:
                records[row["key"]] = Record(*(np.array(row[name]) for name in Record._fields))
                continue
        except (ValueError, KeyError, TypeError):
            continue  # Cut short by a crash. That run is made again.
        raise InputError(f"{path}:{number}: format version {version} is not one of this release")
    return records


def _add_line(path: Path, line: str) -> None:
    try:
        with path.open("a") as file:
            print(line, file=file)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def resumable_sweep(path: Path, runs: Sequence[Run], config: EpisodeConfig) -> Record:
    """`sweep`, with a progress bar, making only those runs that `path` does not hold."""
    jobs = [run.job() for run in runs]
    if not hosts.is_first():
        return sweep(jobs, config)
    keys = [_key(job, config) for job in jobs]
    lines = path.read_bytes().splitlines(keepends=True) if path.exists() else []
    kept = _read(path, lines)
    done = {index: kept[key] for index, key in enumerate(keys) if key in kept}
    if lines and not lines[-1].endswith(b"\n"):
        _add_line(path, "")
    with bar("Learning", len(runs), "run", initial=len(done)) as progress:

        def keep(index: int, record: Record) -> None:
            row = {name: part.tolist() for name, part in record._asdict().items()}
            _add_line(path, json.dumps({"version": FORMAT_VERSION, "key": keys[index]} | row))
            progress.update()

        return sweep(jobs, config, done=done, on_run=keep)
