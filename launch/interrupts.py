"""Making Ctrl-C end a command in one line, whenever it comes."""

import _thread
import os
import signal
import sys
import threading
from typing import Any

STATUS = 130


def _exit_at_once(*_: object) -> None:
    os.write(2, b"vqapc: interrupted\n")
    os._exit(STATUS)


def guard_start() -> None:
    """Imports have nothing to save, and some turn `KeyboardInterrupt` into other errors."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _exit_at_once)


def guard_run() -> None:
    """From here on Ctrl-C unwinds, so that the run can tidy up."""
    report = sys.unraisablehook

    def retry(unraisable: Any) -> None:
        # Python drops what a callback of the garbage collector raises, and JAX has one.
        if unraisable.exc_type is KeyboardInterrupt:
            threading.Timer(0.01, _thread.interrupt_main).start()
        else:
            report(unraisable)

    sys.unraisablehook = retry
    if signal.getsignal(signal.SIGINT) is _exit_at_once:
        signal.signal(signal.SIGINT, signal.default_int_handler)
