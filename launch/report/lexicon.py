"""The clusters that the report lists."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from rl.listeners.heard import Heard
from segmentation.metrics.overlaps import OverlapIndex
from vqapc_jax.intervals import Interval


class Cluster(NamedTuple):
    label: str
    actions: list[int]
    heard: tuple[str, int] | None  # the commonest task word, and in how many segments
    truth: tuple[str, int] | None  # the same for whole reference words


def _commonest(words: Sequence[str]) -> tuple[str, int] | None:
    return next(iter(Counter(filter(None, words)).most_common(1)), None)


def list_clusters(heard: Sequence[Heard], reference: Sequence[Interval]) -> list[Cluster]:
    """Largest first."""
    members = defaultdict(list)
    for action, row in enumerate(heard):
        members[row.segment.label].append(action)
    index = OverlapIndex(reference)

    def true_word(segment: Interval) -> str:
        word = index.whole_word(segment)
        return word.label if word else ""

    return [
        Cluster(
            label,
            actions,
            _commonest([heard[action].word for action in actions]),
            _commonest([true_word(heard[action].segment) for action in actions]),
        )
        for label, actions in sorted(members.items(), key=lambda item: -len(item[1]))
    ]
