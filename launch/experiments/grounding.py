"""The experiments of Wang and Hasegawa-Johnson (2020): words from captions and regions."""

import dataclasses
import functools
from collections.abc import Sequence
from pathlib import Path

import jax
import numpy as np
from jaxtyping import Array

from launch.experiments import grounding_tables as tables
from launch.experiments.experiment import Experiment
from launch.experiments.grounding_tables import System
from launch.experiments.segmentation_tables import markdown
from launch.flags import Flags, Group
from launch.grounding import inputs, learning, speech
from launch.grounding.inputs import CaptionFlags
from launch.grounding.sound import read_sounds
from launch.grounding.symbols import number, vocabulary
from launch.progress import bar
from launch.run_folder import RunFolder, local_models, one_file
from segmentation.adaptor_grammar import GrammarConfig
from segmentation.eskmeans import ESKMeansConfig
from segmentation.multimodal import baselines
from segmentation.multimodal.captions import Caption, read_captions
from segmentation.multimodal.config import GroundingConfig
from segmentation.multimodal.ctc import RecogniserConfig, error_rate
from segmentation.multimodal.scoring import Scores, score_phone_words, score_results
from segmentation.multimodal.segments import Segments, cepstra
from vqapc_jax.errors import InputError
from vqapc_jax.settings import Config, setting

# The landmarks are phones here, and a word has more of those than of syllables.
_ESKMEANS = ESKMeansConfig(clusters=65, max_syllables=12, iterations=20)


@dataclasses.dataclass(frozen=True)
class SpokenFlags(Config):
    spoken_captions: Path | None = setting(
        None, "Captions with audio and images, for Tables 2 and 3. Unset, --captions if they have."
    )


GROUPS = [
    *map(Group, (CaptionFlags, SpokenFlags, GroundingConfig, GrammarConfig)),
    Group(RecogniserConfig, "ctc_"),
    Group(ESKMeansConfig, "es_"),
]


def _read_labelled(path: Path) -> list[Caption]:
    captions = read_captions(path)
    for caption in captions:
        if None in (caption.concepts, caption.phones, caption.reference.alignment):
            raise InputError(f"{caption.place}: the tables need concepts, phones and an alignment")
    if not any(any(caption.reference.alignment or ()) for caption in captions):
        raise InputError(f"{path}: no phone is aligned to a concept")
    return captions


class Multimodal(Experiment):
    def __init__(self, flags: Flags) -> None:
        super().__init__(flags)
        if "model" in flags.given(GroundingConfig):
            raise InputError("--model has no effect on this experiment, which runs both")
        self._source, spoken = flags.get(CaptionFlags), flags.get(SpokenFlags)
        self._path = self._source.captions or spoken.spoken_captions or inputs.DEMO
        self._written = self._spoken = _read_labelled(self._path)
        if spoken.spoken_captions:
            self._spoken = _read_labelled(spoken.spoken_captions)
        elif not any(caption.audio for caption in self._written):
            self._spoken = []
        self._transcribed = self._spoken
        if self._source.transcribed:
            self._transcribed = read_captions(self._source.transcribed)
        inputs.choose(self._spoken, "speech", "resample")
        inputs.check_transcribed(self._transcribed)
        self._image = inputs.choose(self._spoken, "regions", "auto")
        self._config, self._recogniser = flags.get(GroundingConfig), flags.get(RecogniserConfig)
        self._grammar, self._eskmeans = flags.get(GrammarConfig), flags.over(_ESKMEANS)
        self.settings = {
            "source": self._source,
            "spoken": spoken,
            "grounding": self._config,
            "recogniser": self._recogniser,
            "grammar": self._grammar,
            "eskmeans": self._eskmeans,
        }
        self.inputs = {
            "captions": one_file(self._path),
            "spoken_captions": one_file(spoken.spoken_captions) | inputs.check_files(self._spoken),
            "transcribed": one_file(self._source.transcribed),
        }
        if self._source.transcribed:
            self.inputs["transcribed"] |= inputs.check_files(self._transcribed)
        if self._image == "resnet":
            self.inputs |= local_models("resnet", self._source.resnet)

    def _captions(self, speech_kind: str) -> Sequence[Caption]:
        return self._written if speech_kind == "phones" else self._spoken

    def _baseline(self, system: System, said: Sequence[Segments], key: Array) -> Scores:
        captions = self._captions(system.speech)
        if system.method == "ag":
            placed = [None if c.times is None else np.reshape(c.times, (-1, 2)) for c in captions]
            with bar("Sampling", self._grammar.chains * self._grammar.sweeps, "sweep") as progress:
                words = baselines.grammar_words(said, placed, self._grammar, key, progress.update)
        else:
            sounds = zip(captions, read_sounds(captions), strict=True)
            frames, spans = zip(*((cepstra(s.log_mel), s.spans(c)) for c, s in sounds), strict=True)
            words = baselines.eskmeans_words(frames, spans, self._eskmeans, key)
        return score_phone_words(captions, words)

    def run(self, run: RunFolder, seed: int) -> str:
        recogniser_key, key = jax.random.split(jax.random.key(seed))
        encoders = {
            "phones": speech.fit_phones(self._written),
            "resample": speech.SpeechEncoder("resample", {}),
        }
        shown = [tables.TABLE_1]
        if self._spoken:
            with run.timed("recogniser"):
                trained = speech.fit_recogniser(
                    "ctc_phones", self._transcribed, self._recogniser, recogniser_key
                )
            encoders |= {"ctc_phones": trained, "ctc_mean": trained._replace(kind="ctc_mean")}
            shown += [tables.TABLE_2] + [tables.TABLE_3] * (self._image != "concepts")

        @functools.cache
        def hear(kind: str) -> list[Segments]:
            return speech.encode_speech(encoders[kind], self._captions(kind))

        @functools.cache
        def see(kind: str, written: bool) -> list[np.ndarray]:
            captions = self._written if written else self._spoken
            return inputs.encode_regions(inputs.fit_regions(kind, captions, self._source), captions)

        def score(system: System) -> Scores:
            captions, said = self._captions(system.speech), hear(system.speech)
            if not system.regions:
                return self._baseline(system, said, key)
            kind = self._image if system.regions == "image" else system.regions
            pairs = learning.make_pairs(captions, said, see(kind, system.speech == "phones"))
            config = dataclasses.replace(self._config, model=system.method)
            model, _ = learning.learn(pairs, config, key)
            return score_results(captions, learning.align_captions(model, captions, said, pairs))

        ours = {}
        for system in (row.system for table in shown for row in table.rows if row.system):
            with run.timed(system.name):
                run.metrics[system.name] = ours[system] = score(system)
        if self._spoken:
            known = encoders["ctc_phones"].settings["phones"]
            run.metrics["phone_error_rate"] = error_rate(
                number([caption.phones for caption in self._spoken], known),
                [each.values for each in hear("ctc_phones")],
            )
        parts = [tables.compare(t, ours) for t in (tables.TABLE_1, tables.TABLE_2, tables.TABLE_3)]
        if tables.TABLE_3 not in shown:
            parts.append("For the rest, give --spoken_captions from `vqapc make_captions --coco`.")
        return "\n\n".join([*parts, self._differences(run)])

    def _differences(self, run: RunFolder) -> str:
        def describe(captions: Sequence[Caption], system: str) -> str:
            return (
                f"{len(captions)} captions, {len(vocabulary(c.concepts for c in captions))} "
                f"concepts, {run.metrics[system]['true_word_phones']:.2f} phones a word"
            )

        published = "2541 captions, 65 concepts, 5.56 phones a word"
        rows = [
            ["Table 1", published, describe(self._written, "word_phones_concepts")],
            ["Order of regions", "that of the words", "never used"],
        ]
        if self._spoken:
            regions = [region for caption in self._spoken for region in caption.regions or ()]
            teacher = "other captions" if self._source.transcribed else "these captions' own phones"
            errors = f"{run.metrics['phone_error_rate']:.0%} phone errors, trained on {teacher}"
            source = "ResNet-34" if self._image == "resnet" else "the captions' own features"
            distinct = f"{len(set(regions))} distinct in {len(regions)} places; {source}"
            rows += [
                ["Tables 2 and 3", published, describe(self._spoken, "word_resample_concepts")],
                ["Speech", "words cut from SpeechCOCO's sentences", "the captions' audio"],
                ["Recogniser", "20% phone errors, trained on other captions", errors],
                ["Regions", "up to 200 of each class; ResNet-34", distinct if regions else "none"],
            ]
        note = "\n\nThis is the demo, which is far easier than the paper's data."
        table = markdown("Where the data differ", ["", "paper", "here"], rows)
        return table + note * (self._path == inputs.DEMO)


EXPERIMENTS = {"multimodal": Multimodal}
