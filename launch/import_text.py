"""Turn a segmentation of the prepared text that `export` wrote into times. Writes words.wrd."""

import dataclasses
import sys
from pathlib import Path

from launch.command import Command, CommonFlags
from launch.flags import Flags, Group, required
from launch.run_folder import Plan, one_file, open_run
from segmentation.alignments import alignment_files, read_alignment
from segmentation.labels import without_silence
from segmentation.timed_text import time_words
from segmentation.wrd import write_wrd
from vqapc_jax.files import read_lines
from vqapc_jax.settings import Config, setting


@dataclasses.dataclass(frozen=True)
class ImportFlags(Config):
    text: Path | None = setting(None, "The segmented text, from any WordSeg algorithm.")
    units: Path | None = setting(None, "The units from which the prepared text was exported.")


def main(flags: Flags) -> None:
    common, options = flags.get(CommonFlags), flags.get(ImportFlags)
    text, source = required(options.text, "text"), required(options.units, "units")
    units = without_silence(read_alignment(source, "units", phones=True))
    words = time_words(read_lines(text), units, place=str(text))
    inputs = {"text": one_file(text), "units": alignment_files(source, phones=True)}
    with open_run(common, Plan("import_text", {"import": options}, inputs, ["words.wrd"])) as run:
        write_wrd(run.path / "words.wrd", words)
        run.metrics |= {"segments": len(words), "clusters": len({word.label for word in words})}
    print(f"Wrote {len(words)} words to {run.path / 'words.wrd'}")


COMMAND = Command("import_text", __doc__, [Group(ImportFlags)], main)

if __name__ == "__main__":
    COMMAND.launch(sys.argv[1:])
