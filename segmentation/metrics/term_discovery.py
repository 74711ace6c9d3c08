"""ZeroSpeech's term discovery measures (Dunbar et al. 2017), which judge a segment by its phones.

They equal those of `zerospeech-tde`, but where that would not give a reference 1 against itself;
`docs/evaluation.md` says where. It lists every pair of segments, and this counts them.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from segmentation.formats.labels import SILENCE, is_pause, is_unknown
from segmentation.metrics.overlaps import OverlapIndex
from segmentation.metrics.words import select_judged
from vqapc_jax.intervals import Interval, edge_error_s, shared_s

_ENOUGH_OF_A_PHONE_S = 0.03
_ROWS_AT_ONCE = 256
# TIMIT's epenthetic silence. As a word, it is a common one in some languages.
_SILENT_PHONE = "epi"


class _Fragment(NamedTuple):
    segment: Interval
    phones: tuple[Interval, ...]
    word: str | None = None  # the label of the word whose phones these are exactly

    @property
    def spelling(self) -> tuple[str, ...]:
        return tuple(phone.label for phone in self.phones)


def _holds(segment: Interval, phone: Interval) -> bool:
    """30 ms of a phone is enough, or half of one that is shorter than twice that."""
    held_s, duration_s = shared_s(segment, phone), phone.end_s - phone.start_s
    if round(duration_s, 3) < 2 * _ENOUGH_OF_A_PHONE_S:
        return held_s / duration_s >= 0.5
    # Scaled first, as NumPy rounds, so that half milliseconds fall as in `zerospeech-tde`.
    return round(1000 * held_s) / 1000 >= _ENOUGH_OF_A_PHONE_S


def _groups(
    fragments: Iterable[_Fragment], key: Callable[[_Fragment], Hashable]
) -> Iterable[list[_Fragment]]:
    groups = defaultdict(list)
    for fragment in fragments:
        groups[key(fragment)].append(fragment)
    return groups.values()


def _summed_ned(cluster: Sequence[_Fragment]) -> float:
    """The sum over all pairs. Each pair of distinct spellings is compared once."""
    spellings = Counter(tuple(p for p in each.spelling if p != SILENCE) for each in cluster)
    # Two silences are as unlike as can be.
    total, distinct = float(math.comb(spellings[()], 2)), list(spellings)
    counts = np.array([*spellings.values()])
    for first in range(0, len(distinct), _ROWS_AT_ONCE):
        rows = slice(first, first + _ROWS_AT_ONCE)
        scorer = Levenshtein.normalized_distance
        distances = process.cdist(distinct[rows], distinct, scorer=scorer, dtype=np.float64)
        total += float(counts[rows] @ distances @ counts) / 2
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


def _with_a_match(fragments: Sequence[_Fragment]) -> list[list[_Fragment]]:
    """Those spelt like another, or of the same word as another. Homophones do not match."""
    groups = list(_groups((f for f in fragments if f.word), lambda f: f.word))
    for alike in _groups(fragments, lambda f: f.spelling):
        words = {each.word for each in alike} - {None} or {None}
        groups += [[each for each in alike if each.word in (word, None)] for word in words]
    return [_with_a_partner(group) for group in groups]


def ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def score_terms(
    words: Sequence[Interval], phones: Sequence[Interval], found: Sequence[Interval]
) -> dict[str, float | None]:
    """NED, coverage, grouping and type F, as `docs/evaluation.md` defines them.

    Args:
        words: The true words.
        phones: The true phones, with their pauses.
        found: The segments, each labelled with its cluster.

    Returns:
        Shares of 1, or None for 0 of 0, and the number of `pairs`.
    """
    words, found, _ = select_judged(words, found)
    phones = [
        p._replace(label=SILENCE) if is_pause(p.label) or p.label == _SILENT_PHONE else p
        for p in dict.fromkeys(phones)
        if p.end_s > p.start_s
    ]
    phone_index, word_index = OverlapIndex(phones), OverlapIndex(words)

    def spell(segment: Interval) -> _Fragment:
        near = sorted(phone_index.overlapping(segment))
        return _Fragment(segment, tuple(phone for phone in near if _holds(segment, phone)))

    def with_its_word(fragment: _Fragment) -> _Fragment:
        def fit(word: Interval) -> tuple[float, float, bool]:
            share = shared_s(word, segment) / (word.end_s - word.start_s)
            return share, -edge_error_s(word, segment), word.label == segment.label

        word = max(word_index.overlapping(segment := fragment.segment), key=fit, default=None)
        exact = word and truth[word].spelling == fragment.spelling
        return fragment._replace(word=word.label) if word and exact else fragment

    truth = {word: spell(word) for word in words}
    fragments = [with_its_word(each) for each in map(spell, found) if each.phones]
    clusters = [c for c in _groups(fragments, lambda f: f.segment.label) if len(c) > 1]
    pairs = sum(math.comb(len(cluster), 2) for cluster in clusters)

    spoken = {phone for each in truth.values() for phone in each.phones}
    speech = {phone for phone in spoken if phone.label != SILENCE and not is_unknown(phone.label)}
    covered = speech.intersection(phone for each in fragments for phone in each.phones)

    grouped = _count_tokens(clusters)
    matched = [group for cluster in clusters for group in _with_a_match(cluster)]
    both, alike = _count_tokens(matched), _count_tokens(matched + _with_a_match(fragments))

    types = {each.spelling for each in fragments}
    true_types = {each.spelling for each in truth.values() if each.phones}
    right_types = {each.spelling for each in fragments if each.word}
    return {
        "ned": ratio(sum(map(_summed_ned, clusters)), pairs),
        "pairs": pairs,
        "coverage": ratio(len(covered), len(speech)),
        "grouping_precision": ratio(both, grouped),
        "grouping_recall": ratio(both, alike),
        "grouping_f": ratio(2 * both, grouped + alike),
        "phone_type_f": ratio(2 * len(right_types), len(types) + len(true_types)),
    }
