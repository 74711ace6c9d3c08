"""Codes for encoders that have none, by K-means on a sample of their frames."""

from collections.abc import Iterable, Iterator

import jax
import numpy as np
from jaxtyping import Array, Float32, Key

from vqapc_jax.core.batching import in_chunks
from vqapc_jax.encoding.interface import Frames
from vqapc_jax.encoding.kmeans import fit_means, nearest

Codebook = Float32[np.ndarray, "codes size"]

_SAMPLE, _FRAMES_PER_CODE = 2**14, 32


def _sample(frames: Iterable[Frames], most: int, rng: np.random.Generator) -> np.ndarray | None:
    """The rows that draw the smallest numbers, in bounded memory."""
    rows: list[np.ndarray] = []
    draws, limit, held = [np.zeros(0)], 1.0, 0

    def thin() -> None:
        nonlocal draws, rows, limit, held
        numbers = np.concatenate(draws)
        kept = np.argsort(numbers)[:most]
        draws, rows, held = [numbers[kept]], [np.concatenate(rows)[kept]], len(kept)
        limit = numbers[kept[-1]] if held == most else limit

    for each in frames:
        if (low := (numbers := rng.random(len(each.hidden))) < limit).any():
            draws.append(numbers[low])
            rows.append(each.hidden[low])
            if (held := held + low.sum()) > 2 * most:
                thin()
    if not rows:
        return None
    thin()
    return rows[0]


def fit_codebook(frames: Iterable[Frames], size: int, key: Key[Array, ""]) -> Codebook | None:
    """`size` means of any amount of frames, or None if there are no frames."""
    rng = np.random.default_rng(np.asarray(jax.random.key_data(key)))
    if (sample := _sample(frames, max(_SAMPLE, _FRAMES_PER_CODE * size), rng)) is None:
        return None
    # Padded to a power of two, so that few shapes are compiled.
    padding = 2 ** (len(sample) - 1).bit_length() - len(sample)
    weights = np.pad(np.ones(len(sample), np.float32), (0, padding))
    return np.asarray(fit_means(np.pad(sample, ((0, padding), (0, 0))), weights, size, key))


@jax.jit
def _nearest_code(hidden: Array, codebook: Array) -> Array:
    return nearest(hidden, codebook)[0]


def with_codes(frames: Iterable[Frames], codebook: Codebook | None) -> Iterator[Frames]:
    """Give each frame the number of the nearest mean. Without a codebook they stay as they are."""
    for each in frames:
        if codebook is not None:
            codes = in_chunks(lambda rows: _nearest_code(rows, codebook), each.hidden, 256)
            each = each._replace(codes=codes)
        yield each
