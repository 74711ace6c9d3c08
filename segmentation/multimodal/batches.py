"""Captions of any length and number of regions, padded to a few shapes.

The caption is the last axis of every array but features, so that recursions vectorise over it.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from vqapc_jax.core import InputError

MOST_SEGMENTS, MOST_REGIONS = 20_000, 256

_BATCH_SEGMENTS, _BATCH_CAPTIONS = 2048, 64
_FEW_REGIONS = 8
# Sums of squares of features must fit in float32.
_LARGEST = 1e15

Widths = tuple[int | None, int | None]  # features of speech and of regions; None for symbols


class Pair(NamedTuple):
    """A caption and its regions. Each is a vector of symbols from 0 up, or rows of features."""

    speech: np.ndarray
    regions: np.ndarray
    name: str = ""  # for errors

    @property
    def widths(self) -> Widths:
        speech, regions = (side.shape[1] if side.ndim > 1 else None for side in self[:2])
        return speech, regions


class Batch(NamedTuple):
    """NumPy arrays on the host, which are JAX arrays inside compiled code."""

    speech: Any  # segments, captions[, features]
    speech_mask: Any  # segments, captions; false for padding
    regions: Any  # regions, captions[, features]
    region_mask: Any  # regions, captions; false for padding


def _kind(width: int | None) -> str:
    return "symbols" if width is None else f"rows of {width} features"


def _check(pair: Pair, widths: Widths) -> None:
    sides = ("speech", pair.speech, MOST_SEGMENTS), ("regions", pair.regions, MOST_REGIONS)
    for (name, side, most), width, wanted in zip(sides, pair.widths, widths, strict=True):
        symbols = side.ndim == 1 and side.dtype.kind in "iu" and side.min() >= 0
        if not symbols and not (side.ndim == 2 and side.size and (abs(side) < _LARGEST).all()):
            raise InputError(
                f"{name} must be rows of finite features under {_LARGEST:g}, or integers from 0 up"
            )
        if width != wanted:
            raise InputError(f"{name}: {_kind(width)}, where {_kind(wanted)} are expected")
        if len(side) > most:
            raise InputError(f"{name}: {len(side)} rows, and the limit is {most}")


def usable(pairs: Sequence[Pair], widths: Widths | None = None) -> list[int]:
    """The pairs that have both speech and regions, having checked that they are all alike."""
    indices = [index for index, pair in enumerate(pairs) if len(pair.speech) and len(pair.regions)]
    for index in indices:
        try:
            _check(pairs[index], widths or pairs[indices[0]].widths)
        except InputError as error:
            raise InputError(f"{pairs[index].name or f'pair {index}'}: {error}") from None
    return indices


def content_order(rows: np.ndarray) -> list[int]:
    """An order that depends on content alone, so that not even a tie depends on the given one."""
    return sorted(range(len(rows)), key=lambda index: rows[index].tobytes())


def _round_up(size: int) -> int:
    """To 16, 24, 32, 48, 64, 96 and so on."""
    power = 2 ** max(4, math.ceil(math.log2(size)))
    return power * 3 // 4 if power > 16 and size <= power * 3 // 4 else power


def _pad(arrays: Sequence[np.ndarray], length: int, count: int) -> tuple[np.ndarray, np.ndarray]:
    kind = np.int32 if arrays[0].ndim == 1 else np.float32
    padded = np.zeros((length, count, *arrays[0].shape[1:]), kind)
    present = np.zeros((length, count), bool)
    for column, array in enumerate(arrays):
        padded[: len(array), column], present[: len(array), column] = array, True
    return padded, present


def make_batches(
    pairs: Sequence[Pair], expected: Widths | None = None
) -> tuple[list[Batch], list[list[int]]]:
    """Batches of bounded size, and the pairs in each. Regions are in their `content_order`."""
    counts = {index: len(pairs[index].regions) for index in usable(pairs, expected)}
    few = max((count for count in counts.values() if count <= _FEW_REGIONS), default=1)
    widths = {index: few if count <= few else _round_up(count) for index, count in counts.items()}
    # Longest first, so that a rare length fills its batch with shorter captions.
    order = sorted(widths, key=lambda i: (-widths[i], -_round_up(len(pairs[i].speech))))
    batches, members, first = [], [], 0
    while first < len(order):
        width, length = widths[order[first]], _round_up(len(pairs[order[first]].speech))
        count = min(_BATCH_CAPTIONS, 2 ** max(0, round(math.log2(_BATCH_SEGMENTS / length))))
        members.append([index for index in order[first : first + count] if widths[index] == width])
        speech, regions, _ = zip(*(pairs[index] for index in members[-1]), strict=True)
        ordered = [each[content_order(each)] for each in regions]
        batches.append(Batch(*_pad(speech, length, count), *_pad(ordered, width, count)))
        first += len(members[-1])
    return batches, members
