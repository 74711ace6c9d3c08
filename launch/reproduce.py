"""Run a published experiment, and write its results beside ours in results.md."""

import pkgutil

from launch.experiments.learning import AS_PUBLISHED
from launch.harness.command import Command
from launch.harness.flags import Flags
from launch.harness.run_folder import Plan, open_run
from launch.options import EXPERIMENTS, ExperimentFlags
from vqapc_jax.config import PRESETS
from vqapc_jax.core import InputError
from vqapc_jax.core.files import write_text

_CLASSES = {
    name: pkgutil.resolve_name(f"launch.experiments.{place}") for name, place in EXPERIMENTS.items()
}
_CONFIGS = [config for experiment in _CLASSES.values() for config in experiment.configs]


def main(flags: Flags, plan: Plan) -> None:
    plan.settings["experiment"] = options = flags.get(ExperimentFlags)
    if options.experiment is None:
        raise InputError(f"--experiment is required: choose from {', '.join(EXPERIMENTS)}")
    chosen = _CLASSES[options.experiment]
    flags.refuse((each for each in _CONFIGS if each not in chosen.configs), "on this experiment")
    experiment = chosen(flags, plan)
    plan.outputs.append("results.md")
    with open_run(plan) as run:
        results = experiment.run(run).rstrip("\n")
        write_text(run.path / "results.md", results + "\n")
    print(results, f"Wrote {run.path / 'results.md'}", sep="\n\n")


COMMAND = Command(
    "reproduce", [ExperimentFlags, *_CONFIGS], main, {**PRESETS, "default": [AS_PUBLISHED]}
)

if __name__ == "__main__":
    COMMAND.launch()
