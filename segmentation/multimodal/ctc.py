"""The paper's phone recogniser: two LSTM layers over MFCCs, and CTC (Graves et al. 2006)."""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import nnx
from jaxtyping import Array, Float, Int, Key
from rapidfuzz.distance import Levenshtein

from segmentation.algorithms.spans import Spans
from segmentation.multimodal.config import RecogniserConfig
from segmentation.multimodal.segments import MFCCS
from vqapc_jax.core.devices import FULL_PRECISION

# Frames are taken in pairs, which halves the recursion and still leaves each phone a step.
STRIDE = 2
_BATCH, _LENGTH_MULTIPLE = 16, 64
# The network hears this far ahead, so that it need not name a phone before the phone is said.
_LOOK_AHEAD = 3
_BLANK = 0
# A phone extends at most this many frames from where it is named, and so not through a pause.
_REACH = 25


class Recogniser(nnx.Module):
    def __init__(self, phones: int, size: int, *, rngs: nnx.Rngs) -> None:
        lstm = functools.partial(
            nnx.OptimizedLSTMCell, recurrent_kernel_init=nnx.initializers.lecun_normal(), rngs=rngs
        )
        self.first, self.second = lstm(STRIDE * MFCCS, size), lstm(size, size)
        self.output = nnx.Linear(size, 1 + phones, rngs=rngs)

    def __call__(self, x: Float[Array | np.ndarray, "steps batch inputs"]) -> tuple[Array, Array]:
        """The last layer's states and the logits, where 0 is the blank and 1 the first phone."""
        states = jnp.pad(x, ((0, _LOOK_AHEAD), (0, 0), (0, 0)))
        zeros = jnp.zeros((x.shape[1], self.first.hidden_features))
        with jax.default_matmul_precision(FULL_PRECISION):
            for cell in (self.first, self.second):
                states = jax.lax.scan(cell.__call__, (zeros, zeros), states)[1]
            return states[_LOOK_AHEAD:], self.output(states[_LOOK_AHEAD:])


class Recognition(NamedTuple):
    hidden: Float[np.ndarray, "frames size"]
    phones: Int[np.ndarray, " phones"]
    spans: Spans


def _padded(arrays: Sequence[np.ndarray], multiple: int) -> tuple[np.ndarray, np.ndarray]:
    """A full batch, and where its padding is. Lengths are powers of two times `multiple`."""
    length = multiple * 2 ** int(np.ceil(np.log2(max(multiple, *map(len, arrays)) / multiple)))
    rows = np.zeros((_BATCH, length, *arrays[0].shape[1:]), arrays[0].dtype)
    padding = np.ones((_BATCH, length), np.float32)
    for row, array in enumerate(arrays):
        rows[row, : len(array)], padding[row, : len(array)] = array, 0
    return rows, padding


def _paired(frames: np.ndarray) -> np.ndarray:
    whole = np.pad(frames, ((0, -len(frames) % STRIDE), (0, 0)))
    return whole.reshape(-1, STRIDE * MFCCS).astype(np.float32)


def _step_labels(frames: np.ndarray, phones: np.ndarray, spans: Spans | None) -> np.ndarray:
    """The phone at each step, and the blank where it is unknown."""
    labels = np.full(len(frames), _BLANK, np.int32)
    if spans is not None:
        for phone, (first, end) in zip(phones, spans, strict=True):
            labels[first:end] = 1 + phone
    return labels[::STRIDE]


def train_recogniser(
    cepstra: Sequence[np.ndarray],
    transcripts: Sequence[np.ndarray],
    config: RecogniserConfig,
    key: Key[Array, ""],
    *,
    spans: Sequence[Spans | None] | None = None,
    on_step: Callable[[], object] = lambda: None,
) -> Recogniser:
    """`transcripts` are phones from 0 up.

    CTC alone may name a phone at any time near it. The phones' `spans`, where they are known, add
    a loss on each frame that keeps the names on time.
    """
    weights_key, order_key = jax.random.split(key)
    phones = 1 + max(int(each.max(initial=0)) for each in transcripts)
    graph, weights = nnx.split(Recogniser(phones, config.size, rngs=nnx.Rngs(weights_key)))
    schedule = optax.cosine_decay_schedule(config.learning_rate, config.steps)
    optimizer = optax.chain(optax.clip_by_global_norm(1.0), optax.adam(schedule))

    @jax.jit
    def update(weights: Any, state: Any, inputs: tuple, labels: tuple, timed: Array) -> tuple:
        def loss(weights: Any) -> Array:
            logits = nnx.merge(graph, weights)(inputs[0].swapaxes(0, 1))[1].swapaxes(0, 1)
            wanted = jax.nn.one_hot(timed - 1, phones)
            on_time = optax.softmax_cross_entropy(logits[..., 1:], wanted).sum()
            with jax.default_matmul_precision(FULL_PRECISION):
                return optax.ctc_loss(logits, inputs[1], *labels).sum() + on_time

        updates, state = optimizer.update(jax.grad(loss)(weights), state)
        return optax.apply_updates(weights, updates), state

    labelled = list(map(_step_labels, cepstra, transcripts, spans or [None] * len(cepstra)))
    state = optimizer.init(weights)
    rng = np.random.default_rng(jax.random.key_data(order_key).tolist())
    for _ in range(config.steps):
        chosen = rng.integers(len(cepstra), size=_BATCH)
        inputs = _padded([_paired(cepstra[index]) for index in chosen], _LENGTH_MULTIPLE)
        labels = _padded([1 + transcripts[index] for index in chosen], inputs[0].shape[1] // 4)
        timed, _ = _padded([labelled[index] for index in chosen], _LENGTH_MULTIPLE)
        weights, state = jax.block_until_ready(update(weights, state, inputs, labels, timed))
        on_step()
    return nnx.merge(graph, weights)


def _best_path(logits: Float[np.ndarray, "frames labels"]) -> tuple[np.ndarray, Spans]:
    path = logits.argmax(axis=1)
    named = np.flatnonzero((path != _BLANK) & (np.diff(path, prepend=_BLANK) != 0))
    # One phone gives way to the next where that fits both best.
    cuts = [
        1 + one + np.cumsum(logits[one:two, path[one]] - logits[one:two, path[two]]).argmax()
        for one, two in itertools.pairwise(named)
    ]
    edges = np.array([0, *cuts, len(path)])
    starts, ends = np.maximum(edges[:-1], named - _REACH), np.minimum(edges[1:], named + _REACH)
    return path[named] - 1, np.column_stack([starts, ends])


_forward = jax.jit(Recogniser.__call__)


def recognise(recogniser: Recogniser, cepstra: Sequence[np.ndarray]) -> Iterator[Recognition]:
    """The best path of each utterance, with repeats merged and blanks dropped."""
    remaining = iter(cepstra)
    while batch := list(itertools.islice(remaining, _BATCH)):
        inputs, _ = _padded([_paired(each) for each in batch], _LENGTH_MULTIPLE)
        outputs = _forward(recogniser, inputs.swapaxes(0, 1))
        hidden, logits = (np.repeat(each, STRIDE, axis=0) for each in jax.device_get(outputs))
        for row, length in enumerate(map(len, batch)):
            yield Recognition(hidden[:length, row], *_best_path(logits[:length, row]))


def error_rate(truths: Sequence[np.ndarray], found: Sequence[np.ndarray]) -> float:
    """Substitutions, insertions and deletions for each true phone.

    >>> error_rate([np.array([1, 2, 3, 4])], [np.array([1, 3, 5])])
    0.5
    """
    pairs = zip(truths, found, strict=True)
    errors = sum(Levenshtein.distance(truth.tolist(), own.tolist()) for truth, own in pairs)
    return float(errors / max(1, sum(map(len, truths))))
