"""Cut recordings into units and words, without labels. Writes units.wrd and words.wrd."""

import sys

from launch.command import Command, CommonFlags
from launch.flags import Flags, Group
from launch.run_folder import open_run
from launch.stages import model, words
from launch.stages.stage import plan
from launch.stages.word_summary import word_summary

_GROUPS = [
    Group(model.AudioFlags),
    Group(model.CheckpointFlags),
    *words.WORD_GROUPS,
    *model.TRAINING_GROUPS,
]


def main(flags: Flags) -> None:
    common = flags.get(CommonFlags)
    encoder = model.ModelStage(flags, flags.get(model.CheckpointFlags).checkpoint)
    finder = words.WordStage(flags, encoder.recordings)
    with open_run(common, plan("segment", [encoder, finder])) as run:
        trained = encoder.model(run, common.seed)
        finder.discover(run, trained, list(encoder.encode(run, trained)), common.seed)
    print(model.summary(run), word_summary(run), f"Wrote {run.path / 'words.wrd'}", sep="\n")


COMMAND = Command("segment", __doc__, _GROUPS, main)

if __name__ == "__main__":
    COMMAND.launch(sys.argv[1:])
