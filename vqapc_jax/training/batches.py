"""Training batches: shuffled windows in buckets of one width, as a function of seed and step."""

import functools
from collections.abc import Sequence
from typing import NamedTuple, Protocol, TypeVar, runtime_checkable

import numpy as np
from jaxtyping import Float32, Int32, UInt32

from vqapc_jax.core import InputError
from vqapc_jax.core.errors import check_shape
from vqapc_jax.log_mel import MEL_BINS

# An utterance this much shorter than a bucket's width may be padded to it.
_MOST_PADDING = 0.08


@runtime_checkable
class FeatureSequence(Protocol):
    """Normalised features: an array, or something that reads rows from a file."""

    def __len__(self) -> int: ...

    def __getitem__(self, frames: slice, /) -> np.ndarray: ...


U = TypeVar("U", bound=FeatureSequence)


def long_enough(utterances: Sequence[U], n_future: int) -> list[U]:
    """Those with a frame to predict. There must be one."""
    if not (usable := [each for each in utterances if len(each) > n_future]):
        raise InputError(f"too little audio to train on: no recording has {n_future + 1} frames")
    return usable


class WindowBatch(NamedTuple):
    features: Float32[np.ndarray, "batch frames bins"]
    lengths: Int32[np.ndarray, " batch"]
    seeds: UInt32[np.ndarray, "batch 2"]  # of each row's dropout and Gumbel noise


class _Step(NamedTuple):
    width: int
    utterances: np.ndarray


def _buckets(lengths: np.ndarray, widest: int, shortest: int) -> tuple[np.ndarray, np.ndarray]:
    """Each utterance's width, and how many windows of that width it gives in an epoch.

    Widths halve from one bucket to the next, and there are no more than keep padding low.
    """
    widths = np.full_like(lengths, width := min(widest, lengths.max()))
    while True:
        windows = np.maximum(np.rint(lengths / widths), 1).astype(int)
        padding = np.maximum(widths - lengths, 0).sum() / (windows * widths).sum()
        if padding <= _MOST_PADDING:
            return widths, windows
        too_short = lengths < (1 - _MOST_PADDING) * width
        widths[too_short] = width = min(max(width // 2, shortest), lengths[too_short].max())


class Windows:
    """An epoch takes from each utterance as many windows as it is long, each at a random place.

    Any process can make any rows of any step, so there is no iterator to save or to share.
    """

    def __init__(
        self,
        utterances: Sequence[FeatureSequence],
        batch_size: int,
        frames: int,
        n_future: int,
        seed: Sequence[int],
    ) -> None:
        self._utterances = long_enough(utterances, n_future)
        self._batch_size, self._seed = batch_size, seed
        self._lengths = np.array([len(each) for each in self._utterances])
        widths, windows = _buckets(self._lengths, frames, n_future + 1)
        everyone = np.arange(len(widths), dtype=np.int32)
        self._buckets = {
            int(width): np.repeat(everyone, windows * (widths == width))
            for width in np.unique(widths)
        }
        self.steps_per_epoch = sum(-(-len(each) // batch_size) for each in self._buckets.values())
        self._epoch = functools.lru_cache(maxsize=2)(self._shuffle)

    def _shuffle(self, epoch: int) -> list[_Step]:
        rng = np.random.default_rng([*self._seed, 0, epoch])
        steps = []
        for width, windows in self._buckets.items():
            # A bucket's last batch is filled from its first.
            shape = -(-len(windows) // self._batch_size), self._batch_size
            steps += [_Step(width, rows) for rows in np.resize(rng.permutation(windows), shape)]
        return [steps[index] for index in rng.permutation(len(steps))]

    def _step(self, step: int) -> _Step:
        epoch, position = divmod(step, self.steps_per_epoch)
        return self._epoch(epoch)[position]

    def width(self, step: int) -> int:
        return self._step(step).width

    def batch(self, step: int, rows: range) -> WindowBatch:
        """These rows of a step's batch. Rows past its size are empty."""
        width, chosen = self._step(step)
        rng = np.random.default_rng([*self._seed, 1, step])
        starts = rng.integers(np.maximum(self._lengths[chosen] - width, 0) + 1)
        seeds = rng.integers(2**32, size=(len(chosen), 2), dtype=np.uint32)
        batch = WindowBatch(
            np.zeros((len(rows), width, MEL_BINS), np.float32),
            np.zeros(len(rows), np.int32),
            np.zeros((len(rows), 2), np.uint32),
        )
        for place, row in enumerate(range(rows.start, min(rows.stop, len(chosen)))):
            window = self._utterances[chosen[row]][starts[row] : starts[row] + width]
            check_shape(window, (None, MEL_BINS), "utterances", f"(frames, {MEL_BINS})")
            batch.features[place, : len(window)] = window
            batch.lengths[place], batch.seeds[place] = len(window), seeds[row]
        return batch
