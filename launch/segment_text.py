"""Cut WordSeg prepared text into words. Writes segmented.txt, line for line."""

import jax

from launch.harness.command import Command
from launch.harness.flags import Flags, required
from launch.harness.progress import bar
from launch.harness.run_folder import Plan, one_file, open_run
from launch.options import TextFlags
from segmentation.adaptor_grammar import GrammarConfig
from segmentation.adaptor_grammar.sampler import segment_ag
from segmentation.formats.wordseg import format_segmented, read_prepared
from segmentation.tp import TPConfig, segment_tp
from vqapc_jax.core.files import write_text


def main(flags: Flags, plan: Plan) -> None:
    plan.settings["text"] = options = flags.get(TextFlags)
    grammar, tp = flags.get(GrammarConfig), flags.get(TPConfig)
    path = required(options.text, "text")
    text = read_prepared(path)
    train = read_prepared(options.train_text) if options.train_text else None
    plan.settings |= {"grammar": grammar, "tp": tp}
    plan.inputs = {"text": one_file(path), "train_text": one_file(options.train_text)}
    plan.outputs = ["segmented.txt"]
    with open_run(plan) as run:
        with run.timed("segmentation"):
            if options.method == "tp":
                parses = segment_tp(text, tp, train=train)
            else:
                key = jax.random.key(run.seed)
                with bar("Sampling", grammar.chains * grammar.sweeps, "sweep") as progress:
                    parses = segment_ag(text, grammar, key, train=train, on_sweeps=progress.update)
        write_text(run.path / "segmented.txt", format_segmented(parses))
        words = [word for parse in parses for word in parse]
        run.metrics |= {"utterances": len(text), "tokens": len(words), "types": len(set(words))}
    print(f"Wrote {len(words)} words of {len(set(words))} types to {run.path / 'segmented.txt'}")


COMMAND = Command("segment_text", [TextFlags, GrammarConfig, TPConfig], main)

if __name__ == "__main__":
    COMMAND.launch()
