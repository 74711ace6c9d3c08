"""Word discovery: from encoded audio to labelled intervals."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import NamedTuple

from jaxtyping import Array, Key

from segmentation.adaptor_grammar import GrammarConfig, segment_ag
from segmentation.eskmeans import ESKMeansConfig, find_syllable_words
from segmentation.lexicon import LexiconConfig, find_lexicon
from segmentation.speech import find_speech
from segmentation.tp import TPConfig, segment_tp
from segmentation.units import UnitConfig, Utterance, find_units
from vqapc_jax.encoding import Encoded
from vqapc_jax.intervals import Interval
from vqapc_jax.model import VQAPC
from vqapc_jax.settings import Config, setting


@dataclasses.dataclass(frozen=True)
class MethodConfig(Config):
    method: str = setting(
        "lexicon",
        "How words are found: by their sound, or by one of the thesis's three methods.",
        choices=("lexicon", "ag", "tp", "eskmeans"),
    )


class Discovery(NamedTuple):
    words: list[Interval]  # labelled with a cluster
    units: list[Interval]  # labelled with a code
    penalty: float | None  # of the unit DP, where the method uses it
    styles: dict[str, int] | None = None  # how many words the lexicon method cut in each way


def _unit_intervals(utterances: Sequence[Utterance]) -> list[Interval]:
    return [u.interval(i, i + 1, code) for u in utterances for i, code in enumerate(u.codes)]


def discover_words(
    model: VQAPC,
    encoded: Sequence[Encoded],
    key: Key[Array, ""],
    *,
    method: MethodConfig = MethodConfig(),
    lexicon: LexiconConfig = LexiconConfig(),
    units: UnitConfig = UnitConfig(),
    grammar: GrammarConfig = GrammarConfig(),
    tp: TPConfig = TPConfig(),
    eskmeans: ESKMeansConfig = ESKMeansConfig(),
    on_progress: Callable[[float], object] = lambda share: None,
) -> Discovery:
    """Find units and words. `on_progress` is told each further share of the work that is done."""
    if method.method == "eskmeans":
        utterances, words = find_syllable_words(
            encoded, key, eskmeans, drop_pauses=units.drop_pauses
        )
        spans = [u.interval(*w) for u, own in zip(utterances, words, strict=True) for w in own]
        return Discovery(spans, _unit_intervals(utterances), None)
    pieces = [each.piece for each in encoded]
    speech = [find_speech(piece) for piece in pieces] if method.method == "lexicon" else None
    utterances, penalty = find_units(model, encoded, units, speech)
    if method.method == "lexicon":
        grouped = find_lexicon(
            pieces,
            lexicon,
            key,
            states=[each.hidden for each in encoded],
            speech=speech,
            on_round=lambda: on_progress(1 / lexicon.embedding_rounds),
        )
        return Discovery(grouped.words, _unit_intervals(utterances), penalty, grouped.styles)
    text = [utterance.codes.tolist() for utterance in utterances]
    if method.method == "ag":
        sweeps = grammar.chains * grammar.sweeps
        parses = segment_ag(text, grammar, key, on_sweeps=lambda count: on_progress(count / sweeps))
    else:
        parses = segment_tp(text, tp)
    found = Discovery([], _unit_intervals(utterances), penalty)
    clusters: dict[tuple[int, ...], int] = {}
    for utterance, parse in zip(utterances, parses, strict=True):
        first = 0
        for word in parse:
            cluster = clusters.setdefault(word, len(clusters))
            found.words.append(utterance.interval(first, first + len(word), cluster))
            first += len(word)
    return found
