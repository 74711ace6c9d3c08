"""A package's public names, each imported when it is first used."""

import ast
import importlib
from collections.abc import Callable
from pathlib import Path
from typing import Any


def from_stub(init_file: str) -> tuple[Callable[[str], Any], list[str]]:
    """`__getattr__` and `__all__` for the imports in the `__init__.pyi` beside `init_file`.

    Eager imports would make every command wait for Orbax, SciPy and Numba.
    """
    stub = Path(init_file).with_suffix(".pyi")
    sources = {
        alias.asname or alias.name: (str(node.module), alias.name)
        for node in ast.parse(stub.read_bytes()).body
        if isinstance(node, ast.ImportFrom)
        for alias in node.names
    }

    def get(name: str) -> Any:
        if name not in sources:
            raise AttributeError(f"module {stub.parent.name!r} has no attribute {name!r}")
        module, attribute = sources[name]
        return getattr(importlib.import_module(module), attribute)

    return get, sorted(sources)
