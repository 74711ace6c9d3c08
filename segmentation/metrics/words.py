"""Scoring discovered words against reference words."""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from segmentation.formats.labels import is_unknown, without_silence
from segmentation.metrics.overlaps import OverlapIndex, nearest_word
from vqapc_jax.core import InputError
from vqapc_jax.core.file_names import fold
from vqapc_jax.intervals import Interval, as_array, by_recording, edge_error_s, shared_s

TOLERANCE_S = 0.03
# Times that differ by the tolerance itself match, whatever their rounding.
_ROUNDING_S = 1e-6


def f_score(hits: int, found: int, wanted: int) -> float:
    """The harmonic mean of precision, `hits / found`, and recall, `hits / wanted`."""
    return 2 * hits / max(found + wanted, 1)


def adjusted_rand(pairs: Sequence[tuple[Hashable, Hashable]], trivial: float = 1.0) -> float:
    """Agreement of two labellings beyond chance (Hubert and Arabie 1985), from -0.5 to 1.

    It is `trivial` where both leave every item alone, or put all together: the formula gives 0 / 0.
    """

    def links(items: Iterable[Hashable]) -> float:
        return sum(count * (count - 1) / 2 for count in Counter(items).values())

    both, left, right = links(pairs), links(a for a, _ in pairs), links(b for _, b in pairs)
    if left == right and left in (0, math.comb(len(pairs), 2)):
        return trivial
    chance = left * right / math.comb(len(pairs), 2)
    return (both - chance) / ((left + right) / 2 - chance)


def _edges(intervals: Iterable[Interval]) -> list[float]:
    return np.unique(as_array(intervals).round(3)).tolist()


def _inner_edges(intervals: Iterable[Interval]) -> list[float]:
    """Where one ends and another starts."""
    return np.intersect1d(*as_array(intervals).round(3).T).tolist()


def _matched(wanted: list[float], found: list[float], tolerance_s: float) -> int:
    """The largest one-to-one matching of two sorted lists of times."""
    hits = i = j = 0
    while i < len(wanted) and j < len(found):
        if abs(wanted[i] - found[j]) <= tolerance_s + _ROUNDING_S:
            hits, i, j = hits + 1, i + 1, j + 1
        elif wanted[i] < found[j]:
            i += 1
        else:
            j += 1
    return hits


def _count_boundaries(
    reference: Sequence[Interval],
    found: Sequence[Interval],
    edges_of: Callable[[Iterable[Interval]], list[float]],
    tolerance_s: float,
) -> tuple[int, int, int]:
    """How many match, were found, and are wanted, in the reference's recordings."""
    if not 0 <= tolerance_s < math.inf:
        raise InputError(f"tolerance_s must be seconds from 0 up, not {tolerance_s}")
    found_in, hits, offered, wanted = by_recording(found), 0, 0, 0
    for name, own in by_recording(reference).items():
        edges, found_edges = edges_of(own), edges_of(found_in.get(name, []))
        hits += _matched(edges, found_edges, tolerance_s)
        offered, wanted = offered + len(found_edges), wanted + len(edges)
    return hits, offered, wanted


def r_value(hits: int, found: int, wanted: int) -> float:
    """Räsänen et al.'s (2009) measure of boundaries. Cutting everywhere sends it far below zero.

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
            f"{min(lacking)!r}; give a SIL line to one that has no words"
        )


class Judged(NamedTuple):
    words: list[Interval]
    segments: list[Interval]
    unjudged: int  # segments of unknown speech


def in_unknown_speech(reference: OverlapIndex, segment: Interval) -> bool:
    """Whether what it overlaps best is unknown speech, and they share half of the shorter one."""
    if not (word := reference.closest(segment)) or not is_unknown(word.label):
        return False
    return 2 * shared_s(word, segment) >= min(each.end_s - each.start_s for each in (word, segment))


def select_judged(reference: Sequence[Interval], found: Sequence[Interval]) -> Judged:
    """What every measure compares: no pauses and no unknown speech.

    Words lose their letter case, and a line that is repeated counts once. The same goes for what
    `found` has copied from the reference.
    """
    folded = {label: fold(label) for label in {word.label for word in reference}}

    def tidy(intervals: Sequence[Interval]) -> list[Interval]:
        return [Interval(*i[:3], folded.get(i.label, i.label)) for i in without_silence(intervals)]

    speech = dict.fromkeys(tidy(reference))
    segments = [*{s if s in speech else n: s for n, s in enumerate(tidy(found))}.values()]
    words = [word for word in speech if not is_unknown(word.label)]
    if len(words) == len(speech):
        return Judged(words, segments, 0)
    index = OverlapIndex(speech)
    kept = [segment for segment in segments if not in_unknown_speech(index, segment)]
    return Judged(words, kept, len(segments) - len(kept))


def score_inner_boundaries(
    reference: Sequence[Interval], found: Sequence[Interval], tolerance_s: float = TOLERANCE_S
) -> dict[str, Any]:
    """Score only the boundaries between two adjacent intervals, as the literature does.

    Args:
        reference: The true words, or phones. Pauses may be among them.
        found: The segments, or units.
        tolerance_s: How far apart two boundaries may be and still match, usually 0.02.

    Returns:
        `inner_boundary_f` and `inner_r_value`, which are None if the reference has none.
    """
    counts = _count_boundaries(*select_judged(reference, found)[:2], _inner_edges, tolerance_s)
    scores = (f_score(*counts), r_value(*counts)) if counts[2] else (None, None)
    return dict(zip(("inner_boundary_f", "inner_r_value"), scores, strict=True))


def score_words(
    reference: Sequence[Interval], found: Sequence[Interval], tolerance_s: float = TOLERANCE_S
) -> dict[str, Any]:
    """Score discovered words by the measures of `docs/evaluation.md`.

    Args:
        reference: The true words. Pauses and unknown speech may be among them.
        found: The segments, each labelled with its cluster.
        tolerance_s: How far apart two boundaries may be and still match.

    Returns:
        The counts `words`, `segments` and `unjudged_segments`, and measures that are 1 at best.
    """
    present = {each.recording for each in found}
    # Only a reference with nothing in common is refused: a recording may hold no words.
    check_describes(reference, present & {each.recording for each in reference} or present)
    reference, found, unjudged = select_judged(reference, found)
    if not reference:
        raise InputError("the reference holds no words")
    boundaries = _count_boundaries(reference, found, _edges, tolerance_s)

    index, reach_s = OverlapIndex(reference), tolerance_s + _ROUNDING_S
    whole: dict[Interval, str] = {}
    tokens: dict[Interval, set[str]] = {}
    for segment in found:
        if word := index.whole_word(segment, whole):
            whole[word] = segment.label
        near = index.overlapping(segment, reach_s)
        exact = (word for word in near if edge_error_s(word, segment) <= reach_s)
        if word := nearest_word(segment, exact, tokens):
            tokens.setdefault(word, set()).add(segment.label)
    pairs = [(word.label, cluster) for word, cluster in whole.items()]
    sizes = Counter(segment.label for segment in found)
    votes = Counter((word.label, cluster) for word in tokens for cluster in tokens[word])
    types = {word for (word, cluster), number in votes.items() if 2 * number > sizes[cluster]}
    return {
        "words": len(reference),
        "segments": len(found) + unjudged,
        "unjudged_segments": unjudged,
        "whole_word_precision": len(whole) / max(len(found), 1),
        "whole_word_recall": len(whole) / len(reference),
        "whole_word_f": f_score(len(whole), len(found), len(reference)),
        "boundary_f": f_score(*boundaries),
        "r_value": r_value(*boundaries),
        **score_inner_boundaries(reference, found, tolerance_s),
        "token_f": f_score(len(tokens), len(found), len(reference)),
        "type_f": f_score(len(types), len(sizes), len({word.label for word in reference})),
        "lexicon_ari": adjusted_rand(pairs, trivial=float(len(whole) == len(reference))),
    }
