"""The thesis's pipeline (sections 2.4 and 2.5): units by the DP, then words over their codes."""

import abc
import itertools
from collections.abc import Sequence

from jaxtyping import Array

from segmentation.adaptor_grammar.config import GrammarConfig
from segmentation.adaptor_grammar.sampler import segment_ag
from segmentation.algorithms.symbols import Parses, Text
from segmentation.segmenter import Segmentation, Segmenter
from segmentation.tp import TPConfig, segment_tp
from segmentation.units.sequences import UnitConfig, find_units, unit_intervals
from vqapc_jax.core.progress import OnProgress, no_progress
from vqapc_jax.encoding.interface import Encoder, Frames


class UnitSegmenter(Segmenter):
    """A method that sees only the units' codes. Equal words are a cluster."""

    units: UnitConfig = UnitConfig()

    @abc.abstractmethod
    def parse(self, text: Text, key: Array, on_progress: OnProgress) -> Parses:
        """Group each utterance's symbols into words."""

    def check_fits(self, encoder: Encoder) -> None:
        self.units.check_fits(encoder)

    def segment(
        self,
        encoder: Encoder,
        encoded: Sequence[Frames],
        key: Array,
        on_progress: OnProgress = no_progress,
    ) -> Segmentation:
        sequences, penalty = find_units(encoder, encoded, self.units)
        parses = self.parse([s.codes.tolist() for s in sequences], key, on_progress)
        words = []
        clusters: dict[tuple[int, ...], int] = {}
        for sequence, parse in zip(sequences, parses, strict=True):
            for word, end in zip(parse, itertools.accumulate(map(len, parse)), strict=True):
                cluster = clusters.setdefault(word, len(clusters))
                words.append(sequence.interval(end - len(word), end, cluster))
        return Segmentation(words, unit_intervals(sequences), penalty)


class GrammarSegmenter(UnitSegmenter):
    grammar: GrammarConfig = GrammarConfig()

    def parse(self, text: Text, key: Array, on_progress: OnProgress) -> Parses:
        total = self.grammar.chains * self.grammar.sweeps
        return segment_ag(text, self.grammar, key, on_sweeps=lambda n: on_progress(n / total))


class TPSegmenter(UnitSegmenter):
    tp: TPConfig = TPConfig()

    def parse(self, text: Text, key: Array, on_progress: OnProgress) -> Parses:
        return segment_tp(text, self.tp)
