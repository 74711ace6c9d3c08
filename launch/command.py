"""What every command shares: common flags, and failing in one line."""

import dataclasses
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax
from absl import app, logging

from launch import interrupts
from launch.flags import Flags, Group
from vqapc_jax.errors import InputError
from vqapc_jax.settings import Config, setting


@dataclasses.dataclass(frozen=True)
class CommonFlags(Config):
    out: Path = setting(Path("run"), "Folder for the results.")
    seed: int = setting(0, "Seed of everything random.", at_least=0, below=2**31)
    overwrite: bool = setting(False, "Delete the results of an earlier run in the folder first.")


def _unless_loop_closed(unraisable: Any) -> None:
    """After a failed or interrupted save, TensorStore reports this for every write in flight."""
    if str(unraisable.exc_value) != "Event loop is closed":
        sys.__unraisablehook__(unraisable)


class Command(NamedTuple):
    name: str
    description: str
    groups: Sequence[Group]
    main: Callable[[Flags], None]

    def execute(self, arguments: Sequence[str]) -> int:
        """Run with these flags, and return the exit status."""
        flags = Flags([Group(CommonFlags), *self.groups])
        try:
            flags.parse(arguments)
            if flags.wants_help:
                print(f"usage: vqapc {self.name} [FLAGS]\n\n{self.description}\n\n{flags.help()}")
            else:
                self.main(flags)
        except InputError as error:
            return self._fail(str(error))
        except OSError as error:
            return self._fail(
                f"{error.filename}: {error.strerror}" if error.filename else str(error)
            )
        except (MemoryError, jax.errors.JaxRuntimeError) as error:
            if not isinstance(error, MemoryError) and "RESOURCE_EXHAUSTED" not in str(error):
                raise
            return self._fail("out of memory; try smaller sizes, or less input")
        except KeyboardInterrupt:
            but = " without --overwrite" * flags.given(CommonFlags).get("overwrite", False)
            message = f"interrupted; the same command{but} goes on from what was saved"
            return self._fail(message, interrupts.STATUS)
        return 0

    def _fail(self, message: str, status: int = 1) -> int:
        print(f"vqapc {self.name}: {' '.join(message.splitlines())}", file=sys.stderr)
        return status

    def launch(self, arguments: Sequence[str]) -> None:
        """Run as an absl program, and exit."""

        def main(_: list[str]) -> int:
            # Orbax narrates every save, and logs a failed one from each of its threads.
            logging.set_verbosity(logging.FATAL)
            sys.unraisablehook = _unless_loop_closed
            interrupts.guard_run()
            return self.execute(arguments)

        app.run(main, [self.name])
