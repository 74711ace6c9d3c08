"""Learn words from captions and their image regions, and align the two.

Writes alignments.jsonl, report.html and model.npz. With no flags it runs on a small demo.
"""

import functools
import sys
from collections.abc import Sequence
from pathlib import Path

import jax

from launch.harness.command import Command
from launch.harness.flags import Flags
from launch.harness.progress import share_bar
from launch.harness.run_folder import Plan, RunFolder, local_models, one_file, open_run
from launch.options import CaptionFlags, TrainedFlags
from launch.report.grounding import check_shown, write_report
from launch.report.summaries import label_notice, shown_scores, some_of
from launch.stages.encoding import declare_encoder, describe
from segmentation.multimodal import grounder
from segmentation.multimodal.batches import usable
from segmentation.multimodal.captions import Caption, read_captions
from segmentation.multimodal.config import (
    EncoderOptions,
    GroundingConfig,
    InputConfig,
    RecogniserConfig,
    SupervisedConfig,
)
from segmentation.multimodal.inputs.base import InputEncoder
from segmentation.multimodal.inputs.frames import FromFrames, open_encoder
from segmentation.multimodal.results import Result, as_record
from segmentation.multimodal.scoring import has_phone_scores, score_results
from vqapc_jax.config import EncoderConfig
from vqapc_jax.core import InputError
from vqapc_jax.core.json_lines import write_json_lines
from vqapc_jax.training.checkpoints import latest_files

DEMO_CAPTIONS = Path(__file__).parent / "demo" / "drawn_digits.jsonl"
_TRAINING = [GroundingConfig, InputConfig, EncoderConfig, SupervisedConfig, RecogniserConfig]


def _warn(captions: Sequence[Caption], trouble: str) -> list[str | int]:
    ids = [caption.id for caption in captions]
    if ids:
        print(f"{trouble}: caption {some_of(ids)}", file=sys.stderr)
    return ids


def _load(flags: Flags, plan: Plan) -> grounder.Grounder | None:
    plan.settings["trained"] = options = flags.get(TrainedFlags)
    saved = options.trained and grounder.model_path(options.trained)
    plan.inputs["trained"] = one_file(saved)
    if not saved:
        plan.outputs.append(grounder.MODEL_FILE)
        return None
    places = ["resnet", "encoder", "features", "frame_rate"]
    flags.refuse(_TRAINING, "with --trained, which trains nothing", but=places)
    given = flags.given(SupervisedConfig) | flags.given(EncoderConfig)
    return grounder.load_grounder(saved, **given, cache_dir=plan.common.cache)


def _declare_encoders(plan: Plan, options: EncoderOptions, regions: InputEncoder) -> None:
    """The files that the encoders read."""
    transcribed, checkpoint = options.supervised.transcribed, options.inputs.checkpoint

    if transcribed:
        plan.inputs["transcribed"] = one_file(transcribed) | grounder.check_files(
            read_captions(transcribed)
        )
    if checkpoint:
        plan.inputs["checkpoint"] = latest_files(checkpoint)
    if "resnet" in regions.reads:
        resnet = regions.settings.get("resnet", options.supervised.resnet)
        plan.inputs |= local_models("resnet", resnet)


def _score(run: RunFolder, encoded: grounder.EncodedCaptions, results: Sequence[Result]) -> None:
    captions = encoded.captions
    with run.timed("scoring"):
        run.metrics |= score_results(captions, results)
    bare = [caption for caption in captions if not caption.names]
    silent = [c for c, own in zip(captions, encoded.speech, strict=True) if not len(own.values)]
    unreachable = [c for c in captions if c.names and c.reference.concepts - {*c.names}]
    unscored = [c for c, r in zip(captions, results, strict=True) if not has_phone_scores(c, r)]
    run.metrics |= {
        "without_regions": _warn(bare, "Aligned to nothing, for lack of regions"),
        "without_speech": _warn(silent, "Aligned to nothing, for lack of speech"),
        "unreachable": _warn(unreachable, "The reference names a concept that no region has"),
        "not_in_accuracy": _warn(
            unscored * ("accuracy" in run.metrics), "Not in the accuracy and F1 scores"
        ),
    }


def main(flags: Flags, plan: Plan) -> None:
    plan.settings["captions"] = source = flags.get(CaptionFlags)
    plan.outputs += ["alignments.jsonl", "report.html"]
    loaded, key = _load(flags, plan), jax.random.key(plan.common.seed)
    options = EncoderOptions(
        flags.get(InputConfig),
        flags.get(SupervisedConfig),
        flags.get(RecogniserConfig),
        flags.get(EncoderConfig),
        plan.common.cache,
    )
    captions = read_captions(path := source.captions or DEMO_CAPTIONS)
    speech, regions = (
        loaded[1:3]
        if loaded
        else grounder.choose_encoders(captions, options.inputs, options.encoder)
    )
    config = grounder.scaled_for(flags.get(GroundingConfig), speech)
    if not loaded and not any(caption.names for caption in captions):
        raise InputError(f"{path}: no caption has regions")
    plan.inputs["captions"] = one_file(path) | grounder.check_files(captions)
    if not loaded:
        grounder.check_options(captions, options, speech)
    _declare_encoders(plan, options, regions)
    encoder = None
    if isinstance(speech, FromFrames):
        encoder = open_encoder(speech.config if loaded else options.encoder, captions)
    declare_encoder(plan, options.encoder, encoder)
    plan.settings |= {"inputs": options.inputs, "source": options.supervised}
    plan.settings |= {"grounding": config, "recogniser": options.recogniser}

    @functools.cache
    def encode() -> grounder.EncodedCaptions:
        """All that bad input can stop, so that it comes before --overwrite deletes."""
        check_shown(captions)
        if loaded:
            return loaded.encode(captions, share_bar)
        encoded = grounder.fit_encoders(captions, key, options, share_bar)
        if not usable(encoded.pairs):
            raise InputError(f"{path}: no caption has both speech and regions")
        return encoded

    plan.checks.append(encode)
    with open_run(plan) as run:
        with run.timed("features"), plan.common.using_cache():
            encoded = encode()
        run.metrics |= {"captions": len(captions), "speech": speech.kind, "regions": regions.kind}
        run.metrics |= describe(encoder) if encoder else {}
        if not (trained := loaded):
            with run.timed("learning"):
                trained = grounder.train_grounder(encoded, key, config, progress=share_bar)
            run.metrics["log_likelihood"] = trained.log_likelihood
            trained.save(run.path / grounder.MODEL_FILE)
        with run.timed("aligning"):
            results = trained.align(encoded)
        write_json_lines(run.path / "alignments.jsonl", map(as_record, captions, results))
        _score(run, encoded, results)
        scores = shown_scores(run.metrics)
        write_report(
            run.path / "report.html",
            path.name,
            captions,
            results,
            scores,
            label_notice(run.metrics),
        )
    print(f"Aligned {len(captions)} captions (--speech={speech.kind} --regions={regions.kind})")
    if scores:
        print(
            ", ".join(f"{name} {value}" for name, value in scores.items())
            + label_notice(run.metrics)
        )
    print(f"Wrote {run.path / 'alignments.jsonl'} and {run.path / 'report.html'}")


COMMAND = Command("ground", [CaptionFlags, TrainedFlags, *_TRAINING], main)

if __name__ == "__main__":
    COMMAND.launch()
