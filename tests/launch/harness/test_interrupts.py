"""Ctrl-C, SIGTERM, and running out of memory."""

import jax
import pytest

from launch.harness.command import Command
from launch.harness.interrupts import Terminated
from tests.helpers.processes import python


@pytest.mark.parametrize(
    "error, flags, status, message",
    [
        (MemoryError(), [], 1, "out of memory"),
        (jax.errors.JaxRuntimeError("RESOURCE_EXHAUSTED: 9 GB"), [], 1, "out of memory"),
        (KeyboardInterrupt(), [], 130, "the same command goes on"),
        (KeyboardInterrupt(), ["--overwrite"], 130, "the same command without --overwrite"),
        (Terminated("saved"), ["--overwrite"], 143, "saved; the same command without --overwrite"),
    ],
)
def test_a_run_that_is_cut_short_says_so_in_one_line(capsys, error, flags, status, message):
    def main(*_):
        raise error

    assert Command("test", [], main).execute(flags) == status
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


@pytest.mark.parametrize(
    "program", [["-m", "launch.train"], ["-c", "from launch.cli import main; main()", "train"]]
)
def test_ctrl_c_during_imports_gets_one_line(tmp_path, program):
    (tmp_path / "jax.py").write_text("import signal; signal.raise_signal(signal.SIGINT)")
    # A shell's background jobs inherit an ignored SIGINT.
    (tmp_path / "sitecustomize.py").write_text(
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    )
    result = python(*program, "--seed=1", PYTHONPATH=str(tmp_path))
    assert (result.returncode, result.stderr) == (130, "vqapc: interrupted\n")


def test_ctrl_c_inside_the_garbage_collector_is_not_lost():
    script = """
import gc, signal, time
from launch.harness.interrupts import guard_run
signal.signal(signal.SIGINT, signal.default_int_handler)
guard_run()
gc.callbacks.append(lambda *_: (gc.callbacks.clear(), signal.raise_signal(signal.SIGINT)))
try:
    gc.collect()
    for _ in range(1000):
        time.sleep(0.01)
except KeyboardInterrupt:
    print("stopped")
"""
    result = python("-c", script)
    assert (result.stdout, result.stderr) == ("stopped\n", "")
