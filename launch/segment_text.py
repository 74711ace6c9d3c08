"""Cut WordSeg prepared text into words. Writes segmented.txt, line for line."""

import dataclasses
import sys
from pathlib import Path

import jax

from launch.command import Command, CommonFlags
from launch.flags import Flags, Group, required
from launch.progress import bar
from launch.run_folder import Plan, one_file, open_run
from segmentation.adaptor_grammar import GrammarConfig, segment_ag
from segmentation.text import format_segmented, parse_prepared
from segmentation.tp import TPConfig, segment_tp
from vqapc_jax.errors import InputError, blaming
from vqapc_jax.files import read_lines, write_text
from vqapc_jax.limits import UTTERANCE_UNITS, check_limit
from vqapc_jax.settings import Config, setting


@dataclasses.dataclass(frozen=True)
class TextFlags(Config):
    text: Path | None = setting(None, "One utterance a line, with spaces between units.")
    train_text: Path | None = setting(None, "Fit on this text instead, and only apply to --text.")
    method: str = setting(
        "ag", "An adaptor grammar, or transitional probabilities.", choices=("ag", "tp")
    )


def _read(path: Path) -> list[list[str]]:
    utterances = parse_prepared(read_lines(path))
    if not any(utterances):
        raise InputError(f"{path}: holds no units")
    longest = max(utterances, key=len)
    with blaming(f"{path}:{utterances.index(longest) + 1}"):
        check_limit(len(longest), UTTERANCE_UNITS, "units in one utterance")
    return utterances


def main(flags: Flags) -> None:
    common, options = flags.get(CommonFlags), flags.get(TextFlags)
    grammar, tp = flags.get(GrammarConfig), flags.get(TPConfig)
    path = required(options.text, "text")
    text, train = _read(path), _read(options.train_text) if options.train_text else None
    settings = {"text": options, "grammar": grammar, "tp": tp}
    inputs = {"text": one_file(path), "train_text": one_file(options.train_text)}
    with open_run(common, Plan("segment_text", settings, inputs, ["segmented.txt"])) as run:
        with run.timed("segmentation"):
            if options.method == "tp":
                parses = segment_tp(text, tp, train=train)
            else:
                key = jax.random.key(common.seed)
                with bar("Sampling", grammar.chains * grammar.sweeps, "sweep") as progress:
                    parses = segment_ag(text, grammar, key, train=train, on_sweeps=progress.update)
        write_text(run.path / "segmented.txt", format_segmented(parses))
        words = [word for parse in parses for word in parse]
        run.metrics |= {"utterances": len(text), "tokens": len(words), "types": len(set(words))}
    print(f"Wrote {len(words)} words of {len(set(words))} types to {run.path / 'segmented.txt'}")


COMMAND = Command(
    "segment_text", __doc__, [*map(Group, (TextFlags, GrammarConfig, TPConfig))], main
)

if __name__ == "__main__":
    COMMAND.launch(sys.argv[1:])
