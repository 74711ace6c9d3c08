"""`runs.jsonl`: each run's record, added as it finishes, so that a sweep can be resumed."""

import hashlib
import importlib.metadata
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np

from rl.config import EpisodeConfig
from rl.environment.interface import first_step
from rl.environment.speaking import SpeakingEnvironment
from rl.lanes import Job, Record
from rl.sweep import Run
from rl.sweep.scheduler import run_sweep
from vqapc_jax.core import InputError, hosts
from vqapc_jax.core.errors import reading_file
from vqapc_jax.core.files import local_path
from vqapc_jax.core.json_lines import append_row, read_rows
from vqapc_jax.core.progress import OnProgress, no_progress

FORMAT_VERSION = 1

# Runs of two releases may follow different rules, and must not be averaged together.
_RELEASE = importlib.metadata.version("vqapc-jax")


def _constants(program: Any) -> Iterator[Any]:
    """The arrays that a jaxpr and those within it close over. Its text leaves them out."""
    yield from getattr(program, "consts", ())
    for equation in program.eqns:
        yield from (each.val for each in equation.invars if hasattr(each, "val"))
        for inner in jax.tree.leaves(equation.params):
            if hasattr(inner, "eqns"):
                yield from _constants(inner)


def _rules(job: Job) -> tuple[str, ...]:
    """What a user's environment does, which its fields do not show."""
    if isinstance(job.environment, SpeakingEnvironment):
        return ()
    program = jax.make_jaxpr(first_step)(job.environment)
    constants = job.environment.observations, *_constants(program)
    text = re.sub("0x[0-9a-f]+", "", str(program))  # without the addresses of functions
    return text, *(hashlib.sha256(np.asarray(each).tobytes()).hexdigest() for each in constants)


def _key(job: Job, config: EpisodeConfig) -> str:
    """A hash of all that decides a run's result, so that no other run can be taken for it."""
    digest = hashlib.sha256(repr((_RELEASE, job.agent, config, *_rules(job))).encode())
    for leaf in jax.tree.leaves(job):
        digest.update(repr(np.shape(leaf)).encode() + np.asarray(leaf).tobytes())
    return digest.hexdigest()


def resumable_sweep(
    path: str | Path,
    runs: Sequence[Run],
    config: EpisodeConfig = EpisodeConfig(),
    on_progress: OnProgress = no_progress,
) -> Record:
    """`run_sweep`, making only those runs that a file does not hold yet.

    Args:
        path: Gets a line as each run ends. Only the first host uses it.
        runs: They are known by their content, so they may be added to or reordered.
        config: The length of each run.
        on_progress: Told each further share of the runs, out of 1, that is done.
    """
    jobs = [run.job() for run in runs]
    if not hosts.is_first():
        return run_sweep(jobs, config)
    (path := local_path(path)).parent.mkdir(parents=True, exist_ok=True)
    keys = [_key(job, config) for job in jobs]
    with reading_file(path):
        if path.exists() and path.read_bytes().lstrip()[:1] not in b"{":
            raise InputError("is not a file of finished runs")
    rows = read_rows(path, FORMAT_VERSION)
    kept = {row["key"]: row for row in rows if {"key", *Record._fields} <= row.keys()}
    done = {
        index: Record(*(np.array(kept[key][name]) for name in Record._fields))
        for index, key in enumerate(keys)
        if key in kept
    }
    on_progress(len(done) / max(len(runs), 1))

    def keep(index: int, record: Record) -> None:
        row = {name: part.tolist() for name, part in record._asdict().items()}
        append_row(path, FORMAT_VERSION, {"key": keys[index]} | row)
        on_progress(1 / len(runs))

    return run_sweep(jobs, config, done=done, on_run=keep)
