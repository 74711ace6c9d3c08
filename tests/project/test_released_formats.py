"""What each release stored opens today. `tests/released/README.md` says how it was made."""

import importlib.metadata
import json
import shutil
from pathlib import Path

import jax
import numpy as np
import pytest

from rl.listeners import listen, open_cache, sphinx
from rl.listeners.heard import read_heard
from rl.sweep import resume
from rl.task import Task
from segmentation.formats.alignments import read_alignment
from segmentation.formats.labels import without_silence
from segmentation.formats.wrd import read_wrd
from tests.helpers.commands import metrics, vqapc
from tests.helpers.paths import RELEASED, SWEEP
from vqapc_jax.audio.corpus import find_recordings, read_pieces, read_segments
from vqapc_jax.features import FeatureConfig
from vqapc_jax.features import cache as feature_cache
from vqapc_jax.training.checkpoints import load_checkpoint
from vqapc_jax.training.log import read_log

since_0_2 = pytest.mark.parametrize("release", ["0.2.0"], indirect=True)
TRAIN = ["--audio=words.flac", "--rnn_hidden_size=8", "--codebook_size=4", "--code_dim=8"]
SPANS = [(0.1975, 0.8375), (0.9475, 1.4575), (1.6875, 2.5175)]


@pytest.fixture(autouse=True, params=["0.1.0", "0.2.0"])
def release(request, tmp_path, monkeypatch):
    """The release's own folder. Tests work in a copy."""
    folder = RELEASED.with_name(request.param)
    monkeypatch.chdir(shutil.copytree(folder, tmp_path / "copy"))
    return folder


def test_the_checkpoint_encodes_to_the_stored_arrays(release):
    assert vqapc("encode", audio="words.flac", checkpoint="train") == 0
    old, new = np.load(release / "encode/words.npz"), np.load("run/words.npz")
    assert old["hidden"].shape == (251, 8)
    np.testing.assert_allclose(new["hidden"], old["hidden"], atol=2e-3)
    assert (new["codes"] == old["codes"]).mean() > 0.99


@pytest.mark.parametrize("killed", [False, True])
def test_training_goes_on_from_the_stored_weights_and_optimiser(release, killed):
    old = load_checkpoint(Path("train"))
    assert (old.state.step, old.l1) == (2, metrics(Path("train"))["training_l1"])
    assert all(np.any(leaf) for leaf in jax.tree.leaves(old.state.optimizer) if np.ndim(leaf) == 2)

    if killed:
        Path("train/.ledger.json").write_text('{"version": 1, "theirs": []}')
        Path("train/metrics.json").unlink()
    validation = ["--validation_audio=words.flac"] * (release.name != "0.1.0")
    assert vqapc("train", *TRAIN, *validation, steps=3, out="train") == 0
    assert [row["step"] for row in read_log(Path("train"))] == [2, 3][not validation :]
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


def test_a_stored_sweep_gives_its_table_again_without_training(release, monkeypatch):
    # A later release makes its own runs by design, but must still be able to read these.
    monkeypatch.setattr(resume, "_RELEASE", release.name)
    assert vqapc("sweep", *SWEEP, out="sweep") == 0
    for name in ("sweep/episodes.csv", "sweep/runs.jsonl"):
        assert Path(name).read_bytes() == (release / name).read_bytes()
    assert metrics(Path("sweep"))["learning"] == metrics(release / "sweep")["learning"]


def test_segments_and_what_was_heard_are_read(release):
    names, clusters = (["words"], "201") if release == RELEASED else (["words", "=words"], "012")
    segments = [(n, *span, c) for n in names for span, c in zip(SPANS, clusters, strict=True)]
    assert read_wrd("acquire/words.wrd") == segments
    heard = list(zip(segments, ["eight", "two", ""] * len(names), strict=True))
    assert read_heard("acquire/heard.tsv") == heard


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
    segments = read_wrd(Path("acquire/words.wrd"))[:3]
    clips = read_segments(find_recordings(Path("words.flac")), segments)
    with open_cache(Path("cache")) as cache:
        assert list(listen(listener, segments, clips, cache)) == ["eight", "two", ""]


@since_0_2
def test_the_stored_features_are_used_and_are_todays(monkeypatch):
    recordings, config = find_recordings("words.flac"), FeatureConfig()
    monkeypatch.setattr(feature_cache, "stream_pieces", lambda *_: pytest.fail("computed again"))
    (stored,) = feature_cache.cache_features(recordings, config, "cache")
    np.testing.assert_allclose(stored[:], next(read_pieces(recordings, config)).features, atol=2e-3)


@since_0_2
def test_the_best_checkpoint_has_its_validation_loss():
    assert load_checkpoint("train/best").validation_l1 == metrics(Path("train"))["validation_l1"]


@since_0_2
@pytest.mark.parametrize("kind", ["paper", "steps", "units", "ctc"])
def test_a_stored_grounding_model_gives_its_stored_alignments(kind):
    assert vqapc("ground", captions="captions.jsonl", trained=f"ground_{kind}") == 0
    old, new = (Path(out, "alignments.jsonl").read_text() for out in (f"ground_{kind}", "run"))
    assert new == old


@since_0_2
def test_ground_with_another_checkpoint_or_transcripts_is_another_run(capsys):
    ctc = ["--speech=ctc_phones", "--ctc_size=4", "--ctc_steps=20", "--transcribed=captions.jsonl"]
    assert vqapc("ground", *ctc, captions="captions.jsonl", out="ground_ctc") == 1
    assert "another --transcribed" in capsys.readouterr().err
    units = ["--speech=units", "--phone_clusters=4"]
    assert vqapc("ground", *units, captions="captions.jsonl", out="ground_units") == 1
    assert "another --checkpoint" in capsys.readouterr().err


@since_0_2
def test_stored_textgrids_are_read_and_exported_again_unchanged(release):
    assert sorted(without_silence(read_alignment("export/textgrids"))) == sorted(
        read_wrd("acquire/words.wrd")
    )
    assert vqapc("export", found="acquire/words.wrd", units="acquire/units.wrd", out="export") == 0
    grid = "export/textgrids/words.TextGrid"
    assert Path(grid).read_bytes() == (release / grid).read_bytes()


@since_0_2
def test_overwriting_a_stored_run_with_another_command_removes_its_checkpoints():
    assert (
        vqapc("evaluate", "--overwrite", reference="words.wrd", found="words.wrd", out="train") == 0
    )
    assert [path.name for path in sorted(Path("train").glob("[a-z]*"))] == [
        "config.json",
        "metrics.json",
    ]
