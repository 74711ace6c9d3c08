"""Train VQ-APC on all devices of all hosts. The same command goes on after a stop."""

import shlex

from launch.harness.command import Command
from launch.harness.flags import Flags
from launch.harness.hosts import HostFlags
from launch.harness.run_folder import Plan, open_run
from launch.options import AudioFlags
from launch.stages import model

_VALIDATION = (
    "Validation L1: {validation_l1:.4f}, against {copy_l1:.4f} for copying the last frame; "
    "the best, {best_validation_l1:.4f}, was at step {best_step}"
)


def main(flags: Flags, plan: Plan) -> None:
    plan.may_grow = "steps", "epochs"
    trainer = model.ModelStage(flags, plan)
    with open_run(plan) as run:
        trainer.measure_codes(run, trainer.model(run))
    print(model.summary(run))
    if "copy_l1" in run.metrics:
        print(_VALIDATION.format(**run.metrics))
    print(f"Use the model with --checkpoint={shlex.quote(str(run.path))}")


COMMAND = Command("train", [AudioFlags, *model.TRAINING, HostFlags], main)

if __name__ == "__main__":
    COMMAND.launch()
