"""Running a trained model over any amount of audio, in bounded memory and one compiled shape."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import jax
import numpy as np
from flax import nnx
from jaxtyping import Array, Float32, Int32

from vqapc_jax.features import Piece
from vqapc_jax.log_mel import MEL_BINS
from vqapc_jax.model import VQAPC

_BATCH = 32
_CHUNK_FRAMES = 128


class Encoded(NamedTuple):
    piece: Piece
    hidden: Float32[np.ndarray, "frames size"]  # the states under the last quantiser
    codes: Int32[np.ndarray, " frames"]


@jax.jit(static_argnums=0)
def _advance(graph: Any, weights: Any, features: Array, state: Array) -> tuple[Array, Array, Array]:
    model = nnx.merge(graph, weights)
    outputs = model(features, state=state)
    return outputs.hidden[model.config.unit_layer], outputs.logits[-1].argmax(-1), outputs.state


def encode_pieces(model: VQAPC, pieces: Iterable[Piece]) -> Iterator[Encoded]:
    """Yield each piece's states and codes, in order. Other pieces never affect them."""
    graph, weights = nnx.split(model)
    remaining = iter(pieces)
    while batch := list(itertools.islice(remaining, _BATCH)):
        lengths = [len(piece.log_mel) for piece in batch]
        chunks = -(-max(lengths) // _CHUNK_FRAMES)
        features = np.zeros((_BATCH, chunks * _CHUNK_FRAMES, MEL_BINS), np.float32)
        for row, piece in enumerate(batch):
            features[row, : lengths[row]] = piece.features
        state, results = model.initial_state(_BATCH), []
        for chunk in np.split(features, chunks, axis=1):
            *result, state = _advance(graph, weights, chunk, state)
            results.append(result)
        hidden, codes = (np.concatenate(part, axis=1) for part in zip(*results, strict=True))
        for row, (piece, length) in enumerate(zip(batch, lengths, strict=True)):
            yield Encoded(piece, hidden[row, :length].copy(), codes[row, :length].copy())
