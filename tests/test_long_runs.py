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

from launch import gpus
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
# As on a TPU slice, the back end numbers the processes otherwise than the coordinator does.
SWAPPED = """
import sys, jax
from jax._src import distributed, xla_bridge
make = xla_bridge.xla_client.make_cpu_client
def swapped(*arguments, node_id, **options):
    return make(*arguments, node_id=1 - node_id, **options)
xla_bridge.xla_client.make_cpu_client = swapped
"""
TRAIN = """
from launch.train import COMMAND
COMMAND.launch(sys.argv[1:])
"""
# A user's program, in which only one host looks at the state, in the middle of a call.
SAVE_ON_A_REPORT = """
import numpy as np
from vqapc_jax import checkpoints, hosts, PRESETS, InputError, ModelConfig, Trainer, TrainingConfig
from launch.hosts import HostFlags, join
address, count, own, out = (argument.split("=")[1] for argument in sys.argv[1:])
join(HostFlags(False, address, int(count), int(own)))
assert hosts.gather(own) == hosts.gather_beside_work(own) == ["1", "0"]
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
# Joins a job on a host with stand-ins for GPUs, and prints those that JAX is to take.
JOIN = """
import os, jax
from launch import gpus, hosts
gpus.visible = lambda: list(os.environ["GPUS"])
jax.default_backend = lambda: "gpu"
hosts.join(hosts.HostFlags(distributed=True))
print(jax.config.read("jax_cuda_visible_devices"), jax.config.jax_enable_compilation_cache)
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


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return f"127.0.0.1:{free.getsockname()[1]}"


def hosts(start, tmp_path, *arguments, second=(), swapped=None, **options):
    """Two processes, by `jax.process_index()`. A `swapped` program has the other's process id."""
    ids = (1, 0) if swapped else (0, 1)
    if swapped:
        options["program"] = ["-c", SWAPPED + swapped]
    shared = [f"--coordinator={free_address()}", "--num_processes=2"]
    own = [[f"--process_id={ids[index]}", f"--out={tmp_path}/{index}"] for index in (0, 1)]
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


def scheduled(start, scheduler, *seen):
    """JAX looks for Open MPI and then SLURM before any cloud, so it asks nobody else."""
    address = free_address()
    shared = {"JAX_COORDINATOR_ADDRESS": address, "JAX_COORDINATOR_BIND_ADDRESS": address}
    for rank, visible in zip("01", seen, strict=True):
        local = rank if seen[0] == seen[1] else "0"
        if scheduler == "slurm":
            own = {"SLURM_JOB_ID": "7", "SLURM_STEP_NODELIST": "localhost", "SLURM_NTASKS": "2"}
            own |= {"SLURM_PROCID": rank, "SLURM_LOCALID": local}
        else:
            own = {"OMPI_MCA_orte_hnp_uri": f"0.0;tcp://{address}", "OMPI_COMM_WORLD_SIZE": "2"}
            own |= {"OMPI_COMM_WORLD_RANK": rank, "OMPI_COMM_WORLD_LOCAL_RANK": local}
        yield start(program=["-c", JOIN], GPUS=visible, **shared, **own)


@pytest.mark.parametrize(
    "scheduler, seen, taken",
    [("slurm", ["abc", "def"], ["0,1,2", "0,1,2"]), ("mpi", ["abcd", "abcd"], ["0,1", "2,3"])],
)
def test_a_job_takes_every_gpu_once_and_no_compilation_cache(start, scheduler, seen, taken):
    printed = [finish(host)[0] for host in list(scheduled(start, scheduler, *seen))]
    assert [each.splitlines()[-1] for each in printed] == [f"{share} False" for share in taken]


def test_processes_that_would_share_a_gpu_are_refused(start):
    for host in list(scheduled(start, "mpi", "a", "a")):
        assert "cannot divide its GPUs evenly" in finish(host, 1)[1]
    assert [gpus.divide(seen) for seen in (["abc", "abc"], ["ab", "bc"])] == [None, None]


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


@pytest.mark.parametrize("spelling", ["--overwrite", "-overwrite", "--overwrite=1", "--flagfile=f"])
def test_a_command_that_may_restart_never_overwrites(spelling, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("f").write_text("--overwrite\n")
    assert vqapc("train", spelling, "--restartable") == 1
    assert "--overwrite would delete the run" in capsys.readouterr().err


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
    command = ["bash", ROOT / "launch" / script, *place, *arguments]
    env = {"PATH": f"{tmp_path}:{os.defpath}", "HOME": str(tmp_path)} | slurm
    refused = subprocess.run([*command, "--overwrite"], env=env, capture_output=True)
    assert (refused.returncode, refused.stdout) == (1, b"")
    printed = subprocess.check_output(command, env=env, text=True)
    arguments.append("--restartable")
    job = [*arguments, "--coordinator=first:20007", "--num_processes=2"]
    expected = [*job, "--process_id=0", *job, "--process_id=1"]
    assert printed.splitlines() == ([*arguments, "--distributed"] if place else expected)
