"""Cut recordings into units.wrd and words.wrd, without labels."""

import sys

from launch.harness.command import Command
from launch.harness.flags import Flags
from launch.harness.run_folder import Plan, open_run
from launch.options import AudioFlags, CheckpointFlags, CommonFlags
from launch.stages import model, words
from launch.stages.word_summary import word_summary


def main(flags: Flags) -> None:
    common, plan = flags.get(CommonFlags), Plan("segment")
    encoder = model.ModelStage(flags, plan, flags.get(CheckpointFlags).checkpoint)
    finder = words.WordStage(flags, plan, encoder)
    with open_run(common, plan) as run:
        trained = encoder.model(run, common.seed)
        finder.discover(run, trained, list(encoder.encode(run, trained)), common.seed)
    print(model.summary(run), word_summary(run), f"Wrote {run.path / 'words.wrd'}", sep="\n")


COMMAND = Command("segment", [AudioFlags, CheckpointFlags, *words.WORDS, *model.TRAINING], main)

if __name__ == "__main__":
    COMMAND.launch(sys.argv[1:])
