import pytest

from launch.harness.flags import Flags
from launch.harness.run_folder import Plan, RunFolder
from launch.options import CommonFlags
from launch.stages import hearing
from rl.listeners.base import ListenerConfig
from rl.task import Task
from vqapc_jax.core import InputError
from vqapc_jax.intervals import Interval


def test_a_reference_tells_how_many_segments_are_the_word_that_was_heard(tmp_path, monkeypatch):
    said = [(0, "One"), (1, "two"), (2, "won"), (3, "<unk>"), (5, "two")]
    reference = [Interval("a", start, start + 0.5, label) for start, label in said]
    segments = [Interval("a", start + 0.1, start + 0.6, "0") for start in range(6)]
    monkeypatch.setattr(hearing, "listen", lambda *_: ["one"] * 5 + [""])
    (flags := Flags([ListenerConfig])).parse(["--listener=reference"])
    run, plan = RunFolder(tmp_path), Plan("test", CommonFlags())
    hearing.HearingStage(flags, plan, Task(("one", "two")), reference).hear(run, [], segments)
    assert hearing.summary(run).endswith("1 are that word and 3 are not")
    assert (run.metrics["recognition_rate"], run.metrics["over_segmentation"]) == (5 / 3, 0.5)
    monkeypatch.setattr(hearing, "listen", lambda *_: ["One"] * 6)
    with pytest.raises(InputError, match="gave 'One', which is not a word of the task"):
        hearing.HearingStage(flags, plan, Task(), reference).hear(run, [], segments)
