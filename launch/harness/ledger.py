"""The hash of each result, recorded before the file is put in place.

So however a run ends, a later one knows which files are its own and unedited.
"""

import contextlib
import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path

from vqapc_jax.core import InputError
from vqapc_jax.core.files import before_replacing, digest
from vqapc_jax.core.json_lines import append_row, read_rows, write_json_lines

FORMAT_VERSION = 2

_NAME = ".ledger.json"


def is_progress(name: str, patterns: Iterable[str]) -> bool:
    """Such a file is continued and never made anew, so it needs no hash."""
    return any(re.search(f"(^|/){pattern}$", name) for pattern in patterns)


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
    # What a damaged line recorded is not known, and so is not replaced.
    rows = [r for r in read_rows(folder / _NAME, FORMAT_VERSION) if isinstance(r.get("ours"), dict)]
    hashes = defaultdict(list)
    for name, content in (entry for row in rows for entry in row["ours"].items()):
        hashes[name].append(content)
    return dict(hashes) if rows else None


def check_unedited(path: Path, hashes: Collection[str]) -> str:
    """The hash of a file that may be replaced, because it is one of `hashes`."""
    if hashes and not path.is_symlink() and (found := digest(path)) in hashes:
        return found
    cause = "has been changed since the last run" if hashes else f"is not in the run's {_NAME}"
    raise InputError(f"{path}: {cause}; move it away, choose another --out, or give --overwrite")


@contextlib.contextmanager
def keep_ledger(
    folder: Path,
    outputs: Collection[str],
    progress: Collection[str],
    ours: Mapping[str, str],
    *,
    overwrite: bool,
) -> Iterator[None]:
    """Record every result that the block writes under the `outputs` of `folder`.

    Unless `overwrite` is set, it may replace only files that have the hash in `ours`.
    """
    ours, tops = dict(ours), set(map(Path, outputs))

    def record(path: Path, scratch: Path) -> None:
        within = Path(os.path.relpath(path, folder))
        name = within.as_posix()
        if is_progress(name, progress) or tops.isdisjoint([within, *within.parents]):
            return
        if not overwrite and os.path.lexists(path):
            check_unedited(path, [ours[name]] if name in ours else [])
        ours[name] = digest(scratch)
        append_row(folder / _NAME, FORMAT_VERSION, {"ours": {name: ours[name]}})

    write_json_lines(folder / _NAME, [{"version": FORMAT_VERSION, "ours": ours}])
    with before_replacing(record):
        yield
    write_json_lines(folder / _NAME, [{"version": FORMAT_VERSION, "ours": ours}])
