"""Build the multimodal paper's captions: image regions, and their spoken names.

Give --coco for photographs with synthetic speech, or --mnist and --clips for handwritten digits
with real speech. Writes captions.jsonl, and held_out.jsonl, which shares no region or clip with it.
"""

import numpy as np

from launch.harness.command import Command
from launch.harness.flags import Flags, required
from launch.harness.progress import share_bar
from launch.harness.run_folder import Plan, check_outside, local_models, one_file, open_run
from rl.listeners.sphinx import SphinxAligner
from rl.task import DIGITS
from segmentation.multimodal.config import CaptionSetConfig
from segmentation.multimodal.datasets.coco import Photographs
from segmentation.multimodal.datasets.composing import CaptionSource, write_caption_set
from segmentation.multimodal.datasets.mnist import Digits
from vqapc_jax.core import InputError


def main(flags: Flags, plan: Plan) -> None:
    plan.settings["builder"] = options = flags.get(CaptionSetConfig)
    rng = np.random.default_rng(plan.common.seed)
    source: CaptionSource
    if options.coco and not options.mnist and not options.clips:
        source = Photographs(options.coco, options, rng)
        plan.inputs |= {"coco": one_file(options.coco), **local_models("voices", *options.voices)}
    elif options.mnist and not options.coco:
        check_outside(plan.common.out, clips := required(options.clips, "clips"), "clips")
        source = digits = Digits(options.mnist, clips, DIGITS, options, SphinxAligner().locate, rng)
        plan.inputs |= digits.inputs
    else:
        raise InputError("give either --coco, or --mnist and --clips")
    if len(source.classes) < options.regions:
        raise InputError(
            f"--regions is {options.regions}, and only {len(source.classes)} classes are usable"
        )
    plan.outputs = ["captions.jsonl", "held_out.jsonl", "audio", "digits"]
    plan.checks = [source.check]
    with open_run(plan) as run:
        counts = write_caption_set(source, options, run.path, rng, share_bar)
        run.metrics |= counts | {"classes": len(source.classes)}
    for stem, count in counts.items():
        print(f"Wrote {count} captions of {len(source.classes)} classes to {run.path / stem}.jsonl")


COMMAND = Command("make_captions", [CaptionSetConfig], main)

if __name__ == "__main__":
    COMMAND.launch()
