import hashlib
import signal
from collections import Counter

import chex
import numpy as np
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from tests.helpers.commands import ONE_LAYER, TINY, curve, metrics, vqapc
from tests.helpers.processes import finish
from vqapc_jax.config import PRESETS, ScheduleConfig
from vqapc_jax.training.batches import Windows
from vqapc_jax.training.checkpoints import latest_validation, load_checkpoint

STEPS = ["--steps=60", "--checkpoint_every=10"]
# Stands in for a `kill -9` that comes just as a folder is to be renamed or a file deleted.
KILL_AT = """
import os, sys
event, name = sys.argv[1].split()
def hook(happening, arguments):
    if happening == event and name in str(arguments):
        os.kill(os.getpid(), 9)
sys.addaudithook(hook)
from launch.train import COMMAND
COMMAND.launch(sys.argv[2:])
"""


def test_training_keeps_its_loss_and_may_be_made_longer(speech, tmp_path, capsys):
    flags, losses = {"audio": speech["audio"], "out": tmp_path}, []
    for steps in (2, 2, 3):
        assert vqapc("train", *TINY, steps=steps, **flags) == 0
        losses.append(metrics(tmp_path)["training_l1"])
    assert 0 < losses[0] == losses[1] != losses[2]
    assert sorted(path.name for path in (tmp_path / "checkpoints").iterdir()) == ["2", "3"]
    assert vqapc("train", *TINY, steps=2, **flags) == 1
    assert "steps was 3" in capsys.readouterr().err


def test_default_training_saves_long_before_its_end():
    assert ScheduleConfig().checkpoint_every <= PRESETS["small"].training.steps / 8


def test_a_run_killed_inside_saves_ends_bit_for_bit_as_an_unbroken_one(start, audio, tmp_path):
    whole, broken = tmp_path / "whole", tmp_path / "broken"
    finish(start(audio, *ONE_LAYER, *STEPS, f"--out={whole}"))
    flags = [audio, *ONE_LAYER, *STEPS, f"--out={broken}"]
    for moment in ("os.rename broken/checkpoints/20", "os.remove manifest.ocdbt"):
        finish(start(moment, *flags, program=["-c", KILL_AT]), -signal.SIGKILL)
    finish(start(*flags))

    chex.assert_trees_all_equal(load_checkpoint(broken).state, load_checkpoint(whole).state)
    assert curve(broken) == curve(whole) and len(curve(whole)) == 6
    assert latest_validation(broken / "best") == min(curve(whole), key=lambda point: point[1])
    events = EventAccumulator(str(broken / "tensorboard")).Reload()
    plotted = [(event.step, event.value) for event in events.Scalars("validation_l1")]
    np.testing.assert_allclose(plotted, curve(whole), rtol=1e-6)
    assert {"frames_per_second", "codes_used", "copy_l1"} <= set(events.Tags()["scalars"])


def test_a_loss_that_is_not_finite_keeps_the_last_good_checkpoint(
    audio, tmp_path, monkeypatch, capsys
):
    draw = Windows.batch

    def spoilt(self, step, rows):
        batch = draw(self, step, rows)
        batch.features[0, 0, 0] = np.nan if step == 14 else 0
        return batch

    monkeypatch.setattr(Windows, "batch", spoilt)
    held = audio.replace("--audio", "--validation_audio")
    assert vqapc("train", audio, held, *ONE_LAYER, *STEPS, out=tmp_path) == 1
    assert "not finite at step 15" in capsys.readouterr().err
    assert load_checkpoint(tmp_path).state.step == 10
    monkeypatch.undo()
    assert vqapc("train", audio, held, *ONE_LAYER, *STEPS, out=tmp_path) == 0
    assert metrics(tmp_path)["validation_l1"] == curve(tmp_path)[-1][1]

    (tmp_path / "training.jsonl").unlink()
    assert vqapc("train", audio, held, *ONE_LAYER, *STEPS, out=tmp_path) == 0
    for left_by_a_kill in ("checkpoints/900/state", "best/checkpoints/900"):
        (tmp_path / left_by_a_kill).mkdir(parents=True)
    assert vqapc("train", audio, *ONE_LAYER, "--overwrite", steps=3, out=tmp_path) == 0
    assert load_checkpoint(tmp_path).state.step == latest_validation(tmp_path / "best")[0] == 3


def test_each_file_is_hashed_once(audio, tmp_path, monkeypatch):
    hashed, real = [], hashlib.file_digest
    monkeypatch.setattr(hashlib, "file_digest", lambda f, n: hashed.append(f.name) or real(f, n))
    assert vqapc("train", audio, *ONE_LAYER, steps=1, out=tmp_path, cache_dir=tmp_path / "c") == 0
    assert Counter(Counter(name for name in hashed if name.endswith(".wav")).values()) == {1: 14}
