"""ZeroSpeech's term discovery measures, which judge a segment by the phones that it holds.

They equal those of `zerospeech-tde`. That lists every pair of segments, where this counts them.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from segmentation.metrics import f_score
from segmentation.wrd import SILENCE, SPOKEN_NOISE
from vqapc_jax.intervals import Interval
from vqapc_jax.overlaps import OverlapIndex

_ENOUGH_OF_A_PHONE_S = 0.03


class _Fragment(NamedTuple):
    segment: Interval
    phones: tuple[Interval, ...]

    @property
    def spelling(self) -> tuple[str, ...]:
        return tuple(phone.label for phone in self.phones)


def _shared_s(one: Interval, other: Interval) -> float:
    return min(one.end_s, other.end_s) - max(one.start_s, other.start_s)


def _holds(segment: Interval, phone: Interval) -> bool:
    """30 ms of a phone is enough, or half of one that is shorter than twice that."""
    shared_s, duration_s = _shared_s(segment, phone), phone.end_s - phone.start_s
    if round(duration_s, 3) < 2 * _ENOUGH_OF_A_PHONE_S:
        return shared_s / duration_s >= 0.5
    # Scaled first, as NumPy rounds, so that half milliseconds fall as in `zerospeech-tde`.
    return round(1000 * shared_s) / 1000 >= _ENOUGH_OF_A_PHONE_S


def _groups(
    fragments: Iterable[_Fragment], key: Callable[[_Fragment], Hashable]
) -> Iterable[list[_Fragment]]:
    groups = defaultdict(list)
    for fragment in fragments:
        groups[key(fragment)].append(fragment)
    return groups.values()


def edit_distances(
    spelling: Int[np.ndarray, " length"],
    others: Int[np.ndarray, "others longest"],
    lengths: Int[np.ndarray, " others"],
) -> Int[np.ndarray, " others"]:
    """Levenshtein's table, a row at a time, against all of the padded `others` at once."""
    columns = np.arange(others.shape[1] + 1)
    row = np.tile(columns, (len(others), 1))
    for phone in spelling:
        above, row = row, row + 1
        row[:, 1:] = np.minimum(row[:, 1:], above[:, :-1] + (others != phone))
        row = np.minimum.accumulate(row - columns, axis=1) + columns
    return row[np.arange(len(others)), lengths]


def _summed_ned(cluster: Sequence[_Fragment]) -> float:
    """The sum over all pairs. Each pair of distinct spellings is compared once."""
    spellings = Counter(tuple(p for p in each.spelling if p != SILENCE) for each in cluster)
    # Two silences are as unlike as can be.
    total = float(math.comb(spellings[()], 2))
    # Shortest first, so that a spelling is the longer one of each pair with those before it.
    ordered = sorted(spellings, key=len)
    counts, lengths = np.array([(spellings[each], len(each)) for each in ordered]).T
    table = np.zeros((len(ordered), lengths[-1]), int)
    numbers: dict[str, int] = {}
    for i, spelling in enumerate(ordered):
        table[i, : lengths[i]] = [numbers.setdefault(phone, len(numbers)) for phone in spelling]
        if i:
            own = table[:, : lengths[i]]
            distances = edit_distances(own[i], own[:i], lengths[:i])
            total += float(counts[i] * (counts[:i] @ distances) / lengths[i])
    return total


def _with_a_partner(group: Sequence[_Fragment]) -> list[_Fragment]:
    """Those that some other member does not overlap."""
    segments = [each.segment for each in group]
    if len({segment.recording for segment in segments}) > 1:
        return list(group)
    first_end, last_start = min(s.end_s for s in segments), max(s.start_s for s in segments)
    return [f for f in group if first_end <= f.segment.start_s or f.segment.end_s <= last_start]


def _count_tokens(groups: Iterable[Sequence[_Fragment]]) -> int:
    # `zerospeech-tde` tells tokens apart by their phones and times alone, whatever the recording.
    return len({tuple(phone[1:] for phone in f.phones) for group in groups for f in group})


def _ratio(part: float, whole: int) -> float | None:
    return part / whole if whole else None


def score_terms(
    words: Sequence[Interval], phones: Sequence[Interval], found: Sequence[Interval]
) -> dict[str, float | None]:
    """NED, coverage, grouping and type F. `phones` includes `SIL`. None stands for 0 of 0."""
    phone_index, word_index = OverlapIndex(phones), OverlapIndex(words)
    fragments = [
        _Fragment(segment, held)
        for segment in found
        if (
            held := tuple(p for p in sorted(phone_index.overlapping(segment)) if _holds(segment, p))
        )
    ]
    clusters = [c for c in _groups(fragments, lambda f: f.segment.label) if len(c) > 1]
    pairs = sum(math.comb(len(cluster), 2) for cluster in clusters)

    speech = {phone for phone in phones if phone.label not in (SILENCE, SPOKEN_NOISE)}
    covered = speech.intersection(phone for each in fragments for phone in each.phones)

    grouped = _count_tokens(clusters)
    alike = _count_tokens(map(_with_a_partner, _groups(fragments, lambda f: f.spelling)))
    both = _count_tokens(
        map(_with_a_partner, _groups(fragments, lambda f: (f.spelling, f.segment.label)))
    )

    def spells_its_word(fragment: _Fragment) -> bool:
        word = max(
            word_index.overlapping(fragment.segment),
            key=lambda word: _shared_s(word, fragment.segment) / (word.end_s - word.start_s),
            default=None,
        )
        own = sorted(phone_index.overlapping(word)) if word else []
        return tuple(phone.label for phone in own) == fragment.spelling

    types = {each.spelling for each in fragments}
    right_types = {each.spelling for each in fragments if spells_its_word(each)}
    return {
        "ned": _ratio(sum(map(_summed_ned, clusters)), pairs),
        "pairs": pairs,
        "coverage": _ratio(len(covered), len(speech)),
        "grouping_precision": _ratio(both, grouped),
        "grouping_recall": _ratio(both, alike),
        "grouping_f": _ratio(2 * both, grouped + alike),
        "phone_type_f": f_score(len(right_types), len(types), len({w.label for w in words})),
    }
