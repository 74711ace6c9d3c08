"""Scoring discovered words against reference words."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence

import numpy as np

from vqapc_jax.errors import InputError
from vqapc_jax.intervals import Interval, by_recording, spans
from vqapc_jax.overlaps import OverlapIndex

# 30 ms, and a little for rounding.
_TOLERANCE_S = 0.03 + 1e-6


def f_score(hits: int, found: int, wanted: int) -> float:
    return 2 * hits / max(found + wanted, 1)


def adjusted_rand(pairs: Sequence[tuple[Hashable, Hashable]]) -> float:
    """Agreement of two labellings beyond chance, from -0.5 to 1."""

    def links(items: Iterable[Hashable]) -> float:
        return sum(count * (count - 1) / 2 for count in Counter(items).values())

    if len(pairs) < 2:
        return 0.0
    left, right = (links(side) for side in zip(*pairs, strict=True))
    chance = left * right / (len(pairs) * (len(pairs) - 1) / 2)
    return (links(pairs) - chance) / max((left + right) / 2 - chance, 1e-9)


def _edges(intervals: Iterable[Interval]) -> list[float]:
    return np.unique(spans(intervals).round(3)).tolist()


def _matched(wanted: list[float], found: list[float]) -> int:
    """The largest one-to-one matching of two sorted lists of times."""
    hits = i = j = 0
    while i < len(wanted) and j < len(found):
        if abs(wanted[i] - found[j]) <= _TOLERANCE_S:
            hits, i, j = hits + 1, i + 1, j + 1
        elif wanted[i] < found[j]:
            i += 1
        else:
            j += 1
    return hits


def r_value(hits: int, found: int, wanted: int) -> float:
    """A measure of boundaries. Unlike F, cutting everywhere sends it far below zero.

    >>> r_value(10, 10, 10), round(r_value(10, 30, 10), 2)
    (1.0, -0.71)
    """
    missed, excess = 1 - hits / wanted, found / wanted - 1
    return 1 - (math.hypot(missed, excess) + abs(missed + excess) / math.sqrt(2)) / 2


def check_describes(reference: Iterable[Interval], recordings: Iterable[str]) -> None:
    """Segments cannot be judged in a recording that the reference lacks."""
    described, present = {each.recording for each in reference}, set(recordings)
    if not described:
        raise InputError("the reference holds no words")
    if present and not described & present:
        raise InputError(
            f"the reference describes other recordings: it has {min(described)!r}, "
            f"and not {min(present)!r}"
        )
    if lacking := present - described:
        raise InputError(
            f"the reference lacks {len(lacking)} of the {len(present)} recordings, such as "
            f"{min(lacking)!r}; give a SIL line to one that has no words, "
            "or score the rest with `evaluate --shared_only`"
        )


def _is_token(word: Interval, segment: Interval) -> bool:
    return max(abs(word.start_s - segment.start_s), abs(word.end_s - segment.end_s)) <= _TOLERANCE_S


def score_words(reference: Sequence[Interval], found: Sequence[Interval]) -> dict[str, float]:
    """The measures of `docs/evaluation.md`. Every segment and every reference word counts."""
    found_in, reference_in = by_recording(found), by_recording(reference)
    # Only a reference with nothing in common is refused: a recording may hold no words.
    check_describes(reference, found_in.keys() & reference_in.keys() or found_in)
    count: Counter[str] = Counter()
    for name, words in reference_in.items():
        edges, found_edges = _edges(words), _edges(found_in.get(name, []))
        count.update(edges=len(edges), found=len(found_edges), hits=_matched(edges, found_edges))
    boundaries = count["hits"], count["found"], count["edges"]

    index, whole, tokens = OverlapIndex(reference), {}, []
    for segment in found:
        if word := index.whole_word(segment):
            whole[word] = segment.label
        near = index.overlapping(segment, _TOLERANCE_S)
        tokens += [(word, segment.label) for word in near if _is_token(word, segment)][:1]
    sizes = Counter(segment.label for segment in found)
    votes = Counter((word.label, cluster) for word, cluster in set(tokens))
    types = {word for (word, cluster), number in votes.items() if 2 * number > sizes[cluster]}
    return {
        "words": len(reference),
        "segments": len(found),
        "whole_word_precision": len(whole) / max(len(found), 1),
        "whole_word_recall": len(whole) / len(reference),
        "whole_word_f": f_score(len(whole), len(found), len(reference)),
        "boundary_f": f_score(*boundaries),
        "r_value": r_value(*boundaries),
        "token_f": f_score(len({word for word, _ in tokens}), len(found), len(reference)),
        "type_f": f_score(len(types), len(sizes), len({word.label for word in reference})),
        "lexicon_ari": adjusted_rand([(word.label, cluster) for word, cluster in whole.items()]),
    }
