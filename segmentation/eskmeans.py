"""Embedded segmental K-means (thesis section 2.6).

A word is a run of syllables, embedded by resampling its frames to a fixed number. Cuts and clusters
are improved in turn to minimise the sum over words of frames × squared distance to the nearest
mean. The syllables of all utterances lie end to end, so one compiled program serves the corpus.
"""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, Key

from segmentation.kmeans import nearest, seed_means, update_means
from segmentation.speech import find_speech
from segmentation.syllables import syllable_edges
from segmentation.units import Utterance
from vqapc_jax.devices import full_matmul
from vqapc_jax.encoding import Encoded
from vqapc_jax.mfcc import mfcc
from vqapc_jax.settings import Config, setting
from vqapc_jax.timebase import to_frames

_MFCCS = 20
_EMBEDDING_FRAMES = 10
_BLOCK_SYLLABLES = 256
# Far above any word's cost, but finite: an utterance may leave no choice but a short word.
_SHORT_WORD_COST = 1e4


@dataclasses.dataclass(frozen=True)
class ESKMeansConfig(Config):
    features: str = setting(
        "mfcc", "What ES-KMeans embeds: MFCCs, or VQ-APC's states.", choices=("mfcc", "states")
    )
    clusters: int = setting(50, "ES-KMeans's number of clusters.", at_least=1, at_most=10**4)
    max_syllables: int = setting(4, "ES-KMeans's longest word.", at_least=1, at_most=32)
    min_word_s: float = setting(
        0.2, "ES-KMeans's shortest word, where there is a choice.", at_least=0, at_most=10
    )
    iterations: int = setting(
        100, "ES-KMeans's most rounds of cutting and clustering.", at_least=1, at_most=10**6
    )


class Word(NamedTuple):
    """Syllables `first:end` of an utterance."""

    first: int
    end: int
    cluster: int


class Fit(NamedTuple):
    words: list[list[Word]]  # of each utterance
    cost: float


def best_cuts(costs: Float[Array, "syllables longest"]) -> Int[Array, " syllables"]:
    """The cheapest split: at each word's last syllable its number of syllables, elsewhere 0.

    `costs[i, n - 1]` is the cost of the word of n syllables that ends with syllable i. It may be
    infinite for n > 1.

    >>> best_cuts(jnp.array([[1.0, jnp.inf], [3.0, 2.0], [1.0, 9.0]])).tolist()
    [0, 2, 1]
    """

    def _forward(before: Array, cost: Array) -> tuple[Array, Array]:
        totals = before + cost
        # Totals are kept relative to the latest, so float32 stays accurate on long inputs.
        return jnp.append(0.0, before[:-1] - totals.min()), totals.argmin() + 1

    def _back(remaining: Array, size: Array) -> tuple[Array, Array]:
        return jnp.where(remaining, remaining, size) - 1, jnp.where(remaining, 0, size)

    _, sizes = jax.lax.scan(_forward, jnp.full(costs.shape[1], jnp.inf).at[0].set(0.0), costs)
    return jax.lax.scan(_back, jnp.zeros_like(sizes[0]), sizes, reverse=True)[1]


def embed(
    frames: Float[Array, "frames size"], start: Int[Array, ""], end: Int[Array, ""]
) -> Float[Array, " embedding"]:
    """Frames `start:end`, interpolated at ten even steps and scaled to unit length."""
    offsets = jnp.linspace(0, end - start - 1, _EMBEDDING_FRAMES)
    below, share = start + offsets.astype(int), (offsets % 1)[:, None]
    vector = (1 - share) * frames[below] + share * frames[jnp.minimum(below + 1, end - 1)]
    return vector.ravel() / jnp.maximum(jnp.linalg.norm(vector), 1e-12)


@jax.jit(static_argnames="config")
def _fit(
    frames: Array, edges: Array, position: Array, key: Array, config: ESKMeansConfig
) -> tuple[Array, Array, Array]:
    """`position` counts each syllable's place in its utterance. Results are by last syllable."""
    last, sizes = jnp.arange(len(position)), jnp.arange(1, config.max_syllables + 1)
    starts, ends = edges[jnp.maximum(last[:, None] + 1 - sizes, 0)], edges[1:]
    lengths = (ends[:, None] - starts).astype(float)
    barred = jnp.where(
        sizes > position[:, None] + 1,
        jnp.inf,
        _SHORT_WORD_COST * (lengths < to_frames(config.min_word_s)),
    )
    embed_all = jnp.vectorize(embed, excluded={0}, signature="(),()->(e)")

    def chosen(cuts: Array) -> tuple[Array, Array]:
        points = embed_all(frames, starts[last, cuts - 1], ends)
        return points, jnp.where(cuts > 0, lengths[last, cuts - 1], 0.0)

    def _round(state: tuple) -> tuple:
        done, _, cost, means, *_ = state
        # Candidates are embedded anew, a block at a time, since together they would fill memory.
        clusters, distances = jax.lax.map(
            lambda span: nearest(embed_all(frames, *span), means),
            (starts, ends),
            batch_size=_BLOCK_SYLLABLES,
        )
        cuts = best_cuts(lengths * distances + barred)
        (points, weights), clusters = chosen(cuts), clusters[last, cuts - 1]
        means = update_means(points, weights, clusters, means)
        new_cost = full_matmul(weights, ((points - means[clusters]) ** 2).sum(-1))
        return done + 1, new_cost != cost, new_cost, means, cuts, clusters

    cut_key, mean_key = jax.random.split(key)
    cuts = best_cuts(jax.random.normal(cut_key, barred.shape) + barred)
    means = seed_means(*chosen(cuts), config.clusters, mean_key)
    _, _, cost, _, cuts, clusters = jax.lax.while_loop(
        lambda state: (state[0] < config.iterations) & state[1],
        _round,
        (0, True, jnp.array(jnp.inf), means, cuts, jnp.zeros_like(cuts)),
    )
    return cuts, clusters, cost


def segment_eskmeans(
    frames: Sequence[np.ndarray],
    edges: Sequence[np.ndarray],
    key: Key[Array, ""],
    config: ESKMeansConfig = ESKMeansConfig(),
) -> Fit:
    """Cut and cluster utterances, each given as its frames and its `syllable_edges`."""
    if not frames:
        return Fit([], 0.0)
    durations = [np.diff(each) for each in edges]
    cuts, clusters, cost = jax.device_get(
        _fit(
            np.concatenate(frames),
            np.cumsum(np.concatenate([[0], *durations])),
            np.concatenate([np.arange(len(each)) for each in durations]),
            key,
            config,
        )
    )
    by_utterance = np.split(np.stack([cuts, clusters], 1), np.cumsum([*map(len, durations)])[:-1])
    words = [
        [Word(end - size, end, c) for end, (size, c) in enumerate(rows.tolist(), 1) if size]
        for rows in by_utterance
    ]
    return Fit(words, float(cost))


def find_syllable_words(
    encoded: Sequence[Encoded],
    key: Key[Array, ""],
    config: ESKMeansConfig = ESKMeansConfig(),
    *,
    drop_pauses: bool = True,
) -> tuple[list[Utterance], list[list[Word]]]:
    """Utterances of syllables, each with its most frequent code, and the words of each."""
    utterances, frames, edges = [], [], []
    for piece, hidden, codes in encoded:
        features = mfcc(piece.log_mel, _MFCCS) if config.features == "mfcc" else hidden
        features = (features - features.mean(axis=0)) / np.maximum(features.std(axis=0), 0.01)
        for start, end in find_speech(piece) if drop_pauses else [(0, len(hidden))]:
            frames.append(features[start:end])
            edges.append(syllable_edges(piece.log_mel[start:end]))
            parts = np.split(codes[start:end], edges[-1][1:-1])
            commonest = np.array([np.bincount(part).argmax() for part in parts])
            first = piece.first_frame + start
            utterances.append(Utterance(piece.recording, first + edges[-1], commonest))
    return utterances, segment_eskmeans(frames, edges, key, config).words
