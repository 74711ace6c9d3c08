"""The names that recordings take from files, and give to them."""

import os
from collections import Counter
from collections.abc import Container
from pathlib import Path

from vqapc_jax.errors import InputError


def can_name_file(name: str) -> bool:
    """Whether a recording's name is a path that stays inside the output folder."""
    return not {"", ".", ".."} & set(name.split("/")) and "\0" not in name


def name_files(folder: Path, suffixes: Container[str]) -> dict[str, Path]:
    """The files under `folder` by stem, or by their paths within it where they share one."""

    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename}: {error.strerror}")

    files = []
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        # A link to a folder above itself would be walked without end.
        above = {path.resolve() for path in (Path(parent), *Path(parent).parents)}
        folders[:] = [
            name for name in folders if name[0] != "." and Path(parent, name).resolve() not in above
        ]
        files += [Path(parent, name) for name in names if name[0] != "."]
    files = sorted(path for path in files if path.suffix.lower() in suffixes)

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
