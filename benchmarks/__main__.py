"""Time every feature through the API and the command line. Writes results.md and results.json."""

import argparse
import importlib.metadata
import json
import os
import platform
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks import commands, tables
from benchmarks.features import FEATURES
from vqapc_jax.core.devices import usable_cores

FORMAT_VERSION = 1


def _python(*arguments: str) -> list[str]:
    """JAX takes hold of an accelerator, so only one process at a time may start it."""
    done = subprocess.run(
        [sys.executable, *arguments], stdout=subprocess.PIPE, text=True, check=True
    )
    return done.stdout.splitlines()


def _feature(name: str) -> Iterator[dict[str, Any]]:
    for baseline, case in {"": None, **FEATURES[name].baselines}.items():
        rows = [{"size": FEATURES[name].sizes[1], "rate": case}]
        if not isinstance(case, float):
            rows = [*map(json.loads, _python("-m", "benchmarks.case", name, baseline))]
        yield from ({"feature": name, "baseline": baseline or None} | row for row in rows)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("words", nargs="*", help="run only the cases whose names hold one of these")
    parser.add_argument("--interface", choices=("both", "api", "commands"), default="both")
    parser.add_argument("--out", type=Path, default=Path("runs/benchmark"))
    options = parser.parse_args()

    def chosen(interface: str, names: Any) -> Iterator[str]:
        for name in names if options.interface in ("both", interface) else ():
            named = any(word.lower() in name.lower() for word in options.words)
            if named or not (options.words or getattr(names[name], "only_by_name", False)):
                print(f"{interface}: {name}", file=sys.stderr)
                yield name

    # PyTorch shares the accelerator.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    results: dict[str, Any] = {
        "version": FORMAT_VERSION,
        "device": _python("-c", "import jax; print(jax.devices()[0].device_kind)")[0],
        "cores": usable_cores(),
        "python": platform.python_version(),
        "jax": importlib.metadata.version("jax"),
        "api": [row for name in chosen("api", FEATURES) for row in _feature(name)],
    }
    with tempfile.TemporaryDirectory() as folder:
        results["commands"] = [
            {"command": name} | row
            for name in chosen("commands", commands.COMMANDS)
            for row in commands.measure(name, Path(folder))
        ]
    options.out.mkdir(parents=True, exist_ok=True)
    (options.out / "results.json").write_text(json.dumps(results, indent=1) + "\n")
    (options.out / "results.md").write_text(markdown := tables.markdown(results))
    print(markdown)


if __name__ == "__main__":
    main()
