"""What release 0.1.0 stored opens today. `released/README.md` says how it was made."""

import importlib.metadata
import json
import shutil
from pathlib import Path

import jax
import numpy as np
import pytest
from test_commands import metrics, vqapc

from launch.stages import finished_runs
from rl.heard import read_heard
from rl.listeners import listen, open_cache, sphinx
from rl.task import Task
from segmentation.wrd import read_wrd
from vqapc_jax.checkpoints import load_checkpoint
from vqapc_jax.corpus import find_recordings, read_segments

RELEASED = Path(__file__).parent / "released" / "0.1.0"
TRAIN = ["--audio=words.flac", "--rnn_hidden_size=8", "--codebook_size=4", "--code_dim=8"]
SWEEP = ["--heard=acquire/heard.tsv", "--task=eight,two", "--seeds=2", "--episodes=3"]
SEGMENTS = [
    ("words", 0.1975, 0.8375, "2"),
    ("words", 0.9475, 1.4575, "0"),
    ("words", 1.6875, 2.5175, "1"),
]


@pytest.fixture(autouse=True)
def in_a_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(RELEASED, tmp_path / "copy"))


def test_the_checkpoint_encodes_to_the_stored_arrays():
    assert vqapc("encode", audio="words.flac", checkpoint="train", out="encode") == 0
    old, new = np.load(RELEASED / "encode/words.npz"), np.load("encode/words.npz")
    assert old["hidden"].shape == (251, 8)
    np.testing.assert_allclose(new["hidden"], old["hidden"], atol=2e-3)
    assert (new["codes"] == old["codes"]).mean() > 0.99


def test_training_goes_on_from_the_stored_weights_and_optimiser():
    old = load_checkpoint(Path("train"))
    assert (old.state.step, old.l1) == (2, metrics(Path("train"))["training_l1"])
    assert all(np.any(leaf) for leaf in jax.tree.leaves(old.state.optimizer) if np.ndim(leaf) == 2)

    assert vqapc("train", *TRAIN, steps=3, out="train") == 0
    new = load_checkpoint(Path("train"))
    assert new.state.step == 3
    assert sorted(path.name for path in Path("train/checkpoints").iterdir()) == ["2", "3"]
    moved = jax.tree.map(lambda a, b: abs(a - b).max(), old.state.params, new.state.params)
    assert 0 < max(jax.tree.leaves(moved)) < 3 * old.recipe.training.learning_rate


def test_the_stored_settings_and_ledger_still_guard_the_folder(capsys):
    assert vqapc("sweep", *SWEEP, seed=1, out="sweep") == 1
    assert "seed was 0" in capsys.readouterr().err
    Path("sweep/episodes.csv").write_text("mine")
    assert vqapc("sweep", *SWEEP, out="sweep") == 1
    assert "episodes.csv: has been changed" in capsys.readouterr().err


def test_a_stored_sweep_gives_its_table_again_without_training(monkeypatch):
    # A later release makes its own runs by design, but must still be able to read these.
    monkeypatch.setattr(finished_runs, "_RELEASE", "0.1.0")
    assert vqapc("sweep", *SWEEP, out="sweep") == 0
    for name in ("sweep/episodes.csv", "sweep/runs.jsonl"):
        assert Path(name).read_bytes() == (RELEASED / name).read_bytes()
    assert metrics(Path("sweep"))["learning"] == metrics(RELEASED / "sweep")["learning"]


def test_segments_and_what_was_heard_are_read():
    assert read_wrd(Path("acquire/words.wrd")) == SEGMENTS
    heard = read_heard(Path("acquire/heard.tsv"))
    assert heard == list(zip(SEGMENTS, ["eight", "two", ""], strict=True))


def test_stored_words_get_their_stored_scores():
    assert vqapc("evaluate", reference="words.wrd", found="acquire/words.wrd", out="scores") == 0
    old = json.loads(Path("acquire/metrics.json").read_text())
    for name in ("words", "segments", "whole_word_f", "boundary_f", "token_f"):
        assert metrics(Path("scores"))[name] == pytest.approx(old[name])


def test_the_stored_cache_answers_for_the_listener(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(importlib.metadata, "version", lambda name: "5.1.1")
        listener = sphinx.SphinxListener(Task(("eight", "two")))
    monkeypatch.setattr(listener, "hear", lambda *_: pytest.fail("heard again"))
    segments = read_wrd(Path("acquire/words.wrd"))
    clips = read_segments(find_recordings(Path("words.flac")), segments)
    with open_cache(Path("cache")) as cache:
        assert list(listen(listener, segments, clips, cache)) == ["eight", "two", ""]
