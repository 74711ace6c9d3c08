"""Cut WordSeg prepared text into words. Writes segmented.txt, line for line."""

import jax

from launch.harness.command import Command
from launch.harness.flags import Flags, required
from launch.harness.progress import share_bar
from launch.harness.run_folder import Plan, one_file, open_run
from launch.options import TextFlags
from segmentation.adaptor_grammar import GrammarConfig
from segmentation.formats.wordseg import format_segmented, read_prepared
from segmentation.methods import make_segmenter
from segmentation.tp import TPConfig
from segmentation.units.segmenters import UnitSegmenter
from vqapc_jax.core.files import write_text


def main(flags: Flags, plan: Plan) -> None:
    plan.settings["text"] = options = flags.get(TextFlags)
    configs = {"grammar": flags.get(GrammarConfig), "tp": flags.get(TPConfig)}
    segmenter = make_segmenter(options.method, **configs)
    assert isinstance(segmenter, UnitSegmenter)
    path = required(options.text, "text")
    text = read_prepared(path)
    train = read_prepared(options.train_text) if options.train_text else None
    plan.settings |= configs
    plan.inputs = {"text": one_file(path), "train_text": one_file(options.train_text)}
    plan.outputs = ["segmented.txt"]
    with open_run(plan) as run:
        with run.timed("segmentation"), share_bar("Finding words") as advance:
            parses = segmenter.segment_text(text, jax.random.key(plan.common.seed), train, advance)
        write_text(run.path / "segmented.txt", format_segmented(parses))
        words = [word for parse in parses for word in parse]
        run.metrics |= {"utterances": len(text), "tokens": len(words), "types": len(set(words))}
    print(f"Wrote {len(words)} words of {len(set(words))} types to {run.path / 'segmented.txt'}")


COMMAND = Command("segment_text", [TextFlags, GrammarConfig, TPConfig], main)

if __name__ == "__main__":
    COMMAND.launch()
