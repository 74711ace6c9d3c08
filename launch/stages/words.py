"""Discovering words, and scoring them when there is a reference."""

import dataclasses
import statistics
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jax

from launch.flags import Flags, Group
from launch.progress import share_bar
from launch.run_folder import RunFolder
from launch.stages.stage import Stage
from segmentation.adaptor_grammar import GrammarConfig
from segmentation.alignments import alignment_files, read_alignment
from segmentation.discovery import MethodConfig, discover_words
from segmentation.eskmeans import ESKMeansConfig
from segmentation.lexicon import LexiconConfig
from segmentation.metrics import check_describes, score_words
from segmentation.tp import TPConfig
from segmentation.units import UnitConfig
from segmentation.wrd import without_silence, write_wrd
from vqapc_jax.corpus import Recording
from vqapc_jax.encoding import Encoded
from vqapc_jax.errors import InputError
from vqapc_jax.intervals import Interval
from vqapc_jax.model import VQAPC
from vqapc_jax.settings import Config, setting

_IMPLAUSIBLE_S = 20


@dataclasses.dataclass(frozen=True)
class ReferenceFlags(Config):
    reference: Path | None = setting(
        None, "The true words: a .wrd, a TextGrid or a folder of them. Discovery never sees them."
    )
    word_tier: str | None = setting(
        None, "The reference TextGrids' tier of words. Unset, `words` or the only one."
    )


WORD_GROUPS = [
    *map(Group, (ReferenceFlags, MethodConfig, LexiconConfig, UnitConfig, GrammarConfig, TPConfig)),
    Group(ESKMeansConfig, "es_"),
]


def check_reference(path: Path, alignment: Sequence[Interval], recordings: Sequence[str]) -> None:
    try:
        check_describes(alignment, recordings)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    # This needs no audio, so `evaluate` is guarded too.
    lengths_s = [each.end_s - each.start_s for each in without_silence(alignment)]
    if lengths_s and (median_s := statistics.median(lengths_s)) > _IMPLAUSIBLE_S:
        raise InputError(f"{path}: its median interval is {median_s:g} s; times must be seconds")


def check_within(
    path: Path, intervals: Sequence[Interval], recordings: Sequence[Recording]
) -> None:
    durations = {recording.name: recording.duration_s for recording in recordings}
    for name, start_s, _, _ in intervals:
        if name not in durations:
            raise InputError(f"{path}: names the recording {name!r}, which --audio lacks")
        if start_s >= durations[name]:
            raise InputError(f"{path}: has a segment at {start_s} s, after {name!r} has ended")


def read_reference(path: Path, tier: str | None, recordings: Sequence[Recording]) -> list[Interval]:
    """The words of these recordings. Those of others could not have been found."""
    alignment, given = read_alignment(path, tier), {each.name for each in recordings}
    check_reference(path, alignment, sorted(given))
    words = [word for word in without_silence(alignment) if word.recording in given]
    if not words:
        raise InputError(f"{path}: the reference holds no words of this audio")
    check_within(path, words, recordings)
    return words


class WordStage(Stage):
    def __init__(
        self, flags: Flags, recordings: Sequence[Recording], default_reference: Path | None = None
    ) -> None:
        super().__init__()
        self._method, self._units = flags.get(MethodConfig), flags.get(UnitConfig)
        self._grammar, self._tp = flags.get(GrammarConfig), flags.get(TPConfig)
        self._eskmeans, truth = flags.get(ESKMeansConfig), flags.get(ReferenceFlags)
        self._lexicon = flags.get(LexiconConfig)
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
        run.metrics |= {
            "units": len(found.units),
            "unit_penalty": found.penalty,
            "styles": found.styles,
            "segments": len(found.words),
            "clusters": len({word.label for word in found.words}),
        }
        if self.reference:
            run.metrics |= score_words(self.reference, found.words)
        return found.words


def summary(run: RunFolder) -> str:
    template = "Words: {segments} segments"
    if "whole_word_f" in run.metrics:
        template += (
            " for {words} true words; whole-word F {whole_word_f:.2f}, boundary F {boundary_f:.2f},"
            " token F {token_f:.2f}, lexicon ARI {lexicon_ari:.2f}"
        )
    return template.format(**run.metrics)
