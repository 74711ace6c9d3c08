"""Run a published experiment again, and print its results beside ours. Writes results.md."""

import dataclasses
import sys

from launch.command import Command, CommonFlags
from launch.experiments import grounding, learning, segmentation
from launch.flags import Flags, Group
from launch.run_folder import open_run
from launch.stages.stage import plan
from vqapc_jax.errors import InputError
from vqapc_jax.files import write_text
from vqapc_jax.settings import Config, setting

# Each has `EXPERIMENTS`, and the flags that they read as `GROUPS`.
_MODULES = [learning, segmentation, grounding]
_MODULE_OF = {name: module for module in _MODULES for name in module.EXPERIMENTS}


@dataclasses.dataclass(frozen=True)
class ExperimentFlags(Config):
    experiment: str | None = setting(None, "Which experiment to run.", choices=[*_MODULE_OF])


_GROUPS = {group.config: group for module in _MODULES for group in module.GROUPS}


def main(flags: Flags) -> None:
    common, options = flags.get(CommonFlags), flags.get(ExperimentFlags)
    if options.experiment is None:
        raise InputError(f"--experiment is required: choose from {', '.join(_MODULE_OF)}")
    module = _MODULE_OF[options.experiment]
    for group in _GROUPS.values():
        if group not in module.GROUPS and (idle := [*flags.given(group.config)]):
            raise InputError(f"--{group.prefix}{idle[0]} has no effect on this experiment")
    experiment = module.EXPERIMENTS[options.experiment](flags)
    experiment.settings["experiment"] = options
    with open_run(common, plan("reproduce", [experiment], ["results.md"])) as run:
        results = experiment.run(run, common.seed).rstrip("\n")
        write_text(run.path / "results.md", results + "\n")
    print(results, f"Wrote {run.path / 'results.md'}", sep="\n\n")


COMMAND = Command("reproduce", __doc__, [Group(ExperimentFlags), *_GROUPS.values()], main)

if __name__ == "__main__":
    COMMAND.launch(sys.argv[1:])
