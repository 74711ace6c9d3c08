"""The hash of each result, recorded before the file is put in place.

So however a run ends, a later one knows which files are its own and unedited.
"""

import contextlib
import json
import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path

from vqapc_jax.errors import InputError
from vqapc_jax.files import before_replacing, digest, write_text

FORMAT_VERSION = 2

_NAME = ".ledger.json"
# What a repeated run goes on from. It is continued and never made anew, so it needs no hash.
_PROGRESS = re.compile(
    r"(^|/)(checkpoints/\d+(\.orbax[^/]*)?/.+|tensorboard/.+\.vqapc|(runs|training)\.jsonl"
    r"|trials/.+/metrics\.json)$"
)


def is_progress(name: str) -> bool:
    return bool(_PROGRESS.search(name))


def files_under(folder: Path, outputs: Iterable[Path]) -> dict[str, Path]:
    """By name within `folder`. A link counts as a file."""
    found = (
        path
        for top in outputs
        for path in (top.rglob("*") if top.is_dir() and not top.is_symlink() else [top])
        if path.is_file() or path.is_symlink()
    )
    return {path.relative_to(folder).as_posix(): path for path in sorted(found)}


def read_ledger(folder: Path) -> dict[str, list[str]] | None:
    """The hashes that each file may have, or None without a ledger. A killed run leaves several."""
    path, rows = folder / _NAME, []
    for line in path.read_bytes().splitlines() if path.exists() else []:
        # What a damaged line recorded is not known, and so is not replaced.
        with contextlib.suppress(json.JSONDecodeError, UnicodeError, LookupError, TypeError):
            row = json.loads(line)
            if row["version"] > FORMAT_VERSION:
                raise InputError(f"{path}: format version {row['version']} needs a newer release")
            rows.append({**row["ours"]})
    hashes = defaultdict(list)
    for name, content in (entry for row in rows for entry in row.items()):
        hashes[name].append(content)
    return dict(hashes) if rows else None


def check_unedited(path: Path, hashes: Collection[str]) -> str:
    """The hash of a file that may be replaced, because it is one of `hashes`."""
    if hashes and not path.is_symlink() and (found := digest(path)) in hashes:
        return found
    cause = "has been changed since the last run" if hashes else f"is not in the run's {_NAME}"
    raise InputError(f"{path}: {cause}; move it away, choose another --out, or give --overwrite")


def _line(hashes: Mapping[str, str]) -> str:
    return json.dumps({"version": FORMAT_VERSION, "ours": hashes}) + "\n"


@contextlib.contextmanager
def keep_ledger(
    folder: Path, outputs: Collection[str], ours: Mapping[str, str], *, overwrite: bool
) -> Iterator[None]:
    """Record every result that the block writes under the `outputs` of `folder`.

    Unless `overwrite` is set, it may replace only files that have the hash in `ours`.
    """
    ours, tops = dict(ours), set(map(Path, outputs))

    def record(path: Path, scratch: Path) -> None:
        within = Path(os.path.relpath(path, folder))
        if is_progress(name := within.as_posix()) or tops.isdisjoint([within, *within.parents]):
            return
        if not overwrite and os.path.lexists(path):
            check_unedited(path, [ours[name]] if name in ours else [])
        ours[name] = digest(scratch)
        with (folder / _NAME).open("a") as file:
            file.write(_line({name: ours[name]}))

    write_text(folder / _NAME, _line(ours))
    with before_replacing(record):
        yield
    write_text(folder / _NAME, _line(ours))
