"""Cut recordings into units.wrd and words.wrd, without labels."""

from launch.harness.command import Command
from launch.harness.flags import Flags
from launch.harness.run_folder import Plan, open_run
from launch.options import AudioFlags, CheckpointFlags
from launch.report.summaries import word_summary
from launch.stages import model, words


def main(flags: Flags, plan: Plan) -> None:
    encoder = model.ModelStage(flags, plan, flags.get(CheckpointFlags).checkpoint)
    finder = words.WordStage(flags, plan, encoder)
    with open_run(plan) as run:
        trained = encoder.model(run)
        finder.discover(run, trained, list(encoder.encode(run, trained)))
    print(model.summary(run), word_summary(run), f"Wrote {run.path / 'words.wrd'}", sep="\n")


COMMAND = Command("segment", [AudioFlags, CheckpointFlags, *words.WORDS, *model.TRAINING], main)

if __name__ == "__main__":
    COMMAND.launch()
