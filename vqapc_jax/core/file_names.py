"""The names that recordings take from files, and give to them."""

import os
import unicodedata
from collections import Counter
from collections.abc import Container, Sequence
from pathlib import Path

from vqapc_jax.core.errors import InputError


def can_name_file(name: str) -> bool:
    """Whether a recording's name is a path that stays inside the output folder."""
    return not {"", ".", ".."} & set(name.split("/")) and "\0" not in name


def composed(text: str) -> str:
    """One form for accented letters, which macOS often writes as a letter and a separate mark."""
    return unicodedata.normalize("NFC", text)


def fold(text: str) -> str:
    """One spelling for all that differ in letter case, or in how their accents are encoded."""
    return composed(text.casefold())


def list_files(folder: str | Path, suffixes: Container[str]) -> list[Path]:
    """The files under `folder` that are not hidden, in order. `suffixes` are in lower case."""

    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename}: {error.strerror}")

    files = []
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        # A link to a folder above itself would be walked without end.
        here = Path(parent)
        above = {path.resolve() for path in (here, *here.parents)} if folders else set()
        folders[:] = [
            name for name in folders if name[0] != "." and (here / name).resolve() not in above
        ]
        files += [here / name for name in names if name[0] != "."]
    return sorted((p for p in files if p.suffix.lower() in suffixes), key=lambda path: path.parts)


def name_files(folder: str | Path, files: Sequence[Path]) -> dict[str, Path]:
    """Files under `folder` by stem, or by their paths within it where they share one."""
    named = {path: path.stem for path in files}
    for keep_suffix in (False, True):
        uses = Counter(named.values())
        for path in [path for path in files if uses[named[path]] > 1]:
            relative = path.relative_to(folder)
            named[path] = (relative if keep_suffix else relative.with_suffix("")).as_posix()
    paths = {name: path for path, name in named.items()}
    if len(paths) < len(files):
        clash = next(path for path in files if paths[named[path]] != path)
        raise InputError(f"{clash}: has the same name as {paths[named[clash]]}; rename one")
    return paths
