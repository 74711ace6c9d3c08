"""Inputs and a finished run that the commands' tests share."""

import contextlib
import os
import subprocess
import sys

import numpy as np
import pytest
import soundfile

from launch.acquire import DEMO
from segmentation.formats.wrd import read_wrd, write_wrd
from tests.helpers.commands import AWKWARD_NAME, QUICK, TINY, vqapc
from tests.helpers.paths import ROOT
from vqapc_jax.audio import read_audio


@pytest.fixture(scope="session")
def speech(tmp_path_factory):
    """The first minute of the demo."""
    audio = tmp_path_factory.mktemp("speech") / f"{AWKWARD_NAME}.wav"
    soundfile.write(audio, read_audio(DEMO)[: 60 * 16000], 16000)
    words = [
        w._replace(recording=audio.stem) for w in read_wrd(DEMO.with_suffix(".wrd")) if w.end_s < 60
    ]
    write_wrd(audio.with_suffix(".wrd"), words)
    return {
        "audio": audio,
        "reference": audio.with_suffix(".wrd"),
        "cache_dir": audio.parent / "cache",
    }


@pytest.fixture(scope="session")
def acquired(speech, tmp_path_factory):
    out = tmp_path_factory.mktemp("acquired")
    assert vqapc("acquire", *TINY, *QUICK, **speech, out=out) == 0
    return out


@pytest.fixture(scope="session")
def audio(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("audio"), np.random.default_rng(0)
    for index, frames in enumerate([6, 37, 38, 39, *rng.integers(40, 200, 10)]):
        soundfile.write(folder / f"{index}.wav", rng.uniform(-1, 1, 240 + 160 * frames), 16000)
    return f"--audio={folder}"


@pytest.fixture
def start():
    with contextlib.ExitStack() as stack:

        def start(*arguments, command="train", program=None, **environment):
            process = subprocess.Popen(
                [sys.executable, *(program or ["-m", f"launch.{command}"]), *arguments],
                cwd=ROOT,
                env=os.environ | {"TQDM_DISABLE": "1", "JAX_PLATFORMS": "cpu"} | environment,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        yield start
