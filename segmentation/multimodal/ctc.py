"""The paper's phone recogniser: two LSTM layers of 100 over MFCCs, trained with CTC."""

import dataclasses
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import nnx
from jaxtyping import Array, Float, Int, Key

from segmentation.multimodal.segments import MFCCS, Spans
from segmentation.term_discovery import edit_distances
from vqapc_jax.devices import FULL_PRECISION, full_matmul
from vqapc_jax.settings import Config, setting

# Frames are taken in pairs, which halves the recursion and still leaves each phone a step.
STRIDE = 2
_BATCH, _LENGTH_MULTIPLE = 16, 64
# The network hears this far ahead, so that it need not name a phone before the phone is said.
_LOOK_AHEAD = 3
_BLANK = 0
# A phone extends at most this many frames from where it is named, and so not through a pause.
_REACH = 25


@dataclasses.dataclass(frozen=True)
class RecogniserConfig(Config):
    steps: int = setting(800, "Updates of the phone recogniser.", at_least=1, at_most=10**8)
    size: int = setting(100, "Units in each of its two layers.", at_least=1, at_most=4096)
    learning_rate: float = setting(1e-2, "Its peak learning rate.", above=0, at_most=1)


class LSTM(nnx.Module):
    """Gates are in PyTorch's order. The inputs are projected outside the recursion."""

    def __init__(self, inputs: int, size: int, *, rngs: nnx.Rngs) -> None:
        self.input = nnx.Linear(inputs, 4 * size, precision=FULL_PRECISION, rngs=rngs)
        self.recurrent = nnx.Linear(size, 4 * size, use_bias=False, rngs=rngs)

    def __call__(self, x: Float[Array, "steps batch inputs"]) -> Float[Array, "steps batch size"]:
        kernel = self.recurrent.kernel[...]

        def _step(state: tuple[Array, Array], projected: Array) -> tuple[tuple, Array]:
            recurrent = full_matmul(state[0], kernel)
            let_in, keep, new, let_out = jnp.split(projected + recurrent, 4, axis=-1)
            cell = jax.nn.sigmoid(keep) * state[1] + jax.nn.sigmoid(let_in) * jnp.tanh(new)
            hidden = jax.nn.sigmoid(let_out) * jnp.tanh(cell)
            return (hidden, cell), hidden

        zeros = jnp.zeros((x.shape[1], len(kernel)))
        return jax.lax.scan(_step, (zeros, zeros), self.input(x))[1]


class Recogniser(nnx.Module):
    def __init__(self, phones: int, size: int, *, rngs: nnx.Rngs) -> None:
        self.first = LSTM(STRIDE * MFCCS, size, rngs=rngs)
        self.second = LSTM(size, size, rngs=rngs)
        self.output = nnx.Linear(size, 1 + phones, precision=FULL_PRECISION, rngs=rngs)

    def __call__(self, x: Float[Array, "steps batch inputs"]) -> tuple[Array, Array]:
        """The last layer's states and the logits, where 0 is the blank and 1 the first phone."""
        padded = jnp.pad(x, ((0, _LOOK_AHEAD), (0, 0), (0, 0)))
        hidden = self.second(self.first(padded))[_LOOK_AHEAD:]
        return hidden, self.output(hidden)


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


_listen = jax.jit(Recogniser.__call__)


def recognise(recogniser: Recogniser, cepstra: Sequence[np.ndarray]) -> Iterator[Recognition]:
    """The best path of each utterance, with repeats merged and blanks dropped."""
    remaining = iter(cepstra)
    while batch := list(itertools.islice(remaining, _BATCH)):
        inputs, _ = _padded([_paired(each) for each in batch], _LENGTH_MULTIPLE)
        outputs = _listen(recogniser, inputs.swapaxes(0, 1))
        hidden, logits = (np.repeat(each, STRIDE, axis=0) for each in jax.device_get(outputs))
        for row, length in enumerate(map(len, batch)):
            yield Recognition(hidden[:length, row], *_best_path(logits[:length, row]))


def error_rate(truths: Sequence[np.ndarray], found: Sequence[np.ndarray]) -> float:
    """Substitutions, insertions and deletions for each true phone.

    >>> error_rate([np.array([1, 2, 3, 4])], [np.array([1, 3, 5])])
    0.5
    """
    pairs = zip(truths, found, strict=True)
    errors = sum(edit_distances(truth, own[None], np.array([len(own)]))[0] for truth, own in pairs)
    return float(errors / max(1, sum(map(len, truths))))
