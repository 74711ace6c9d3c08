"""Embedded segmental K-means (Kamper, Livescu and Goldwater 2017; thesis section 2.6).

A word is a run of syllables, embedded by resampling its frames to a fixed number. Cuts and clusters
are improved in turn to minimise the sum over words of frames × squared distance to the nearest
mean. The syllables of all utterances lie end to end, so one compiled program serves the corpus.
"""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, Key
from scipy import ndimage, signal

from segmentation.algorithms.spans import downsample
from segmentation.algorithms.syllables import syllable_edges
from segmentation.algorithms.tiling import best_cuts
from segmentation.segmenter import Segmentation, Segmenter
from segmentation.units.sequences import UnitConfig, UnitSequence, unit_intervals
from vqapc_jax.core import Config, setting
from vqapc_jax.core.devices import full_matmul
from vqapc_jax.core.progress import OnProgress, no_progress
from vqapc_jax.core.timebase import LOG_MEL_CLOCK, Clock, to_frames
from vqapc_jax.encoding.interface import Encoder, Frames, check_frames
from vqapc_jax.encoding.kmeans import nearest, seed_means, update_means
from vqapc_jax.encoding.spectral import VQAPCEncoder
from vqapc_jax.features.mfcc import mfcc
from vqapc_jax.features.pieces import level_db, standardise

_MFCCS = 20
_EMBEDDING_FRAMES = 10
_BLOCK_SYLLABLES = 256
# Far above any word's cost, but finite: an utterance may leave no choice but a short word.
_SHORT_WORD_COST = 1e4
_SONORANT_BINS = slice(8, 56)  # about 250 Hz to 3.5 kHz: the formants, without hum or hiss
_SMOOTHING_FRAMES, _LEAST_DIP_DB, _CLOSEST_PEAKS = 2.0, 3.0, to_frames(0.1)
# A release or a breath is a peak too, but far under the vowel next to it.
_NEIGHBOURHOOD, _BELOW_NEIGHBOUR_DB = to_frames(0.6), 20.0


class ESKMeansConfig(Config):
    """ES-KMeans."""

    prefix = "es_"

    features: str = setting(
        "mfcc",
        "What ES-KMeans embeds beside a VQ-APC: MFCCs, or its states. It embeds any other "
        "encoder's frames.",
        choices=("mfcc", "states"),
    )
    clusters: int = setting(50, "ES-KMeans's number of clusters.", at_least=1, at_most=10**4)
    max_syllables: int = setting(4, "ES-KMeans's longest word.", at_least=1, at_most=32)
    min_word_s: float = setting(
        0.2, "ES-KMeans's shortest word, where there is a choice.", at_least=0, at_most=10
    )
    iterations: int = setting(
        100, "ES-KMeans's most rounds of cutting and clustering.", at_least=1, at_most=10**6
    )


class SyllableWord(NamedTuple):
    """Syllables `first:end` of an utterance."""

    first: int
    end: int
    cluster: int


class ESKMeansFit(NamedTuple):
    words: list[list[SyllableWord]]  # of each utterance
    cost: float


def embed(
    frames: Float[Array, "frames size"], start: Int[Array, ""], end: Int[Array, ""]
) -> Float[Array, " embedding"]:
    """Frames `start:end`, interpolated at ten even steps and scaled to unit length."""
    vector = downsample(frames, start, end, _EMBEDDING_FRAMES)
    return vector.ravel() / jnp.maximum(jnp.linalg.norm(vector), 1e-12)


@jax.jit(static_argnames=("config", "clock"))
def _fit(
    frames: Array, edges: Array, position: Array, key: Array, config: ESKMeansConfig, clock: Clock
) -> tuple[Array, Array, Array]:
    """`position` counts each syllable's place in its utterance. Results are by last syllable."""
    last, sizes = jnp.arange(len(position)), jnp.arange(1, config.max_syllables + 1)
    starts, ends = edges[jnp.maximum(last[:, None] + 1 - sizes, 0)], edges[1:]
    lengths = (ends[:, None] - starts).astype(float)
    barred = jnp.where(
        sizes > position[:, None] + 1,
        jnp.inf,
        _SHORT_WORD_COST * (lengths < clock.frames(config.min_word_s)),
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
    clock: Clock = LOG_MEL_CLOCK,
) -> ESKMeansFit:
    """Cut and cluster utterances, each given as its frames and its `landmarks`."""
    if not frames:
        return ESKMeansFit([], 0.0)
    durations = [np.diff(each) for each in edges]
    cuts, clusters, cost = jax.device_get(
        _fit(
            np.concatenate(frames),
            np.cumsum(np.concatenate([[0], *durations])),
            np.concatenate([np.arange(len(each)) for each in durations]),
            key,
            config,
            clock,
        )
    )
    by_utterance = np.split(np.stack([cuts, clusters], 1), np.cumsum([*map(len, durations)])[:-1])
    words = [
        [SyllableWord(end - size, end, c) for end, (size, c) in enumerate(rows.tolist(), 1) if size]
        for rows in by_utterance
    ]
    return ESKMeansFit(words, float(cost))


def landmarks(log_mel: Float[np.ndarray, "frames bins"]) -> Int[np.ndarray, " edges"]:
    """The `syllable_edges` of a span of speech."""
    sonority = ndimage.gaussian_filter1d(level_db(log_mel[:, _SONORANT_BINS]), _SMOOTHING_FRAMES)
    loud = sonority >= ndimage.maximum_filter1d(sonority, _NEIGHBOURHOOD) - _BELOW_NEIGHBOUR_DB
    return syllable_edges(sonority, loud, _LEAST_DIP_DB, closest_frames=_CLOSEST_PEAKS)


def _edges(frames: Frames, start: int, end: int) -> Int[np.ndarray, " edges"]:
    """The landmarks of rows `start:end`. Without audio, they are where the frames change most."""
    if piece := frames.piece:
        rows = frames.first_frame + np.array([start, end])
        first, last = (LOG_MEL_CLOCK.convert(rows, frames.clock) - piece.first_frame).clip(0)
        own = piece.log_mel[first:last]
        marks = frames.rows_of(first + landmarks(own)[1:-1]) - start if len(own) else []
    else:
        width = _SMOOTHING_FRAMES * frames.clock.frame_rate / LOG_MEL_CLOCK.frame_rate
        slopes = ndimage.gaussian_filter1d(frames.hidden[start:end], width, axis=0, order=1)
        distance = frames.clock.frames(_CLOSEST_PEAKS / LOG_MEL_CLOCK.frame_rate)
        marks = signal.find_peaks(np.linalg.norm(slopes, axis=1), distance=distance)[0]
    return np.unique(np.r_[0, marks, end - start].clip(0, end - start)).astype(int)


class ESKMeansSegmenter(Segmenter):
    """Its units are syllables, each with its most frequent code."""

    eskmeans: ESKMeansConfig = ESKMeansConfig()
    units: UnitConfig = UnitConfig()  # only for `drop_pauses`

    def segment(
        self,
        encoder: Encoder,
        encoded: Sequence[Frames],
        key: Array,
        on_progress: OnProgress = no_progress,
    ) -> Segmentation:
        check_frames(encoder, encoded)
        use_mfccs = self.eskmeans.features == "mfcc" and isinstance(encoder, VQAPCEncoder)
        sequences, frames, edges = [], [], []
        for each in encoded:
            features = standardise(
                mfcc(each.piece.log_mel, _MFCCS) if use_mfccs and each.piece else each.hidden
            )
            for start, end in self.units.utterances(each).tolist():
                frames.append(features[start:end])
                edges.append(_edges(each, start, end))
                parts = np.split(each.need_codes()[start:end], edges[-1][1:-1])
                commonest = np.array([np.bincount(part).argmax() for part in parts])
                sequences.append(UnitSequence(each, start + edges[-1], commonest))
        found = segment_eskmeans(frames, edges, key, self.eskmeans, encoder.clock).words
        words = [s.interval(*word) for s, own in zip(sequences, found, strict=True) for word in own]
        return Segmentation(words, unit_intervals(sequences))
