"""Making Ctrl-C end a command in one line whenever it comes, and SIGTERM wait for a save."""

import _thread
import contextlib
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

STATUS, TERMINATED_STATUS = 130, 143


class Terminated(Exception):
    """SIGTERM came, and what could be saved has been."""


@contextlib.contextmanager
def deferred_termination() -> Iterator[Callable[[], bool]]:
    """In the block SIGTERM ends nothing. The function that is yielded says whether it came."""
    received: list[int] = []
    if threading.current_thread() is not threading.main_thread():
        yield lambda: False
        return
    before = signal.signal(signal.SIGTERM, lambda number, _: received.append(number))
    try:
        yield lambda: bool(received)
    finally:
        signal.signal(signal.SIGTERM, before)
    if received:
        signal.raise_signal(signal.SIGTERM)


def exit_at_once(status: int) -> NoReturn:
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)


def _give_up(*_: object) -> None:
    os.write(2, b"vqapc: interrupted\n")
    os._exit(STATUS)


def guard_start() -> None:
    """Imports have nothing to save, and some turn `KeyboardInterrupt` into other errors."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _give_up)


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
    if signal.getsignal(signal.SIGINT) is _give_up:
        signal.signal(signal.SIGINT, signal.default_int_handler)
