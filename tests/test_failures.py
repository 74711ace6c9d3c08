"""Interruptions, and running out of memory or disk."""

import os
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pytest
import soundfile
from test_commands import TINY

from launch.command import Command
from launch.interrupts import Terminated


def python(*arguments, prefix=(), **environment):
    return subprocess.run(
        [*prefix, sys.executable, *arguments],
        capture_output=True,
        text=True,
        cwd=Path(__file__).parents[1],
        env=os.environ | environment,
    )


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
    def main(_):
        raise error

    assert Command("test", "", [], main).execute(flags) == status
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
from launch.interrupts import guard_run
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


@pytest.mark.parametrize(
    "samples, error",
    [
        (2000, "run/checkpoints: cannot be written: File too large"),
        (16000, "cache: File too large; give --cache_dir a folder that can be written"),
    ],
)
def test_checkpoints_and_features_that_cannot_be_written_get_one_line(tmp_path, samples, error):
    soundfile.write(tmp_path / "a.wav", np.random.default_rng(0).uniform(-1, 1, samples), 16000)
    flags = [*TINY, "--steps=1", f"--audio={tmp_path}/a.wav", f"--out={tmp_path}/run"]
    flags.append(f"--cache_dir={tmp_path}/cache")
    limited = ["bash", "-c", 'trap "" XFSZ; ulimit -f 8; exec "$@"', "bash"]
    result = python("-m", "launch.train", *flags, prefix=limited, TQDM_DISABLE="1")
    assert result.returncode == 1
    assert result.stderr == f"vqapc train: {tmp_path}/{error}\n"


def test_compiled_programs_are_kept_and_a_damaged_one_is_replaced_in_silence(tmp_path):
    script = f"""
import jax, pathlib
from launch.runtime import keep_compiled_programs
keep_compiled_programs(pathlib.Path({str(tmp_path)!r}))
jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
jax.monitoring.register_event_listener(lambda event, **_: event.endswith("hits") and print("hit"))
print(jax.jit(lambda x: x + 1)(1))
"""
    assert python("-c", script).stdout == "2\n"
    (entry,) = tmp_path.glob("compiled/*-cache")
    os.truncate(entry, 20)
    damaged = python("-c", script)
    assert (damaged.stdout, damaged.stderr) == ("2\n", "")
    assert python("-c", script).stdout == "hit\n2\n"
