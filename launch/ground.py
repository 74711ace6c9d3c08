"""Learn words from captions and their image regions, and align the two.

Writes alignments.jsonl, report.html and model.npz. With no flags it runs on a small demo.
"""

import dataclasses
import functools
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import jax

from launch.command import Command, CommonFlags
from launch.flags import Flags, Group
from launch.grounding import inputs, learning, speech
from launch.grounding.inputs import CaptionFlags, InputFlags, RegionEncoder
from launch.grounding.measures import shown_scores
from launch.report.grounding import check_shown, write_report
from launch.run_folder import Plan, local_models, one_file, open_run
from launch.stages.word_summary import some_of
from segmentation.multimodal.batches import Pair, usable
from segmentation.multimodal.captions import Caption, read_captions, write_json_lines
from segmentation.multimodal.config import GroundingConfig
from segmentation.multimodal.ctc import RecogniserConfig
from segmentation.multimodal.model import Model
from segmentation.multimodal.model_file import load_model, save_model
from segmentation.multimodal.results import as_record
from segmentation.multimodal.scoring import has_phone_scores, score_results
from segmentation.multimodal.segments import Segments
from vqapc_jax.checkpoints import latest_files
from vqapc_jax.errors import InputError
from vqapc_jax.settings import Config, setting

_MODEL_FILE = "model.npz"


@dataclasses.dataclass(frozen=True)
class TrainedFlags(Config):
    trained: Path | None = setting(
        None, "The --out folder of an earlier run, whose model aligns these captions untouched."
    )


_TRAINING_GROUPS = [Group(InputFlags), Group(GroundingConfig), Group(RecogniserConfig, "ctc_")]


class _Loaded(NamedTuple):
    model: Model
    hearing: speech.SpeechEncoder
    seeing: RegionEncoder


def _load(path: Path, flags: Flags) -> _Loaded:
    given = flags.given(CaptionFlags)
    idle = [group.prefix + name for group in _TRAINING_GROUPS for name in flags.given(group.config)]
    if idle := idle + [name for name in ("transcribed", "crop_pixels") if name in given]:
        raise InputError(f"--{idle[0]} has no effect with --trained, which trains nothing")
    model, notes, weights = load_model(path)
    if "speech" not in notes:
        raise InputError(f"{path}: was not written by `vqapc ground`, so its inputs are unknown")
    seeing = RegionEncoder(*notes["regions"])
    if "resnet" in given:
        seeing.settings["resnet"] = given["resnet"]
    kind, settings = notes["speech"]
    return _Loaded(model, speech.restore(kind, settings, weights), seeing)


def _warn(captions: Sequence[Caption], trouble: str) -> list[str | int]:
    ids = [caption.id for caption in captions]
    if ids:
        print(f"{trouble}: caption {some_of(ids)}", file=sys.stderr)
    return ids


def main(flags: Flags) -> None:
    common, source, options = flags.get(CommonFlags), flags.get(CaptionFlags), flags.get(InputFlags)
    trained, recogniser = flags.get(TrainedFlags), flags.get(RecogniserConfig)
    saved = trained.trained
    saved = saved / _MODEL_FILE if saved and saved.is_dir() else saved
    loaded = _load(saved, flags) if saved else None
    path = source.captions or inputs.DEMO
    captions = transcribed = read_captions(path)
    speech_kind = inputs.choose(
        captions, "speech", loaded.hearing.kind if loaded else options.speech
    )
    region_kind = inputs.choose(
        captions, "regions", loaded.seeing.kind if loaded else options.regions
    )
    config = learning.config_for(flags, speech_kind)
    if not loaded and not any(caption.names for caption in captions):
        raise InputError(f"{path}: no caption has regions")
    files = {"captions": one_file(path) | inputs.check_files(captions), "trained": one_file(saved)}
    if source.transcribed and not speech_kind.startswith("ctc"):
        raise InputError("--transcribed has no effect without --speech=ctc_mean or ctc_phones")
    if source.transcribed:
        transcribed = read_captions(source.transcribed)
        files["transcribed"] = one_file(source.transcribed) | inputs.check_files(transcribed)
    if speech_kind.startswith("ctc") and not loaded:
        inputs.check_transcribed(transcribed)
    if options.checkpoint:
        if speech_kind != "units":
            raise InputError("--checkpoint has no effect without --speech=units")
        files["checkpoint"] = latest_files(options.checkpoint)

    settings: dict[str, Config] = {"source": source, "trained": trained, "inputs": options}
    settings |= {"grounding": config, "recogniser": recogniser}
    outputs = ["alignments.jsonl", "report.html", *([] if loaded else [_MODEL_FILE])]
    encoder_key, model_key = jax.random.split(jax.random.key(common.seed))
    seeing = loaded.seeing if loaded else inputs.fit_regions(region_kind, captions, source)
    if region_kind == "resnet":
        files |= local_models("resnet", seeing.settings["resnet"])
    expected = loaded and (loaded.model.inputs.speech_width, loaded.model.inputs.region_width)

    @functools.cache
    def perceive() -> tuple[speech.SpeechEncoder, list[Segments], list[Pair]]:
        """All that bad input can stop, so that it comes before --overwrite deletes."""
        check_shown(captions)
        shown = inputs.encode_regions(seeing, captions)
        hearing = (
            loaded.hearing
            if loaded
            else inputs.fit_speech(
                speech_kind, captions, transcribed, options, recogniser, encoder_key
            )
        )
        said = speech.encode_speech(hearing, captions)
        if not usable(pairs := learning.make_pairs(captions, said, shown), expected) and not loaded:
            raise InputError(f"{path}: no caption has both speech and regions")
        return hearing, said, pairs

    with open_run(common, Plan("ground", settings, files, outputs, [perceive])) as run:
        with run.timed("features"):
            hearing, said, pairs = perceive()
        bare = [caption for caption in captions if not caption.names]
        unreachable = [c for c in captions if c.names and c.reference.concepts - {*c.names}]
        silent = [c for c, pair in zip(captions, pairs, strict=True) if not len(pair.speech)]
        run.metrics |= {
            "captions": len(captions),
            "speech": speech_kind,
            "regions": region_kind,
            "without_regions": _warn(bare, "Aligned to nothing, for lack of regions"),
            "without_speech": _warn(silent, "Aligned to nothing, for lack of speech"),
            "unreachable": _warn(unreachable, "The reference names a concept that no region has"),
        }
        if loaded:
            model = loaded.model
        else:
            with run.timed("learning"):
                model, run.metrics["log_likelihood"] = learning.learn(pairs, config, model_key)
            notes = {"speech": hearing[:2], "regions": seeing}
            save_model(run.path / _MODEL_FILE, model, notes, hearing.network)
        with run.timed("aligning"):
            results = learning.align_captions(model, captions, said, pairs)
        write_json_lines(run.path / "alignments.jsonl", map(as_record, captions, results))
        with run.timed("scoring"):
            run.metrics |= score_results(captions, results)
        left_out = [
            caption
            for caption, result in zip(captions, results, strict=True)
            if "accuracy" in run.metrics and not has_phone_scores(caption, result)
        ]
        run.metrics["not_in_accuracy"] = _warn(left_out, "Not in the accuracy and F1 scores")
        scores = shown_scores(run.metrics)
        write_report(run.path / "report.html", path.name, captions, results, scores)
    print(f"Aligned {len(captions)} captions (--speech={speech_kind} --regions={region_kind})")
    if scores:
        print(", ".join(f"{name} {value}" for name, value in scores.items()))
    print(f"Wrote {run.path / 'alignments.jsonl'} and {run.path / 'report.html'}")


COMMAND = Command(
    "ground", __doc__, [Group(CaptionFlags), Group(TrainedFlags), *_TRAINING_GROUPS], main
)

if __name__ == "__main__":
    COMMAND.launch(sys.argv[1:])
