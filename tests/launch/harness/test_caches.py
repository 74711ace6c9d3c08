import errno
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.helpers.commands import vqapc
from tests.helpers.paths import ROOT
from tests.helpers.processes import python


@pytest.mark.parametrize("command", ["train", "acquire --checkpoint=train --listener=sphinx"])
@pytest.mark.usefixtures("in_second_release")
def test_a_read_only_home_names_the_flag_that_helps(monkeypatch, capsys, command):
    # Permissions would not stop a test that runs as root.
    def mkdir(path, *arguments, mkdir=Path.mkdir, **options):
        if path.is_relative_to(home):
            raise OSError(errno.EROFS, "Read-only file system", str(home))
        mkdir(path, *arguments, **options)

    home = Path("home").resolve()
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: home / ".cache" / name)
    monkeypatch.setattr(Path, "mkdir", mkdir)
    assert vqapc(*command.split(), audio="words.flac") == 1
    assert "Read-only file system; give --cache_dir" in capsys.readouterr().err


@pytest.mark.usefixtures("scratch_folder")
def test_a_read_only_installation_and_home_do_not_stop_numba():
    script = """
import os, pathlib, tempfile

def unless_in_the_cache(dir=None, original=tempfile.TemporaryFile, **options):
    if "kept" not in pathlib.Path(dir).parts:
        raise PermissionError
    return original(dir=dir, **options)

# This is how Numba finds out whether it can write.
tempfile.TemporaryFile, os.access = unless_in_the_cache, lambda *_: False
import segmentation.adaptor_grammar.sampler

from launch.harness.runtime import place_numba_cache
place_numba_cache(pathlib.Path("kept"))
import numba
numba.njit(cache=True)(place_numba_cache)
"""
    subprocess.run(
        [sys.executable, "-c", script], check=True, env=os.environ | {"PYTHONPATH": str(ROOT)}
    )


def test_compiled_programs_are_kept_and_a_damaged_one_is_replaced_in_silence(tmp_path):
    script = f"""
import jax, pathlib
from launch.harness.runtime import keep_compiled_programs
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
