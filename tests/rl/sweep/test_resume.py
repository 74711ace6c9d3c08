import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

from rl import Record, Run, Transition, confidence_interval, resumable_sweep, sweep_statistics
from tests.helpers.corridor import SHORT, Corridor
from vqapc_jax.core import InputError


class Shortcut(Corridor):
    def step(self, state, action, chance):
        return Transition(state, self.rewards[state], ~self.ends[state])


def test_runs_are_made_once_and_known_by_their_rules_as_well_as_their_fields(tmp_path):
    path, shares = tmp_path / "new/runs.jsonl", []
    resumable_sweep(str(path), [Run(Corridor(), 0)], SHORT)
    record = resumable_sweep(path, [Run(Corridor(), 1), Run(Corridor(), 0)], SHORT, shares.append)
    assert record.steps.tolist() == [[3, 3]] * 2 and shares == [0.5, 0.5]
    assert len(path.read_text().splitlines()) == 2
    assert resumable_sweep(path, [Run(Shortcut(), 0)], SHORT).steps.tolist() == [[1, 1]]


def test_the_interval_is_scipys_and_capped_means_are_marked():
    steps = np.random.default_rng(0).normal(100, 10, (400, 3)).astype(int)
    found = sweep_statistics(Record(steps, steps < steps.max(), np.zeros((400, 1), int)))
    expected = stats.bootstrap([steps.mean(axis=1)], np.mean, method="percentile", rng=1)
    assert found["mean_steps_interval"] == pytest.approx(expected.confidence_interval, abs=0.06)
    assert found["lower_bounds"] and found["first_episode"] == steps[:, 0].mean()
    assert confidence_interval(np.ones(1)) is None and confidence_interval(np.ones(3)) == [1, 1]


def test_tables_inside_a_jitted_helper_tell_environments_apart(tmp_path):
    def ending_at(last):
        ends = jnp.arange(3000) == last

        class Hidden(Corridor):
            def step(self, state, action, chance):
                return Transition(state + 1, 1.0, jax.jit(lambda at: ends[at])(state))

        return Run(Hidden(), 0)

    records = [resumable_sweep(tmp_path / "runs", [ending_at(last)], SHORT) for last in (0, 1)]
    assert [record.steps.tolist() for record in records] == [[[1, 1]], [[2, 2]]]


def test_another_file_is_not_added_to(tmp_path):
    (tmp_path / "a.csv").write_text("a,b\n")
    for path, cause in (tmp_path / "a.csv", "is not a file of finished"), (tmp_path, "directory"):
        with pytest.raises(InputError, match=cause):
            resumable_sweep(path, [Run(Corridor(), 0)], SHORT)
    assert (tmp_path / "a.csv").read_text() == "a,b\n"
