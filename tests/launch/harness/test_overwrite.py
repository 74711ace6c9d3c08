import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile

from tests.helpers.commands import vqapc


@pytest.mark.parametrize(
    "arguments",
    [
        "train --audio=cut.flac",
        "train --audio=blip.wav",
        "encode --audio=cut.flac --checkpoint={}",
        "export --audio=cut.flac --found=words --format=clips",
    ],
)
def test_overwrite_with_bad_audio_loses_nothing(acquired, tmp_path, monkeypatch, arguments):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(acquired, "run")
    soundfile.write("blip.wav", np.zeros(500), 16000)
    soundfile.write("cut.flac", np.random.default_rng(0).uniform(-1, 1, 50000), 16000)
    Path("cut.flac").write_bytes(Path("cut.flac").read_bytes()[:40000])
    Path("words").write_text("cut 0 3 a")
    assert vqapc(*arguments.format(acquired).split(), "--overwrite") == 1
    for name in ("config.json", "words.wrd", "checkpoints/30/_CHECKPOINT_METADATA"):
        assert Path("run", name).read_bytes() == (acquired / name).read_bytes()


@pytest.mark.parametrize("spelling", ["--overwrite", "-overwrite", "--overwrite=1", "--flagfile=f"])
def test_a_command_that_may_restart_never_overwrites(spelling, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("f").write_text("--overwrite\n")
    assert vqapc("train", spelling, "--restartable") == 1
    assert "--overwrite would delete the run" in capsys.readouterr().err
