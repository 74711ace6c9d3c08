"""The thesis's experiments on word segmentation (sections 6.1 and 6.3)."""

import dataclasses
import json
from collections.abc import Sequence

import jax
import numpy as np

from launch.acquire import DEMO
from launch.experiments import Experiment, markdown_table
from launch.experiments import segmentation_tables as tables
from launch.experiments.segmentation_tables import ThesisTable
from launch.harness.flags import Flags, required
from launch.harness.run_folder import Plan, RunFolder
from launch.options import AudioFlags, ReferenceFlags
from launch.stages import hearing, model, words
from rl.listeners import ListenerConfig
from rl.listeners.reference import task_word
from rl.task import Task
from segmentation.adaptor_grammar import GrammarConfig
from segmentation.eskmeans import ESKMeansConfig
from segmentation.formats.alignments import alignment_files
from segmentation.formats.wrd import write_wrd
from segmentation.methods import make_segmenter, method_configs
from segmentation.metrics import score_words
from segmentation.metrics.reference import read_reference
from segmentation.units import UnitConfig
from vqapc_jax.audio.corpus import open_audio
from vqapc_jax.core import Config, InputError, setting
from vqapc_jax.encoding.interface import Encoder, Frames
from vqapc_jax.encoding.spectral import VQAPCEncoder
from vqapc_jax.model import ModelConfig
from vqapc_jax.training.trainer import code_usage

_METHODS = "ag", "tp", "eskmeans"


class RepeatFlags(Config):
    """The segmentation experiments."""

    segmentation_runs: int = setting(
        3,
        "Runs of AG and of ES-KMeans, on seeds from --seed up. The thesis has 5.",
        at_least=1,
        at_most=1000,
    )


class SegmentationTables(Experiment):
    """Each codebook's model is trained once, and each finished trial is kept."""

    TABLES: Sequence[ThesisTable] = (tables.TABLE_10, tables.TABLE_11, tables.TABLE_19)

    configs = (
        *(RepeatFlags, AudioFlags, ReferenceFlags, ListenerConfig),
        *map(type, method_configs(*_METHODS).values()),
        *model.TRAINING,
    )

    def __init__(self, flags: Flags, plan: Plan) -> None:
        if "codebook_size" in flags.given(ModelConfig):
            raise InputError("--codebook_size has no effect on this experiment, which sets its own")
        self._encoder = model.ModelStage(flags, plan, demo=DEMO)
        self._demo, truth = self._encoder.source == DEMO, flags.get(ReferenceFlags)
        default = DEMO.with_suffix(".wrd") if self._demo else None
        path = required(truth.reference or default, "reference")
        self._reference = read_reference(path, truth.word_tier, self._encoder.recordings)
        if not any(task_word(Task(), word.label) for word in self._reference):
            raise InputError(f"{path}: holds no digits, which are what the thesis's tables count")
        self._listener = hearing.HearingStage(flags, plan, Task(), self._reference)
        self._listening, self._repeats = flags.get(ListenerConfig), flags.get(RepeatFlags)
        self._configs = words.read_method_configs(flags, *_METHODS)
        self._units, self._eskmeans = flags.get(UnitConfig), flags.get(ESKMeansConfig)
        self._grammar = flags.get(GrammarConfig)
        plan.settings |= {"reference": truth, "repeats": self._repeats, **self._configs}
        plan.inputs["reference"] = alignment_files(path)
        # The stages write in these, and not in the run's own folder.
        plan.outputs = ["models", "trials"]
        plan.progress.append(r"trials/.+/metrics\.json")
        self._units.check_fits(VQAPCEncoder(self._encoder.blank()))

    def run(self, run: RunFolder) -> str:
        systems = dict.fromkeys(s for table in self.TABLES for s in table.columns.values())
        # TP draws no random numbers.
        seeds = {
            system: range(
                run.seed, run.seed + (system.method == "tp" or self._repeats.segmentation_runs)
            )
            for system in systems
        }
        trials = {
            (system, each): run.path / "trials" / system.name / f"seed_{each}" / "metrics.json"
            for system in systems
            for each in seeds[system]
        }
        unfinished = [trial for trial, path in trials.items() if not path.exists()]
        for size in sorted({system.codebook_size for system, _ in unfinished}):
            with run.timed(f"codebook_{size}"):
                folder = RunFolder(run.path / "models" / str(size), run.seed)
                trained, encoded = self._encode(folder, size)
                for system, each in unfinished:
                    if system.codebook_size == size:
                        trial = RunFolder(trials[system, each].parent, each)
                        if system.method != "eskmeans" or self._eskmeans.features == "states":
                            trial.metrics["codes_used"] = folder.metrics["codes_used"]
                        self._try(trial, system.method, trained, encoded)

        means = {}
        for system in systems:
            runs = [json.loads(trials[system, each].read_bytes()) for each in seeds[system]]
            keys = [key for key in tables.ROWS if key in runs[0]]
            means[system] = {key: float(np.mean([each[key] for each in runs])) for key in keys}
            run.metrics[system.name] = {
                "here": means[system],
                "thesis": tables.thesis_metrics(system),
            }
        return "\n\n".join([*(tables.compare(t, means) for t in self.TABLES), self._differences()])

    def _encode(self, folder: RunFolder, size: int) -> tuple[Encoder, list[Frames]]:
        stage, recipe = self._encoder, self._encoder.recipe
        stage.recipe = recipe._replace(model=dataclasses.replace(recipe.model, codebook_size=size))
        encoder = VQAPCEncoder(stage.model(folder), recipe.features)
        encoded = list(encoder.encode(open_audio(stage.recordings)))
        counts = np.bincount(np.concatenate([each.need_codes() for each in encoded]))
        folder.metrics["codes_used"] = code_usage(counts).codes_used
        return encoder, encoded

    def _try(
        self, trial: RunFolder, method: str, trained: Encoder, encoded: Sequence[Frames]
    ) -> None:
        segmenter = make_segmenter(method, **self._configs)
        found = segmenter.segment(trained, encoded, jax.random.key(trial.seed)).words
        write_wrd(trial.path / "words.wrd", found)
        self._listener.hear(trial, self._encoder.recordings, found)
        trial.metrics |= score_words(self._reference, found)
        # Written last, since it marks the trial as finished.
        trial.write_metrics()

    def _differences(self) -> str:
        _, shape, training = self._encoder.recipe
        units, grammar, es = self._units, self._grammar, self._eskmeans
        length = f"{training.steps} steps" if training.steps else f"{training.epochs} epochs"
        penalty = f"set for {units.unit_s} s units" if units.penalty is None else units.penalty
        rows = [
            (
                "Audio",
                f"{tables.PUBLISHED_WORDS} digits of Speech Commands, with noises",
                f"{len(self._reference)} words in {self._encoder.duration_s:.0f} s"
                + " of synthetic speech (the demo)" * self._demo,
            ),
            (
                "Model",
                "3 GRU layers of 512",
                f"{shape.rnn_num_layers} GRU layers of {shape.rnn_hidden_size}",
            ),
            (
                "Training",
                "2000 epochs on 360 h of LibriSpeech, no diversity term",
                f"{length} on this audio, diversity weight {training.diversity_weight}",
            ),
            (
                "Units",
                "code_vector cost, penalty 36, pauses kept",
                f"{units.frame_cost} cost, penalty {penalty}, "
                f"pauses {'dropped' if units.drop_pauses else 'kept'}",
            ),
            (
                "Adaptor grammar",
                "WordSeg's, 2000 sweeps",
                f"{grammar.grammar}, {grammar.chains} chains of {grammar.sweeps} sweeps",
            ),
            (
                "ES-KMeans",
                "the system of Gao et al., on MFCCs",
                f"{es.clusters} clusters, on {'MFCCs' if es.features == 'mfcc' else 'states'}, "
                "with this project's syllable detector",
            ),
            ("Recogniser", "Google's web service", f"--listener={self._listening.listener}"),
            ("Runs of AG and ES-KMeans", "5", str(self._repeats.segmentation_runs)),
        ]
        return markdown_table("How the runs differ", ["", "Thesis", "Here"], rows)


class Codebooks(SegmentationTables):
    TABLES = (tables.TABLE_10, tables.TABLE_11)


class AgainstESKMeans(SegmentationTables):
    TABLES = (tables.TABLE_19,)
