"""Running a command in this process, and reading what it wrote."""

import csv
import importlib
import json

from vqapc_jax.training.log import read_log

# Five rows do not divide between the devices, and the clips are not all as long as a window.
ONE_LAYER = [
    *("--rnn_num_layers=1", "--rnn_hidden_size=8", "--code_dim=8", "--codebook_size=4"),
    *("--batch_size=5", "--window_frames=40"),
]
TINY = [
    "--rnn_hidden_size=16",
    "--code_dim=16",
    "--codebook_size=8",
    "--batch_size=6",
    "--steps=30",
]
QUICK = [
    "--seeds=3",
    "--episodes=4",
    "--method=tp",
    "--unit_s=0.5",
    "--listener=reference",
    "--task=One,two",
]
AWKWARD_NAME = "<b onclick=x>é & $1 {{2}}"


def vqapc(command, *arguments, **named):
    flags = [*arguments, *(f"--{name}={value}" for name, value in named.items())]
    return importlib.import_module(f"launch.{command}").COMMAND.execute(flags)


def table(path, delimiter=","):
    return list(csv.DictReader(path.read_text().splitlines(), delimiter=delimiter))


def metrics(folder):
    return json.loads((folder / "metrics.json").read_text())


def episodes(folder):
    return list(csv.DictReader((folder / "episodes.csv").read_text().splitlines()))


def curve(folder):
    return [(row["step"], row["validation_l1"]) for row in read_log(folder)]
