"""Train VQ-APC on all local devices. The same command goes on from the last checkpoint."""

import collections
import sys

from launch.command import Command, CommonFlags
from launch.flags import Flags, Group
from launch.run_folder import open_run
from launch.stages import model
from launch.stages.stage import plan


def main(flags: Flags) -> None:
    common, trainer = flags.get(CommonFlags), model.ModelStage(flags)
    with open_run(common, plan("train", [trainer])) as run:
        # Encoding the audio once measures the use of the codebook.
        collections.deque(trainer.encode(run, trainer.model(run, common.seed)), maxlen=0)
    print(model.summary(run), f"Use the model with --checkpoint={run.path}", sep="\n")


COMMAND = Command("train", __doc__, [Group(model.AudioFlags), *model.TRAINING_GROUPS], main)

if __name__ == "__main__":
    COMMAND.launch(sys.argv[1:])
