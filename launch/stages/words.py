"""Discovering words, and scoring them when there is a reference."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jax

from launch.flags import Flags, Group
from launch.progress import share_bar
from launch.run_folder import RunFolder
from launch.stages.reference import ReferenceFlags, read_reference
from launch.stages.stage import Stage
from segmentation.adaptor_grammar import GrammarConfig
from segmentation.alignments import alignment_files
from segmentation.discovery import MethodConfig, discover_words
from segmentation.eskmeans import ESKMeansConfig
from segmentation.lexicon import LexiconConfig
from segmentation.metrics import score_words
from segmentation.tp import TPConfig
from segmentation.units import UnitConfig
from segmentation.wrd import write_wrd
from vqapc_jax.corpus import Recording
from vqapc_jax.encoding import Encoded
from vqapc_jax.intervals import Interval
from vqapc_jax.limits import check_memory
from vqapc_jax.log_mel import MEL_BINS
from vqapc_jax.model import VQAPC
from vqapc_jax.timebase import FRAMES_PER_SECOND

WORD_GROUPS = [
    *map(Group, (ReferenceFlags, MethodConfig, LexiconConfig, UnitConfig, GrammarConfig, TPConfig)),
    Group(ESKMeansConfig, "es_"),
]


class WordStage(Stage):
    def __init__(
        self, flags: Flags, recordings: Sequence[Recording], default_reference: Path | None = None
    ) -> None:
        super().__init__()
        self._method, self._units = flags.get(MethodConfig), flags.get(UnitConfig)
        self._grammar, self._tp = flags.get(GrammarConfig), flags.get(TPConfig)
        self._eskmeans, truth = flags.get(ESKMeansConfig), flags.get(ReferenceFlags)
        self._lexicon = flags.get(LexiconConfig)
        self._names = [recording.name for recording in recordings]
        self._audio_s = sum(recording.duration_s for recording in recordings)
        path = truth.reference or default_reference
        self.reference = read_reference(path, truth.word_tier, recordings) if path else None
        self.settings = {
            "reference": ReferenceFlags(path, truth.word_tier),
            "method": self._method,
            "lexicon": self._lexicon,
            "units": self._units,
            "grammar": self._grammar,
            "tp": self._tp,
            "eskmeans": self._eskmeans,
        }
        self.inputs = {"reference": alignment_files(path)}
        self.outputs = ["words.wrd", "units.wrd"]

    def check_settings(self, settings: Mapping[str, Any]) -> None:
        if self._method.method != "eskmeans":
            self._units.check_fits(settings["model"])
        # Every frame's spectrum and state are held at once, as float32.
        frame_bytes = 4 * (MEL_BINS + settings["model"].rnn_hidden_size)
        check_memory(
            self._audio_s * FRAMES_PER_SECOND * frame_bytes,
            f"--audio: finding the words of {self._audio_s / 3600:,.1f} hours",
        )

    def discover(
        self, run: RunFolder, model: VQAPC, encoded: Sequence[Encoded], seed: int
    ) -> list[Interval]:
        with run.timed("discovery"), share_bar("Finding words") as progress:
            found = discover_words(
                model,
                encoded,
                jax.random.key(seed),
                method=self._method,
                lexicon=self._lexicon,
                units=self._units,
                grammar=self._grammar,
                tp=self._tp,
                eskmeans=self._eskmeans,
                on_progress=progress.update,
            )
        write_wrd(run.path / "units.wrd", found.units)
        write_wrd(run.path / "words.wrd", found.words)
        with_words = {word.recording for word in found.words}
        run.metrics |= {
            "units": len(found.units),
            "unit_penalty": found.penalty,
            "styles": found.styles,
            "segments": len(found.words),
            "clusters": len({word.label for word in found.words}),
            "recordings_without_words": [name for name in self._names if name not in with_words],
        }
        if self.reference:
            run.metrics |= score_words(self.reference, found.words)
        return found.words
