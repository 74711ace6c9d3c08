"""Paths may be text, may not be URLs, and may not be writable."""

import errno
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from test_commands import vqapc
from test_released_formats import RELEASED

from rl.listeners import open_cache
from segmentation.multimodal.captions import read_captions
from segmentation.multimodal.model_file import load_model, save_model
from segmentation.wrd import read_wrd, write_wrd
from vqapc_jax.checkpoints import load_checkpoint, save_checkpoint
from vqapc_jax.errors import InputError
from vqapc_jax.pretrained import model_files

ROOT = Path(__file__).parents[1]


@pytest.fixture(autouse=True)
def in_a_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(RELEASED.with_name("0.2.0"), tmp_path / "copy"))


def test_no_public_function_asks_for_a_path_object_alone():
    for package in ("vqapc_jax", "segmentation", "rl"):
        for path in (ROOT / package).rglob("*.py"):
            signatures = re.findall(r"^def [a-z]\w*\((.*?)\) ->", path.read_text(), re.M | re.S)
            assert not [each for each in signatures if re.search(r": Path\b", each)], path


def test_files_are_written_and_read_by_name():
    write_wrd("new/words.wrd", read_wrd("words.wrd"))
    assert Path("new/words.wrd").read_text() == Path("words.wrd").read_text()
    assert [caption.audio for caption in read_captions("captions.jsonl")] == [
        Path("words.flac")
    ] * 3
    model, notes, _ = load_model("ground_paper/model.npz")
    save_model("new/model.npz", model, notes)
    assert load_model("new/model.npz").notes == notes


@pytest.mark.parametrize("flag", ["out", "cache_dir", "audio", "validation_audio"])
@pytest.mark.parametrize("url", ["gs://bucket/run", "s3://bucket/run"])
def test_a_command_refuses_a_url(capsys, flag, url):
    before = set(Path().iterdir())
    assert vqapc("train", **{"audio": "words.flac", "steps": 1} | {flag: url}) == 1
    assert re.search(f"--{flag}.* is a URL; mount the bucket", capsys.readouterr().err)
    assert set(Path().iterdir()) == before


def test_the_library_refuses_to_write_to_a_url():
    for write in [
        lambda url: write_wrd(url, []),
        lambda url: save_checkpoint(Path(url), load_checkpoint("train")),
        lambda url: open_cache(url).__enter__(),
    ]:
        with pytest.raises(InputError, match="is a URL"):
            write("gs://bucket/run")
    assert not Path("gs:").exists()


@pytest.mark.parametrize("command", ["train", "acquire --checkpoint=train --listener=sphinx"])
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


def test_a_read_only_installation_and_home_do_not_stop_numba():
    script = """
import os, pathlib, tempfile

def unless_in_the_cache(dir=None, original=tempfile.TemporaryFile, **options):
    if "kept" not in pathlib.Path(dir).parts:
        raise PermissionError
    return original(dir=dir, **options)

# This is how Numba finds out whether it can write.
tempfile.TemporaryFile, os.access = unless_in_the_cache, lambda *_: False
import segmentation.adaptor_grammar
from launch.runtime import place_numba_cache
place_numba_cache(pathlib.Path("kept"))
import numba
numba.njit(cache=True)(place_numba_cache)
"""
    subprocess.run(
        [sys.executable, "-c", script], check=True, env=os.environ | {"PYTHONPATH": str(ROOT)}
    )


def test_a_read_only_model_cache_names_the_variable_that_helps(monkeypatch):
    def download(*_, **__):
        raise OSError(errno.EROFS, "Read-only file system", "home")

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    with pytest.raises(InputError, match=r"Read-only file system.*set HF_HOME"):
        model_files("nobody/nothing", ["model.safetensors"])
