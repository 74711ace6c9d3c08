"""Scoring discovered words against reference words."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence

import numpy as np

from vqapc_jax.errors import InputError
from vqapc_jax.intervals import Interval, Timeline, by_recording, spans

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


def check_same_recordings(reference: Iterable[Interval], recordings: Iterable[str]) -> None:
    """Scores against the words of other audio would be zero, and would mean nothing."""
    described, present = {word.recording for word in reference}, set(recordings)
    if not described:
        raise InputError("the reference holds no words")
    if present and not described & present:
        raise InputError(
            f"the reference describes other recordings: it has {min(described)!r}, "
            f"and not {min(present)!r}"
        )


def score_words(reference: Sequence[Interval], found: Sequence[Interval]) -> dict[str, float]:
    """The measures of `docs/results.md`. Every segment and every reference word counts."""
    check_same_recordings(reference, (segment.recording for segment in found))
    timeline, found_in = Timeline(reference), by_recording(found)
    whole = {word: s.label for s in found if (word := timeline.whole_word(s))}
    count: Counter[str] = Counter()
    for name, words in by_recording(reference).items():
        segments, times = found_in.get(name, []), spans(words)
        edges, found_edges = _edges(words), _edges(segments)
        count.update(edges=len(edges), found=len(found_edges), hits=_matched(edges, found_edges))
        close = (abs(times - span).max(axis=1) <= _TOLERANCE_S for span in spans(segments))
        count["tokens"] += len({int(each.argmax()) for each in close if each.any()})
    return {
        "words": len(reference),
        "segments": len(found),
        "whole_word_precision": len(whole) / max(len(found), 1),
        "whole_word_recall": len(whole) / len(reference),
        "whole_word_f": f_score(len(whole), len(found), len(reference)),
        "boundary_f": f_score(count["hits"], count["found"], count["edges"]),
        "token_f": f_score(count["tokens"], len(found), len(reference)),
        "lexicon_ari": adjusted_rand([(word.label, cluster) for word, cluster in whole.items()]),
    }
