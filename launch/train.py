"""Train VQ-APC on all devices of one or more hosts. The same command goes on where it stopped."""

import shlex
import sys

from launch.command import Command, CommonFlags
from launch.flags import Flags, Group
from launch.hosts import HostFlags
from launch.run_folder import open_run
from launch.stages import model
from launch.stages.stage import plan

_GROUPS = [Group(model.AudioFlags), *model.TRAINING_GROUPS, Group(HostFlags)]
_VALIDATION = (
    "Validation L1: {validation_l1:.4f}, against {copy_l1:.4f} for copying the last frame; "
    "the best, {best_validation_l1:.4f}, was at step {best_step}"
)


def main(flags: Flags) -> None:
    common, trainer = flags.get(CommonFlags), model.ModelStage(flags)
    with open_run(common, plan("train", [trainer])) as run:
        trainer.measure_codes(run, trainer.model(run, common.seed))
    print(model.summary(run))
    if "copy_l1" in run.metrics:
        print(_VALIDATION.format(**run.metrics))
    print(f"Use the model with --checkpoint={shlex.quote(str(run.path))}")


COMMAND = Command("train", __doc__, _GROUPS, main)

if __name__ == "__main__":
    COMMAND.launch(sys.argv[1:])
