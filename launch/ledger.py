"""Which files among a folder's outputs were written by a run, and with what content."""

import contextlib
import json
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from vqapc_jax.errors import InputError
from vqapc_jax.files import digest, write_text

FORMAT_VERSION = 1

_NAME = ".ledger.json"


def files_under(folder: Path, outputs: Iterable[Path]) -> dict[str, Path]:
    """By name within `folder`. A link counts as a file."""
    found = (
        path
        for top in outputs
        for path in (top.rglob("*") if top.is_dir() and not top.is_symlink() else [top])
        if path.is_file() or path.is_symlink()
    )
    return {path.relative_to(folder).as_posix(): path for path in sorted(found)}


def fingerprint(path: Path) -> str:
    return "link" if path.is_symlink() else digest(path)


def read_ledger(folder: Path, present: Iterable[str]) -> dict[str, str | None]:
    """The fingerprints of our files among `present`. A run that was killed recorded none."""
    try:
        ledger = json.loads((folder / _NAME).read_bytes())
        if "ours" in ledger:
            return {name: ledger["ours"][name] for name in present if name in ledger["ours"]}
        return dict.fromkeys(set(present) - set(ledger["theirs"]))
    except FileNotFoundError:
        return dict.fromkeys(present)
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{folder / _NAME}: is damaged; delete it") from error


def _write(folder: Path, **content: object) -> None:
    write_text(folder / _NAME, json.dumps({"version": FORMAT_VERSION} | content))


@contextlib.contextmanager
def keep_ledger(folder: Path, outputs: Collection[Path], ours: Iterable[str]) -> Iterator[None]:
    """Record as ours whatever the block adds to `outputs` or replaces there, however it ends."""
    before = files_under(folder, outputs)
    theirs = {name: before[name].lstat().st_ino for name in before.keys() - set(ours)}
    _write(folder, theirs=sorted(theirs))
    try:
        yield
    finally:
        # On a full disk the run counts as killed, and its own error is the one to show.
        with contextlib.suppress(InputError):
            after = files_under(folder, outputs).items()
            written = {n: fingerprint(p) for n, p in after if theirs.get(n) != p.lstat().st_ino}
            _write(folder, ours=written)
