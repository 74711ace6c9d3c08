"""Cut recordings into units.wrd and words.wrd, without labels."""

from launch.harness.command import Command
from launch.harness.flags import Flags
from launch.harness.run_folder import Plan, open_run
from launch.report.summaries import word_summary
from launch.stages import encoding, model, words


def main(flags: Flags, plan: Plan) -> None:
    source = encoding.EncoderStage(flags, plan)
    finder = words.WordStage(flags, plan, source)
    with open_run(plan) as run:
        encoder = source.encoder(run)
        finder.discover(run, encoder, source.encode_all(run, encoder))
    print(model.summary(run), word_summary(run), f"Wrote {run.path / 'words.wrd'}", sep="\n")


COMMAND = Command("segment", [*encoding.ENCODING, *words.WORDS, *model.TRAINING], main)

if __name__ == "__main__":
    COMMAND.launch()
