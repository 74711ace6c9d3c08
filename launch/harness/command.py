"""Running a command: its flags, its process, and failing in one line."""

import contextlib
import io
import sys
import traceback
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
from absl import app, logging

from launch.harness import hosts, interrupts, runtime
from launch.harness.flags import Flags, Presets
from launch.harness.run_folder import Plan
from launch.harness.usage import short_help, usage
from launch.options import CommonFlags
from vqapc_jax.config import PRESETS
from vqapc_jax.core import Config, InputError


def _unless_loop_closed(unraisable: Any) -> None:
    """After a failed or interrupted save, TensorStore reports this for every write in flight."""
    if str(unraisable.exc_value) != "Event loop is closed":
        sys.__unraisablehook__(unraisable)


def _again(flags: Flags) -> str:
    overwrote = flags.given(CommonFlags).get("overwrite", False)
    return "the same command" + " without --overwrite" * overwrote


def _first_host_prints() -> contextlib.AbstractContextManager[object]:
    quiet = jax.distributed.is_initialized() and jax.process_index() > 0
    return contextlib.redirect_stdout(io.StringIO()) if quiet else contextlib.nullcontext()


class Command(NamedTuple):
    name: str
    configs: Sequence[type[Config]]  # whose fields are its flags
    main: Callable[[Flags, Plan], None]
    presets: Presets = PRESETS

    def execute(self, arguments: Sequence[str], *, owns_process: bool = False) -> int:
        """Run with these flags, and return the exit status."""
        flags = Flags([*self.configs, CommonFlags], self.presets)
        try:
            flags.parse(arguments)
            if flags.is_set("helpfull"):
                print(usage(self.name, flags.full_help()))
            elif flags.is_set("help"):
                print(short_help(self.name))
            else:
                takes_hosts = hosts.HostFlags in self.configs
                job = flags.get(hosts.HostFlags) if takes_hosts else hosts.HostFlags()
                common = flags.get(CommonFlags)
                if common.overwrite and job.restartable:
                    raise InputError("--overwrite would delete the run each time that it restarts")
                # On JAX 0.12, collectives between processes with several CPU devices can hang.
                if owns_process and not job.several:
                    runtime.keep_compiled_programs(common.cache)
                    runtime.place_numba_cache(common.cache)
                    runtime.use_two_cpu_devices()
                hosts.join_job(job)
                with _first_host_prints():
                    self.main(flags, Plan(self.name, common))
        except InputError as error:
            return self._fail(str(error))
        except OSError as error:
            return self._fail(
                f"{error.filename}: {error.strerror}" if error.filename else str(error)
            )
        except (MemoryError, jax.errors.JaxRuntimeError, ValueError) as error:
            if isinstance(error, MemoryError) or "RESOURCE_EXHAUSTED" in str(error):
                return self._fail("out of memory; try smaller sizes, or less input")
            if not jax.distributed.is_initialized():
                raise
            return self._fail(f"another host may have stopped: {error}")
        except interrupts.Terminated as error:
            return self._fail(f"{error}; {_again(flags)} goes on", interrupts.TERMINATED_STATUS)
        except KeyboardInterrupt:
            message = f"interrupted; {_again(flags)} goes on from what was saved"
            return self._fail(message, interrupts.STATUS)
        return 0

    def _fail(self, message: str, status: int = 1) -> int:
        print(f"vqapc {self.name}: {' '.join(message.splitlines())}", file=sys.stderr)
        return status

    def launch(self, arguments: Sequence[str] | None = None) -> None:
        """Run as an absl program, and exit."""

        def main(_: list[str]) -> int:
            # Orbax narrates every save, and logs a failed one from each of its threads.
            logging.set_verbosity(logging.FATAL)
            sys.unraisablehook = _unless_loop_closed
            if isinstance(sys.stdout, io.TextIOWrapper):
                sys.stdout.reconfigure(errors="backslashreplace")
            interrupts.guard_run()
            status = 1
            try:
                given = sys.argv[1:] if arguments is None else arguments
                status = self.execute(given, owns_process=True)
            except Exception:
                traceback.print_exc()
            # A usual exit waits for the other hosts, who may be waiting for this one, and can
            # crash while a thread is compiling. After SIGTERM all hosts have stopped together.
            if status not in (0, interrupts.TERMINATED_STATUS):
                interrupts.exit_at_once(status)
            return status

        app.run(main, [self.name])
