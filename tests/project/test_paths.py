"""Paths may be text, and may not be URLs."""

import re
from pathlib import Path

import pytest

from rl.listeners import open_cache
from segmentation.formats.wrd import read_wrd, write_wrd
from segmentation.multimodal.captions import read_captions
from segmentation.multimodal.model_file import load_model, save_model
from tests.helpers.commands import vqapc
from tests.helpers.paths import ROOT
from vqapc_jax.core import InputError
from vqapc_jax.training.checkpoints import load_checkpoint, save_checkpoint

pytestmark = pytest.mark.usefixtures("in_second_release")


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
