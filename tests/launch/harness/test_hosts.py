"""`train` and `sweep` on two hosts over loopback."""

import json

import chex
import numpy as np
import pytest

from tests.helpers.commands import ONE_LAYER, curve, vqapc
from tests.helpers.processes import finish, hosts, wait_for
from vqapc_jax.training.checkpoints import load_checkpoint

ENDLESS = ["--steps=1000000", "--checkpoint_every=10"]
TRAIN = """
from launch.train import COMMAND
COMMAND.launch(sys.argv[1:])
"""
# A user's program, in which only one host looks at the state, in the middle of a call.
SAVE_ON_A_REPORT = """
import numpy as np
from vqapc_jax.core import hosts
from vqapc_jax.training import checkpoints
from vqapc_jax import PRESETS, InputError, ModelConfig, Trainer, TrainingConfig
from launch.harness.hosts import HostFlags, join_job
address, count, own, out = (argument.split("=")[1] for argument in sys.argv[1:])
join_job(HostFlags(False, address, int(count), int(own)))
assert hosts.gather(own) == ["0", "1"] and hosts.from_first(own) == "1"
sizes = ModelConfig(1, 4, codebook_size=2, code_dim=2)
recipe = PRESETS["small"]._replace(model=sizes, training=TrainingConfig(batch_size=2, steps=9))
trainer = Trainer([np.ones((9, 80), np.float32)], *recipe[1:], jax.random.key(0))
for report in trainer.run():
    if report.step == 2 + jax.process_index():
        try:
            checkpoints.save_checkpoint(out, checkpoints.Checkpoint(recipe, trainer.state))
        except InputError as error:
            print(error)
if not hosts.is_first():
    assert checkpoints.load_checkpoint("tests/released/0.2.0/train").state.step == 2
"""


def test_two_hosts_save_on_sigterm_go_on_and_equal_one_process(start, audio, tmp_path):
    # SGD, since Adam would hide a gradient of the wrong scale.
    model = [audio, *ONE_LAYER, "--optimizer=sgd", "--clip_norm=1e6", "--learning_rate=0.1"]
    flags = [*model, "--checkpoint_every=1000000", "--validate_every=20"]
    other = ["--validate_every=30"]  # The first host's schedule counts.
    first, second = hosts(start, tmp_path, *flags, "--steps=1000000", second=other, swapped=TRAIN)
    wait_for(tmp_path / "0/best/checkpoints/20", first)
    second.terminate()
    finish(second, 143)
    _, message = finish(first, 143)
    step = load_checkpoint(tmp_path / "0").state.step
    assert f"stopped after step {step}, which is saved" in message

    # Only the length may differ between the two launches, and only by growing.
    record = json.loads((tmp_path / "0/config.json").read_text())
    record["settings"]["training"]["steps"] = step
    (tmp_path / "0/config.json").write_text(json.dumps(record))
    steps = f"--steps={step + 7}"
    printed = [finish(host)[0] for host in hosts(start, tmp_path, *flags, steps, swapped=TRAIN)]
    assert "Validation L1" in printed[0] and "Validation" not in printed[1]
    assert not (tmp_path / "1").exists()

    assert vqapc("train", *flags, steps, out=tmp_path / "one") == 0
    two, one = (load_checkpoint(tmp_path / name).state for name in ("0", "one"))
    assert two.step == one.step == step + 7
    chex.assert_trees_all_close(two.params, one.params, atol=1e-5)
    np.testing.assert_allclose(curve(tmp_path / "0"), curve(tmp_path / "one"), rtol=1e-4)


def test_one_host_can_save_on_a_report_and_the_other_is_refused(start, tmp_path):
    first, second = hosts(start, tmp_path, swapped=SAVE_ON_A_REPORT)
    finish(first)
    assert "only process 0 can save a checkpoint, and this is process 1" in finish(second)[0]
    state = load_checkpoint(tmp_path / "0").state
    assert state.step == state.optimizer[1][0].count == 2
    assert not (tmp_path / "1").exists()


def test_when_one_host_dies_the_other_ends_with_an_error(start, audio, tmp_path):
    model = [audio, *ONE_LAYER, "--optimizer=sgd", "--clip_norm=1e6", "--learning_rate=0.1"]
    first, second = hosts(start, tmp_path, *model, *ENDLESS)
    wait_for(tmp_path / "0/checkpoints/10", first)
    second.kill()
    assert "another host may have stopped" in finish(first, 1)[1]
    assert load_checkpoint(tmp_path / "0").state.step >= 10


def test_hosts_that_are_given_different_runs_say_so(start, tmp_path):
    flags = ["--actions=20", "--valid=10"]
    first, second = hosts(start, tmp_path, *flags, second=["--seed=1"], command="sweep")
    assert "host 1 was given a different run (seed was 1)" in finish(first, 1)[1]
    assert second.wait(200) != 0 and not list(tmp_path.iterdir())


def test_hosts_with_unequal_devices_say_so(start, tmp_path):
    counts = iter("12")

    def unequal(*arguments):
        return start(*arguments, command="sweep", JAX_NUM_CPU_DEVICES=next(counts))

    first, _ = hosts(unequal, tmp_path, "--actions=20", "--valid=10")
    assert "the hosts have [1, 2] devices" in finish(first, 1)[1]


def test_two_hosts_sweep_as_one_does(start, tmp_path):
    flags = ["--actions=20", "--valid=10", "--seeds=5", "--episodes=3", "--agent=thesis"]
    for host in hosts(start, tmp_path, *flags, command="sweep"):
        finish(host)
    finish(start(*flags, f"--out={tmp_path}/one", command="sweep"))
    assert (tmp_path / "0/episodes.csv").read_text() == (tmp_path / "one/episodes.csv").read_text()
    assert len((tmp_path / "0/runs.jsonl").read_text().splitlines()) == 5
    assert not (tmp_path / "1").exists()


@pytest.mark.parametrize(
    "flags, message",
    [
        ("--process_id=1", "go together"),
        ("--coordinator=a --num_processes=2 --process_id=0", "HOST:PORT"),
        ("--coordinator=127.0.0.1:1 --num_processes=2 --process_id=2", "must be below"),
    ],
)
def test_bad_host_flags_are_refused_before_anyone_is_called(flags, message, capsys):
    assert vqapc("sweep", *flags.split()) == 1
    assert message in capsys.readouterr().err
