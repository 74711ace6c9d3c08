"""Running a trained model over any amount of audio, in bounded memory and one compiled shape."""

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array, Float32, Int32

from vqapc_jax.core import devices
from vqapc_jax.core.batching import groups_of
from vqapc_jax.features import Piece
from vqapc_jax.log_mel import MEL_BINS
from vqapc_jax.model import VQAPC
from vqapc_jax.model.quantiser import best_code

# A CPU core is full with few rows, and an accelerator only with many.
_CPU_LANES, _ACCELERATOR_LANES = 16, 64
_CHUNK_FRAMES = 32
# A worker's lanes take utterances until they hold about this many frames each.
_FRAMES_PER_LANE = 1000
# One thread reads the audio for them all, so more would only take memory.
_MOST_WORKERS = 16


class Encoded(NamedTuple):
    """A piece, with a state and a code for each of its 10 ms frames."""

    piece: Piece
    hidden: Float32[np.ndarray, "frames size"]
    codes: Int32[np.ndarray, " frames"]


class FrameOutputs(NamedTuple):
    hidden: Float32[np.ndarray, "frames size"]
    codes: Int32[np.ndarray, " frames"]
    predicted: Float32[np.ndarray, "frames bins"]


def encode_pieces(
    model: VQAPC, pieces: Iterable[Piece], layer: int | None = None
) -> Iterator[Encoded]:
    """Run a model over pieces, on all cores or devices. Other pieces never affect a result.

    Args:
        model: A trained VQ-APC.
        pieces: As `stream_pieces` or `read_pieces` gives them.
        layer: The GRU whose states are taken, from 1. Unset, the one under the last quantiser.

    Yields:
        Each piece in order, with a state and a code for each of its 10 ms frames.
    """
    pieces, ahead = itertools.tee(pieces)
    for piece, frames in zip(
        pieces, run_model(model, (p.features for p in ahead), layer), strict=True
    ):
        yield Encoded(piece, frames.hidden, frames.codes)


def run_model(
    model: VQAPC, utterances: Iterable[np.ndarray], layer: int | None = None
) -> Iterator[FrameOutputs]:
    """Yield the outputs for each utterance of normalised features, on all cores or devices."""
    model.config.check_layer(layer)
    graph, weights = nnx.split(model)
    lanes = _CPU_LANES if jax.default_backend() == "cpu" else _ACCELERATOR_LANES
    workers = [
        (
            functools.partial(
                devices.compiled_for(device, _advance),
                (graph, layer),
                jax.device_put(weights, device),
            ),
            jax.device_put(model.initial_state(lanes), device),
        )
        for device in devices.workers()[:_MOST_WORKERS]
    ]
    with ThreadPoolExecutor(len(workers)) as pool:
        running = []
        groups = groups_of(utterances, len, lanes * _FRAMES_PER_LANE)
        for worker, group in zip(itertools.cycle(workers), groups):
            running.append(pool.submit(_run_group, *worker, group))
            if len(running) > len(workers):
                yield from running.pop(0).result()
        for result in running:
            yield from result.result()


def _advance(static: Any, weights: Any, features: Array, state: Array, goes_on: Array) -> Any:
    graph, layer = static
    model = nnx.merge(graph, weights)
    outputs = model(features, state=jnp.where(goes_on[:, None], state, 0))
    hidden = outputs.hidden[model.config.unit_layer if layer is None else layer - 1]
    return (hidden, best_code(outputs.logits[-1]), outputs.predicted), outputs.state


def _run_group(
    advance: Callable[..., Any], state: Array, utterances: Sequence[np.ndarray]
) -> list[FrameOutputs]:
    """Lay the utterances end to end in lanes, longest first, each from the start of a chunk."""
    ends = np.zeros(state.shape[1], int)
    places = {}
    for index in sorted(range(len(utterances)), key=lambda index: -len(utterances[index])):
        lane = int(ends.argmin())
        places[index] = lane, slice(ends[lane], ends[lane] + len(utterances[index]))
        ends[lane] += max(-(-len(utterances[index]) // _CHUNK_FRAMES), 1) * _CHUNK_FRAMES
    features = np.zeros((len(ends), ends.max(), MEL_BINS), np.float32)
    goes_on = np.ones(features.shape[:2], bool)
    for index, (lane, span) in places.items():
        features[lane, span], goes_on[lane, span.start] = utterances[index], False

    chunks = []
    for start in range(0, ends.max(), _CHUNK_FRAMES):
        chunk, state = advance(features[:, start : start + _CHUNK_FRAMES], state, goes_on[:, start])
        chunks.append(chunk)
    parts = list(zip(*jax.device_get(chunks), strict=True))

    def take(part: Sequence[np.ndarray], lane: int, span: slice) -> np.ndarray:
        covering = part[span.start // _CHUNK_FRAMES : span.stop // _CHUNK_FRAMES + 1]
        return np.concatenate([chunk[lane] for chunk in covering])[: span.stop - span.start]

    return [
        FrameOutputs(*(take(part, *places[index]) for part in parts)) for index in sorted(places)
    ]
