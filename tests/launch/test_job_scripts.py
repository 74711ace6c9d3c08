import os
import subprocess

import pytest

from tests.helpers.paths import ROOT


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
