import json

import numpy as np
import pytest

from launch import sweep
from rl.listeners.heard import Heard, write_heard
from rl.sweep import resume
from rl.sweep.statistics import confidence_interval
from rl.task import DIGITS
from tests.helpers.commands import episodes, table, vqapc
from vqapc_jax.intervals import Interval

SMALL = ["--actions=20,40", "--valid=10", "--seeds=4", "--episodes=3"]


def run(out, *flags):
    return sweep.COMMAND.execute([*flags, f"--out={out}"])


def watch(monkeypatch, stop_after=None):
    """List the runs that are made, and interrupt after some of them."""
    made, real = [], resume.run_sweep

    def watched(*arguments, on_run, **named):
        def finish(index, record):
            if len(made) == stop_after:
                raise KeyboardInterrupt
            on_run(index, record)
            made.append(index)

        return real(*arguments, on_run=finish, **named)

    monkeypatch.setattr(resume, "run_sweep", watched)
    return made


def test_an_interrupted_sweep_resumes_to_the_same_file(tmp_path, monkeypatch):
    assert run(tmp_path / "whole", *SMALL) == 0
    with monkeypatch.context() as patch:
        before = watch(patch, stop_after=3)
        assert run(tmp_path, *SMALL) == 130
    with (tmp_path / "runs.jsonl").open("a") as file:
        file.write('{"version": 1, "key": "cut sh')
    after = watch(monkeypatch)
    assert run(tmp_path, *SMALL) == 0
    assert len(before) == 3 and sorted(before + after) == list(range(8))
    assert episodes(tmp_path) == episodes(tmp_path / "whole")
    assert run(tmp_path, *SMALL) == 0 and len(after) == 5


def test_long_runs_start_first(tmp_path, monkeypatch):
    monkeypatch.setattr("vqapc_jax.core.devices.usable_cores", lambda: 1)
    made = watch(monkeypatch)
    assert run(tmp_path, "--actions=30,40", "--valid=30,10", "--seeds=1", "--episodes=3") == 0
    assert made == [3, 1, 2, 0]


def test_runs_of_a_later_format_are_refused_and_kept(tmp_path, capsys):
    assert run(tmp_path, *SMALL) == 0
    (tmp_path / "runs.jsonl").write_text('{"version": 2}\n')
    assert run(tmp_path, *SMALL) == 1
    assert "runs.jsonl:1: format version 2" in capsys.readouterr().err
    assert (tmp_path / "runs.jsonl").read_text() == '{"version": 2}\n'


def test_listed_hyperparameters_get_columns_and_take_effect(tmp_path):
    lists = ["--explorer_learning_rate=0,1", "--explorer_gamma=0.5,0.6", "--explorer_novelty=2"]
    assert run(tmp_path, *SMALL, *lists) == 0
    rows = episodes(tmp_path)
    assert list(rows[0])[5:] == ["finished", "explorer_gamma", "explorer_learning_rate"]
    assert len(rows) == 2 * 4 * 4 * 3
    for row in rows:
        if row["episode"] == "2":
            assert (int(row["steps"]) < 50) == (row["explorer_learning_rate"] == "1.0")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--dqn_gamma=0.9", "--dqn_gamma has no effect without --agent=thesis"),
        ("--explorer_gamma=0.5,2", "--explorer_gamma must be at most 1"),
        ("--explorer_batch_size=4,8", "explorer_batch_size"),
        ("--agent=thesis --dqn_replay_size=4", "--dqn_replay_size must be at least the batch"),
        ("--mishearing=1", "--mishearing must be below 1"),
    ],
)
def test_a_bad_setting_is_named(tmp_path, capsys, flags, cause):
    assert run(tmp_path / "out", *SMALL, *flags.split()) == 1
    assert cause in capsys.readouterr().err and not (tmp_path / "out").exists()


def test_the_clusters_of_heard_segments_reach_the_agent(tmp_path):
    words = enumerate(DIGITS * 4)
    write_heard(tmp_path / "heard", [Heard(Interval("a", i, i + 1, w), w) for i, w in words])
    first = {}
    for use in ("true", "false"):
        flags = [f"--heard={tmp_path / 'heard'}", f"--use_clusters={use}"]
        assert run(tmp_path / use, *flags, "--seeds=20", "--episodes=3") == 0
        (row,) = json.loads((tmp_path / use / "metrics.json").read_text())["learning"]
        first[use] = row["first_episode"]
    assert first == pytest.approx({"true": sum(range(2, 12)) / 2, "false": 10 * 41 / 5}, rel=0.2)


def test_the_interval_is_that_of_a_normal_mean():
    sample = np.random.default_rng(0).normal(size=400)
    expected = sample.mean() + np.array([-1.96, 1.96]) * sample.std() / 20
    assert confidence_interval(sample) == pytest.approx(expected, abs=0.01)
    assert confidence_interval(sample[:1]) is None


def test_sweep_runs_the_grid_and_reports_capped_episodes(tmp_path, capsys):
    assert (
        vqapc(
            "sweep",
            actions="20,300",
            valid="10,20",
            seeds=2,
            episodes=2,
            max_steps=200,
            seed=5,
            out=tmp_path,
        )
        == 0
    )
    rows = table(tmp_path / "episodes.csv")
    assert len({(row["actions"], row["valid"]) for row in rows}) == 4 and len(rows) == 16
    assert {row["seed"] for row in rows} == {"5", "6"}
    assert {row["steps"] for row in rows if row["finished"] == "0"} == {"200"}
    assert "lower bounds" in capsys.readouterr().out
