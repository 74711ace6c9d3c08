"""Word discovery: from encoded audio to labelled intervals."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import NamedTuple

from jaxtyping import Array, Key

from segmentation.adaptor_grammar import GrammarConfig, segment_ag
from segmentation.tp import TPConfig, segment_tp
from segmentation.units import UnitConfig, find_units
from vqapc_jax.encoding import Encoded
from vqapc_jax.intervals import Interval
from vqapc_jax.model import VQAPC
from vqapc_jax.settings import Config, setting


@dataclasses.dataclass(frozen=True)
class MethodConfig(Config):
    method: str = setting(
        "ag",
        "How units become words: an adaptor grammar, or transitional probabilities.",
        choices=("ag", "tp"),
    )


class Discovery(NamedTuple):
    words: list[Interval]  # labelled with a cluster: words of the same units share one
    units: list[Interval]  # labelled with a code
    penalty: float


def discover_words(
    model: VQAPC,
    encoded: Sequence[Encoded],
    key: Key[Array, ""],
    *,
    method: MethodConfig = MethodConfig(),
    units: UnitConfig = UnitConfig(),
    grammar: GrammarConfig = GrammarConfig(),
    tp: TPConfig = TPConfig(),
    on_sweeps: Callable[[int], object] = lambda count: None,
) -> Discovery:
    """Divide the speech into units, and group them into words."""
    utterances, penalty = find_units(model, encoded, units)
    text = [utterance.codes.tolist() for utterance in utterances]
    if method.method == "ag":
        parses = segment_ag(text, grammar, key, on_sweeps=on_sweeps)
    else:
        parses = segment_tp(text, tp)
    found = Discovery([], [], penalty)
    clusters: dict[tuple[int, ...], int] = {}
    for utterance, parse in zip(utterances, parses, strict=True):
        first = 0
        for word in parse:
            cluster = clusters.setdefault(word, len(clusters))
            found.words.append(utterance.interval(first, first + len(word), cluster))
            first += len(word)
        found.units.extend(utterance.interval(i, i + 1, c) for i, c in enumerate(utterance.codes))
    return found
