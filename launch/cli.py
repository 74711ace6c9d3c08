"""The `vqapc` program. It imports a command only to run it, so that help is quick."""

import importlib
import sys
from collections.abc import Sequence

from launch.harness.interrupts import guard_start


def before_importing(command: str, arguments: Sequence[str]) -> None:
    """Prepare for a command's slow imports, or answer `--help` and exit."""
    guard_start()
    from launch.harness import usage

    if command in usage.COMMANDS and {"-h", "--help"}.intersection(arguments):
        print(usage.short_help(command))
        sys.exit()


def main() -> None:
    name, *arguments = sys.argv[1:] or ["--help"]
    before_importing(name, arguments)
    from launch.harness.usage import COMMANDS, description

    if name in ("-h", "--help", "help"):
        print("usage: vqapc COMMAND [--help] [FLAGS]\n")
        print("\n".join(f"  {each:16}{description(each).splitlines()[0]}" for each in COMMANDS))
    elif name in COMMANDS:
        importlib.import_module(f"launch.{name}").COMMAND.launch(arguments)
    else:
        sys.exit(f"vqapc: {name!r} is not a command; choose from {', '.join(COMMANDS)}")
