"""An alignment in a caption's own terms: its phones, and the words in its audio."""

import itertools
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, Int

from segmentation.multimodal.captions import Caption
from segmentation.multimodal.decoding import NULL, Alignment

_LONGEST_PAUSE_IN_A_WORD_S = 0.25

Times = Float[np.ndarray, "_segments 2"]


class AlignedWord(NamedTuple):
    start_s: float
    end_s: float
    region: int  # an index into the caption's regions


class Result(NamedTuple):
    regions: Int[np.ndarray, " phones"]  # of the caption's phones, or else of `times`
    times: Times | None  # only where the caption's own phones could not be placed
    words: list[AlignedWord] | None  # None without times
    concepts: Int[np.ndarray, " regions"]


def equal_spans(labels: Iterable[Any]) -> list[tuple[int, int, Any]]:
    """The first index, the end and the label of each run of equal labels.

    >>> equal_spans("aab")
    [(0, 2, 'a'), (2, 3, 'b')]
    """
    found, first = [], 0
    for label, members in itertools.groupby(labels):
        found.append((first, first := first + len(list(members)), label))
    return found


def labels_at(wanted: Times, times: Times, labels: np.ndarray) -> np.ndarray:
    """The label of the segment that holds the middle of each wanted span, or NULL."""
    middles = wanted.mean(axis=1)
    holder = np.searchsorted(times[:, 0], middles, "right") - 1
    inside = middles < np.append(times[:, 1], -np.inf)[holder]
    return np.where(inside, np.append(labels, NULL)[holder], NULL)


def _words(regions: np.ndarray, times: Times) -> list[AlignedWord]:
    pauses = times[:, 0] - np.roll(times[:, 1], 1) > _LONGEST_PAUSE_IN_A_WORD_S
    return [
        AlignedWord(round(float(times[first, 0]), 4), round(float(times[end - 1, 1]), 4), region)
        for first, end, (region, _) in equal_spans(
            [*zip(regions.tolist(), pauses.cumsum(), strict=True)]
        )
        if region != NULL
    ]


def make_result(caption: Caption, alignment: Alignment, times: Times | None) -> Result:
    """`times` are those of the segments that were aligned."""
    regions, concepts = alignment
    if times is None:
        return Result(regions, None, None, concepts)
    words = _words(regions, times)
    if (own := caption.time_array) is None:
        return Result(regions, times, words, concepts)

    if not np.array_equal(own, times):
        regions = labels_at(own, times, regions)
    return Result(regions, None, words, concepts)


def as_record(caption: Caption, result: Result) -> dict[str, Any]:
    """A line of `alignments.jsonl`."""
    names = (*caption.names, None)
    record: dict[str, Any] = {
        "id": caption.id,
        "alignment": [names[region] for region in result.regions],
    }
    if result.times is not None:
        record["times"] = result.times.round(4).tolist()
    if result.words is not None:
        record["words"] = [[start, end, names[region]] for start, end, region in result.words]
    if caption.regions is not None:
        record["regions"] = [None if region == NULL else int(region) for region in result.regions]
        record["clusters"] = [None if each == NULL else int(each) for each in result.concepts]
    return record
