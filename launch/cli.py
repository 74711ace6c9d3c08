"""The `vqapc` program. It imports a command only to run it, so that help is quick."""

import importlib
import sys
from collections.abc import Sequence

from launch.harness.interrupts import guard_start
from launch.harness.usage import COMMANDS, description, short_help


def before_importing(command: str, arguments: Sequence[str]) -> None:
    """Prepare for a command's slow imports, or answer `--help` and exit."""
    guard_start()
    if command in COMMANDS and {"-h", "--help"}.intersection(arguments):
        print(short_help(command))
        sys.exit()


def main() -> None:
    name = sys.argv[1] if len(sys.argv) > 1 else "--help"
    if name in ("-h", "--help", "help"):
        print("usage: vqapc COMMAND [--help] [FLAGS]\n")
        print("\n".join(f"  {each:16}{description(each).splitlines()[0]}" for each in COMMANDS))
    elif name in COMMANDS:
        before_importing(name, sys.argv[2:])
        importlib.import_module(f"launch.{name}").COMMAND.launch(sys.argv[2:])
    else:
        sys.exit(f"vqapc: {name!r} is not a command; choose from {', '.join(COMMANDS)}")
