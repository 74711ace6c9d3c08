"""The experiments of Wang and Hasegawa-Johnson (2020): words from captions and regions."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax
from jaxtyping import Array

from launch.experiments import Experiment, markdown_table, published
from launch.ground import DEMO_CAPTIONS
from launch.harness.flags import Flags
from launch.harness.progress import bar, share_bar
from launch.harness.run_folder import Plan, RunFolder, local_models, one_file
from launch.options import CaptionFlags
from launch.report.summaries import NAMES
from segmentation.adaptor_grammar import GrammarConfig
from segmentation.eskmeans import ESKMeansConfig
from segmentation.multimodal import baselines, grounder
from segmentation.multimodal.captions import Caption, read_captions
from segmentation.multimodal.config import (
    EncoderOptions,
    GroundingConfig,
    InputConfig,
    RecogniserConfig,
    SupervisedConfig,
)
from segmentation.multimodal.ctc import error_rate
from segmentation.multimodal.inputs.audio import read_caption_audio
from segmentation.multimodal.inputs.base import InputEncoder, number, vocabulary
from segmentation.multimodal.scoring import Scores, score_phone_words, score_results
from segmentation.multimodal.segments import Segments, cepstra
from vqapc_jax.core import Config, InputError, setting

# The landmarks are phones here, and a word has more of those than of syllables.
_ESKMEANS = ESKMeansConfig(clusters=65, max_syllables=12, iterations=20)


class SpokenFlags(Config):
    """The multimodal experiment."""

    spoken_captions: Path | None = setting(
        None, "Captions with audio and images, for Tables 2 and 3. Unset, --captions if they have."
    )


class System(NamedTuple):
    method: str  # a grounding model, or a baseline that is not given the regions
    speech: str
    regions: str | None = None


def _compare(table: Mapping[str, Any], ours: Mapping[str, Scores]) -> str:
    """Each cell is the paper's figure and then ours."""

    def cell(row: Mapping[str, Any], measure: str) -> str:
        scale, style = (1, ".2f") if measure == "word_phones" else (100, ".1f")
        found = ours.get("_".join(row.get("system", ())), {}).get(measure)
        values = row.get(measure), None if found is None else scale * found
        return " / ".join("-" if value is None else format(value, style) for value in values)

    rows = [[row["title"], *(cell(row, m) for m in table["measures"])] for row in table["rows"]]
    return markdown_table(
        table["title"], ["paper / here", *(NAMES[m] for m in table["measures"])], rows
    )


def _read_labelled(path: Path) -> list[Caption]:
    captions = read_captions(path)
    for caption in captions:
        if None in (caption.concepts, caption.phones, caption.reference.alignment):
            raise InputError(f"{caption.place}: the tables need concepts, phones and an alignment")
    if not any(any(caption.reference.alignment or ()) for caption in captions):
        raise InputError(f"{path}: no phone is aligned to a concept")
    return captions


class Multimodal(Experiment):
    configs = (
        *(CaptionFlags, SupervisedConfig, SpokenFlags),
        *(GroundingConfig, GrammarConfig, RecogniserConfig, ESKMeansConfig),
    )

    def __init__(self, flags: Flags, plan: Plan) -> None:
        if "model" in flags.given(GroundingConfig):
            raise InputError("--model has no effect on this experiment, which runs both")
        source, spoken = flags.get(CaptionFlags), flags.get(SpokenFlags)
        supervised, recogniser = flags.get(SupervisedConfig), flags.get(RecogniserConfig)
        self._options = EncoderOptions(InputConfig(), supervised, recogniser)
        self._path = source.captions or spoken.spoken_captions or DEMO_CAPTIONS
        self._written = self._spoken = _read_labelled(self._path)
        if spoken.spoken_captions:
            self._spoken = _read_labelled(spoken.spoken_captions)
        elif not any(caption.audio for caption in self._written):
            self._spoken = []
        transcribed = read_captions(supervised.transcribed) if supervised.transcribed else []
        speech, regions = grounder.choose_encoders(self._spoken, InputConfig("resample"))
        grounder.choose_encoder("speech", "ctc_phones", []).check_training(
            self._spoken, self._options
        )
        self._image, self._config = (
            regions.kind,
            grounder.scaled_for(flags.get(GroundingConfig), speech),
        )
        self._grammar, self._eskmeans = flags.get(GrammarConfig), flags.over(_ESKMEANS)
        plan.settings |= {"captions": source, "source": supervised, "spoken": spoken}
        plan.settings |= {"grounding": self._config, "recogniser": recogniser}
        plan.settings |= {"grammar": self._grammar, "eskmeans": self._eskmeans}
        plan.inputs |= {
            "captions": one_file(self._path),
            "spoken_captions": one_file(spoken.spoken_captions)
            | grounder.check_files(self._spoken),
            "transcribed": one_file(supervised.transcribed) | grounder.check_files(transcribed),
        }
        if "resnet" in regions.reads:
            plan.inputs |= local_models("resnet", supervised.resnet)

    def _captions(self, speech_kind: str) -> Sequence[Caption]:
        return self._written if speech_kind == "phones" else self._spoken

    def _baseline(self, system: System, said: Sequence[Segments], key: Array) -> Scores:
        captions = self._captions(system.speech)
        if system.method == "ag":
            placed = [caption.time_array for caption in captions]
            with bar("Sampling", self._grammar.chains * self._grammar.sweeps, "sweep") as progress:
                words = baselines.grammar_words(said, placed, self._grammar, key, progress.update)
        else:
            audio = read_caption_audio(captions, progress=share_bar)
            frames, spans = zip(*((cepstra(a.log_mel), a.spans) for a in audio), strict=True)
            words = baselines.eskmeans_words(frames, spans, self._eskmeans, key)
        return score_phone_words(captions, words)

    def run(self, run: RunFolder) -> str:
        encoder_key, model_key = jax.random.split(key := jax.random.key(run.seed))
        tables = published("grounding")["tables"]
        shown = tables[: 1 if not self._spoken else 2 if self._image == "concepts" else 3]

        @functools.cache
        def encode(side: str, kind: str, written: bool) -> tuple[InputEncoder, list[Segments]]:
            captions = self._written if written else self._spoken
            encoder = grounder.choose_encoder(side, kind, captions)
            if kind == "ctc_mean":  # One recogniser serves both.
                trained, _ = encode(side, "ctc_phones", written)
                encoder.settings, encoder.network = trained.settings, trained.network
            else:
                encoder.fit(captions, self._options, encoder_key, share_bar)
            return encoder, encoder.encode(captions, share_bar)

        def score(system: System) -> Scores:
            captions, written = self._captions(system.speech), system.speech == "phones"
            speech = encode("speech", system.speech, written)
            if not system.regions:
                return self._baseline(system, speech[1], model_key)
            kind = self._image if system.regions == "image" else system.regions
            encoded = grounder.EncodedCaptions(captions, *speech, *encode("regions", kind, written))
            config = dataclasses.replace(self._config, model=system.method)
            trained = grounder.train_grounder(encoded, key, config, progress=share_bar)
            return score_results(captions, trained.align(encoded))

        for system in (
            row["system"] for table in shown for row in table["rows"] if "system" in row
        ):
            with run.timed(name := "_".join(system)):
                run.metrics[name] = score(System(*system))
        if self._spoken:
            recogniser, recognised = encode("speech", "ctc_phones", False)
            run.metrics["phone_error_rate"] = error_rate(
                number([caption.phones for caption in self._spoken], recogniser.settings["phones"]),
                [each.values for each in recognised],
            )
        parts = [_compare(table, run.metrics) for table in tables]
        if shown != tables:
            parts.append("For the rest, give --spoken_captions from `vqapc make_captions --coco`.")
        return "\n\n".join([*parts, self._differences(run)])

    def _differences(self, run: RunFolder) -> str:
        def describe(captions: Sequence[Caption], system: str) -> str:
            return (
                f"{len(captions)} captions, {len(vocabulary(c.concepts for c in captions))} "
                f"concepts, {run.metrics[system]['true_word_phones']:.2f} phones a word"
            )

        theirs = "2541 captions, 65 concepts, 5.56 phones a word"
        rows = [
            ["Table 1", theirs, describe(self._written, "word_phones_concepts")],
            ["Order of regions", "that of the words", "never used"],
        ]
        if self._spoken:
            regions = [region for caption in self._spoken for region in caption.regions or ()]
            others = self._options.supervised.transcribed
            teacher = "other captions" if others else "these captions' own phones"
            errors = f"{run.metrics['phone_error_rate']:.0%} phone errors, trained on {teacher}"
            source = "ResNet-34" if self._image == "resnet" else "the captions' own features"
            distinct = f"{len(set(regions))} distinct in {len(regions)} places; {source}"
            rows += [
                ["Tables 2 and 3", theirs, describe(self._spoken, "word_resample_concepts")],
                ["Speech", "words cut from SpeechCOCO's sentences", "the captions' audio"],
                ["Recogniser", "20% phone errors, trained on other captions", errors],
                ["Regions", "up to 200 of each class; ResNet-34", distinct if regions else "none"],
            ]
        note = "\n\nThis is the demo, which is far easier than the paper's data."
        table = markdown_table("Where the data differ", ["", "paper", "here"], rows)
        return table + note * (self._path == DEMO_CAPTIONS)
