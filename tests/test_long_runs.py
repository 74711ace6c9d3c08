"""`train` and `sweep` as real processes: killed, terminated, and on two hosts over loopback."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import chex
import numpy as np
import pytest
import soundfile
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from test_commands import metrics, vqapc

from launch.stages.training_log import read_rows
from vqapc_jax import training
from vqapc_jax.checkpoints import latest_validation, load_checkpoint

pytestmark = pytest.mark.xdist_group("processes")

ROOT = Path(__file__).parents[1]
# Five rows do not divide between the devices, and the clips are not all as long as a window.
MODEL = [
    *("--rnn_num_layers=1", "--rnn_hidden_size=8", "--code_dim=8", "--codebook_size=4"),
    *("--batch_size=5", "--window_frames=40"),
]
STEPS = ["--steps=60", "--checkpoint_every=10"]
ENDLESS = ["--steps=1000000", "--checkpoint_every=10"]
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


@pytest.fixture(scope="module")
def audio(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("audio"), np.random.default_rng(0)
    for index, frames in enumerate([6, 37, 38, 39, *rng.integers(40, 200, 10)]):
        soundfile.write(folder / f"{index}.wav", rng.uniform(-1, 1, 240 + 160 * frames), 16000)
    return f"--audio={folder}"


@pytest.fixture
def start():
    with contextlib.ExitStack() as stack:

        def start(*arguments, command="train", program=None, **environment):
            process = subprocess.Popen(
                [sys.executable, *(program or ["-m", f"launch.{command}"]), *arguments],
                cwd=ROOT,
                env=os.environ | {"TQDM_DISABLE": "1", "JAX_PLATFORMS": "cpu"} | environment,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        yield start


def finish(process, status=0):
    out, errors = process.communicate(timeout=200)
    assert process.returncode == status, errors
    return out, errors


def hosts(start, tmp_path, *arguments, second=(), **options):
    with socket.create_server(("127.0.0.1", 0)) as free:
        shared = [f"--coordinator=127.0.0.1:{free.getsockname()[1]}", "--num_processes=2"]
    own = [[f"--process_id={index}", f"--out={tmp_path}/{index}"] for index in (0, 1)]
    return [start(*arguments, *shared, *flags, **options) for flags in (own[0], [*own[1], *second])]


def wait_for(path, process):
    give_up = time.monotonic() + 200
    while not path.exists():
        assert process.poll() is None, process.communicate()
        assert time.monotonic() < give_up, "the run hangs"
        time.sleep(0.01)


def curve(folder):
    return [(row["step"], row["validation_l1"]) for row in read_rows(folder)]


def test_a_run_killed_inside_saves_ends_bit_for_bit_as_an_unbroken_one(start, audio, tmp_path):
    whole, broken = tmp_path / "whole", tmp_path / "broken"
    finish(start(audio, *MODEL, *STEPS, f"--out={whole}"))
    flags = [audio, *MODEL, *STEPS, f"--out={broken}"]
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


def test_two_hosts_save_on_sigterm_go_on_and_equal_one_process(start, audio, tmp_path):
    # SGD, since Adam would hide a gradient of the wrong scale.
    model = [audio, *MODEL, "--optimizer=sgd", "--clip_norm=1e6", "--learning_rate=0.1"]
    flags = [*model, "--checkpoint_every=1000000", "--validate_every=20"]
    other = ["--validate_every=30"]  # The first host's schedule counts.
    first, second = hosts(start, tmp_path, *flags, "--steps=1000000", second=other)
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
    printed = [finish(host)[0] for host in hosts(start, tmp_path, *flags, steps)]
    assert "Validation L1" in printed[0] and "Validation" not in printed[1]
    assert not (tmp_path / "1").exists()

    assert vqapc("train", *flags, steps, out=tmp_path / "one") == 0
    two, one = (load_checkpoint(tmp_path / name).state for name in ("0", "one"))
    assert two.step == one.step == step + 7
    chex.assert_trees_all_close(two.params, one.params, atol=1e-5)
    np.testing.assert_allclose(curve(tmp_path / "0"), curve(tmp_path / "one"), rtol=1e-4)


def test_when_one_host_dies_the_other_ends_with_an_error(start, audio, tmp_path):
    model = [audio, *MODEL, "--optimizer=sgd", "--clip_norm=1e6", "--learning_rate=0.1"]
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


def test_a_loss_that_is_not_finite_keeps_the_last_good_checkpoint(
    audio, tmp_path, monkeypatch, capsys
):
    draw = training.Windows.batch

    def spoilt(self, step, rows):
        batch = draw(self, step, rows)
        batch.features[0, 0, 0] = np.nan if step == 14 else 0
        return batch

    monkeypatch.setattr(training.Windows, "batch", spoilt)
    held = audio.replace("--audio", "--validation_audio")
    assert vqapc("train", audio, held, *MODEL, *STEPS, out=tmp_path) == 1
    assert "not finite at step 15" in capsys.readouterr().err
    assert load_checkpoint(tmp_path).state.step == 10
    monkeypatch.undo()
    assert vqapc("train", audio, held, *MODEL, *STEPS, out=tmp_path) == 0
    assert metrics(tmp_path)["validation_l1"] == curve(tmp_path)[-1][1]

    (tmp_path / "training.jsonl").unlink()
    assert vqapc("train", audio, held, *MODEL, *STEPS, out=tmp_path) == 0
    for left_by_a_kill in ("checkpoints/900/state", "best/checkpoints/900"):
        (tmp_path / left_by_a_kill).mkdir(parents=True)
    assert vqapc("train", audio, *MODEL, "--overwrite", steps=3, out=tmp_path) == 0
    assert load_checkpoint(tmp_path).state.step == latest_validation(tmp_path / "best")[0] == 3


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


@pytest.mark.parametrize("script", ["slurm.sh", "cloud_tpu.sh"])
def test_launch_scripts_hand_awkward_arguments_to_each_host(tmp_path, script):
    """The scheduler, the cloud and `vqapc` are all stand-ins."""
    stand_ins = {
        "vqapc": 'printf "%s\\n" "$@"',
        "scontrol": "echo first; echo second",
        "srun": 'for id in 0 1; do SLURM_PROCID=$id "$@"; done',
        "gcloud": 'for last; do :; done; bash -c "${last#--command=}"',
    }
    for name, body in stand_ins.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)
    (tmp_path / ".bash_profile").write_text(f'PATH="{tmp_path}:$PATH"')
    slurm = {"SLURM_JOB_NODELIST": "any", "SLURM_JOB_ID": "7", "SLURM_JOB_NUM_NODES": "2"}
    arguments = ["train", '--audio=it\'s $(exit 1) a "b"']
    place = ["name", "zone"] * (script == "cloud_tpu.sh")
    printed = subprocess.check_output(
        ["bash", ROOT / "launch" / script, *place, *arguments],
        env={"PATH": f"{tmp_path}:{os.defpath}", "HOME": str(tmp_path)} | slurm,
        text=True,
    )
    job = [*arguments, "--coordinator=first:20007", "--num_processes=2"]
    expected = [*job, "--process_id=0", *job, "--process_id=1"]
    assert printed.splitlines() == ([*arguments, "--distributed"] if place else expected)
