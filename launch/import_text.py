"""Turn what WordSeg made of `export`'s text back into times. Writes words.wrd."""

from launch.harness.command import Command
from launch.harness.flags import Flags, required
from launch.harness.run_folder import Plan, one_file, open_run
from launch.options import ImportFlags
from segmentation.formats.alignments import alignment_files, read_alignment
from segmentation.formats.labels import without_silence
from segmentation.formats.wrd import write_wrd
from segmentation.timed_text import time_words
from vqapc_jax.core.files import read_lines


def main(flags: Flags, plan: Plan) -> None:
    plan.settings["import"] = options = flags.get(ImportFlags)
    text, source = required(options.text, "text"), required(options.units, "units")
    units = without_silence(read_alignment(source, "units", phones=True))
    words = time_words(read_lines(text), units, place=str(text))
    plan.inputs = {"text": one_file(text), "units": alignment_files(source, phones=True)}
    plan.outputs = ["words.wrd"]
    with open_run(plan) as run:
        write_wrd(run.path / "words.wrd", words)
        run.metrics |= {"segments": len(words), "clusters": len({word.label for word in words})}
    print(f"Wrote {len(words)} words to {run.path / 'words.wrd'}")


COMMAND = Command("import_text", [ImportFlags], main)

if __name__ == "__main__":
    COMMAND.launch()
