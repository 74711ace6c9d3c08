"""Score discovered words against reference words. Writes metrics.json."""

import dataclasses
import sys
from pathlib import Path

from launch.command import Command, CommonFlags
from launch.flags import Flags, Group, required
from launch.run_folder import Plan, one_file, open_run
from launch.stages import words
from segmentation.metrics import score_words
from segmentation.wrd import read_wrd
from vqapc_jax.settings import Config, setting


@dataclasses.dataclass(frozen=True)
class FoundFlags(Config):
    found: Path | None = setting(None, "The discovered words as .wrd.")


def main(flags: Flags) -> None:
    common, truth, result = (
        flags.get(CommonFlags),
        flags.get(words.ReferenceFlags),
        flags.get(FoundFlags),
    )
    reference_path = required(truth.reference, "reference")
    found = read_wrd(required(result.found, "found"))
    reference = words.read_reference(reference_path, [segment.recording for segment in found])
    inputs = {"reference": one_file(truth.reference), "found": one_file(result.found)}
    with open_run(
        common, Plan("evaluate", {"reference": truth, "found": result}, inputs, [])
    ) as run:
        run.metrics |= score_words(reference, found)
    print(words.summary(run))


COMMAND = Command("evaluate", __doc__, [Group(words.ReferenceFlags), Group(FoundFlags)], main)

if __name__ == "__main__":
    COMMAND.launch(sys.argv[1:])
