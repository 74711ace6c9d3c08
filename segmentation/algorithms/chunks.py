"""Keeping work on many rows in bounded memory."""

import jax
import numpy as np

from vqapc_jax.core.batching import CHUNK, in_chunks
from vqapc_jax.core.devices import full_matmul


def subsample(rows: np.ndarray, most: int) -> np.ndarray:
    """At most `most` rows. An even stride could miss words that are said in a repeating order."""
    return rows[np.sort(np.random.default_rng(0).permutation(len(rows))[:most])]


def unit_rows(rows: np.ndarray) -> np.ndarray:
    """Each row at unit length, on the host. Zeros stay zeros."""
    return rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-12)


_matmul = jax.jit(full_matmul)
_cross = jax.jit(lambda left, right: full_matmul(left.T, right))


def project(rows: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    """`rows @ kernel` on the device, in float32."""
    on_device = jax.device_put(kernel.astype(np.float32))
    return in_chunks(lambda chunk: _matmul(chunk, on_device), rows)


def cross_product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """`left.T @ right`, with each chunk multiplied on the device and the sum in float64."""
    total = np.zeros((left.shape[1], right.shape[1]))
    for first in range(0, len(left), CHUNK):
        chunks = (each[first : first + CHUNK] for each in (left, right))
        total += np.asarray(_cross(*(np.pad(c, ((0, CHUNK - len(c)), (0, 0))) for c in chunks)))
    return total
