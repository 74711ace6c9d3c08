import json
import shutil

import numpy as np
import pytest
import soundfile

from segmentation.formats.wrd import read_wrd
from tests.helpers.commands import QUICK, TINY, metrics, table, vqapc


def test_acquire_writes_files_that_agree(acquired):
    words, heard = read_wrd(acquired / "words.wrd"), table(acquired / "heard.tsv", "\t")
    assert [(row["recording"], float(row["start"])) for row in heard] == [
        word[:2] for word in words
    ]
    assert {word.start_s for word in words} <= {
        unit.start_s for unit in read_wrd(acquired / "units.wrd")
    }
    valid = sum(row["heard"] in ("one", "two") for row in heard)
    rows = [[*map(int, row.values())] for row in table(acquired / "episodes.csv")]
    assert [row[:4] for row in rows] == [
        [len(words), valid, s, e] for s in range(3) for e in range(4)
    ]
    assert metrics(acquired)["learning"][0]["mean_steps"] == pytest.approx(np.mean(rows, axis=0)[4])
    assert metrics(acquired)["whole_word_f"] > 0.56
    config = json.loads((acquired / "config.json").read_text())
    assert config["settings"]["model"]["codebook_size"] == 8 and config["versions"]["jax"]


def test_the_same_command_again_gives_the_same_files_without_training(acquired, speech, tmp_path):
    shutil.copytree(acquired, tmp_path / "run")
    (tmp_path / "run/episodes.csv").unlink()
    assert vqapc("acquire", *TINY, *QUICK, **speech, out=tmp_path / "run") == 0
    for name in ("words.wrd", "heard.tsv", "episodes.csv", "checkpoints/30/_CHECKPOINT_METADATA"):
        assert (tmp_path / "run" / name).read_bytes() == (acquired / name).read_bytes()


def test_the_separate_commands_give_what_acquire_does(acquired, speech, tmp_path):
    assert vqapc("train", *TINY, audio=speech["audio"], checkpoint_every=7, out=tmp_path / "t") == 0
    assert sorted(path.name for path in (tmp_path / "t/checkpoints").iterdir()) == ["28", "30"]
    assert (
        vqapc(
            "segment",
            audio=speech["audio"],
            checkpoint=tmp_path / "t",
            method="tp",
            unit_s=0.5,
            out=tmp_path / "s",
        )
        == 0
    )
    assert (tmp_path / "s/words.wrd").read_text() == (acquired / "words.wrd").read_text()
    assert (
        vqapc(
            "evaluate",
            reference=speech["reference"],
            found=tmp_path / "s/words.wrd",
            out=tmp_path / "e",
        )
        == 0
    )
    assert metrics(tmp_path / "e")["whole_word_f"] == metrics(acquired)["whole_word_f"]
    assert (
        vqapc("sweep", *QUICK[:2], QUICK[-1], heard=acquired / "heard.tsv", out=tmp_path / "r") == 0
    )
    assert (tmp_path / "r/episodes.csv").read_text() == (acquired / "episodes.csv").read_text()


@pytest.mark.parametrize("silent", [False, True])
def test_missing_words_are_named_and_the_findings_kept(acquired, speech, tmp_path, capsys, silent):
    if silent:
        speech = speech | {"audio": tmp_path / speech["audio"].name}
        soundfile.write(speech["audio"], np.zeros(60 * 16000), 16000)
    flags = [*QUICK[:-1], "--task=cat,dog"]
    assert vqapc("acquire", *flags, **speech, checkpoint=acquired, out=tmp_path) == 1
    assert "heard as cat, dog" in capsys.readouterr().err
    assert metrics(tmp_path)["missing_words"] == ["cat", "dog"]
    assert bool(read_wrd(tmp_path / "words.wrd")) != silent
    assert "cat, dog" in (tmp_path / "report.html").read_text()
    assert not (tmp_path / "episodes.csv").exists()
