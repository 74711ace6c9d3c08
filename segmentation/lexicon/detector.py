"""Cutting connected speech whose words seldom recur, where the best cue is the syllable.

A rule first cuts at the quietest point between every two vowels. By self-training, a small network
then learns those cuts from the spectrum and the model's states around them. It cannot learn the
rule's accidents, and it finds like places where the rule saw no dip.
"""

import functools
import itertools
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import nnx
from jaxtyping import Array, Key
from scipy import ndimage, special

from segmentation.algorithms.fitting import fit
from segmentation.algorithms.spans import Spans, between, join
from segmentation.algorithms.syllables import syllable_edges
from segmentation.lexicon.acoustics import Acoustics, smooth
from segmentation.lexicon.lattice import Lattice
from vqapc_jax.core.batching import in_chunks
from vqapc_jax.core.timebase import to_frames

_LEAST_RISE_DB, _LEAST_VOICING = 0.75, 0.3
_CONTEXT = np.arange(-12, 13, 2)
# The second detector learns from the cuts of the first.
_GENERATIONS = 2
_COMPONENTS, _STATE_SAMPLE = 24, 20_000
_BATCH, _WIDTH, _DROPPED = 256, 64, 0.5
# In the detector's log-odds.
_THRESHOLD, _PER_SHORTNESS = -1.25, 5.0
_SHORTEST = to_frames(0.13)


def cut_between_vowels(acoustics: Acoustics, speech: Spans) -> Spans:
    """The syllables of `speech`, which are the detector's first pseudo-labels."""
    level, voicing = smooth(acoustics.vowel_db, 2), ndimage.maximum_filter1d(acoustics.voicing, 5)
    # Taking off the slope moves each trough to where the sound is about to rise.
    loudness = smooth(acoustics.loudness_db, 1) - 0.5 * smooth(acoustics.loudness_db, 3, order=1)
    words = []
    for start, end in speech:
        # The padding lets a vowel at either end count as a peak.
        sonority = np.pad(level[start:end], 1, constant_values=-np.inf)
        voiced, cue = np.pad(voicing[start:end] > _LEAST_VOICING, 1), np.pad(loudness[start:end], 1)
        edges = syllable_edges(sonority, voiced, _LEAST_RISE_DB, troughs_in=cue)
        words.append(between((start - 1 + edges).clip(start, end)))
    return join(words)


def _main_components(states: Sequence[np.ndarray]) -> np.ndarray:
    stride = 1 + sum(map(len, states)) // _STATE_SAMPLE
    sample = np.concatenate([each[::stride] for each in states])
    mean = sample.mean(axis=0)
    axes = np.linalg.eigh((sample - mean).T @ (sample - mean))[1][:, -_COMPONENTS:]
    components = np.concatenate([(each - mean) @ axes for each in states])
    return components / (components.std() + 1e-9)


def _around(features: Array, frames: Array) -> Array:
    return features[jnp.clip(frames[:, None] + _CONTEXT, 0, len(features) - 1)]


@jax.jit(static_argnames="steps")
def _train(
    features: Array, is_cut: Array, speech_frames: Array, key: Array, steps: int
) -> nnx.Sequential:
    rngs, sizes = nnx.Rngs(key), [features.shape[1] * len(_CONTEXT), _WIDTH, _WIDTH, 1]
    first, second, last = (nnx.Linear(*pair, rngs=rngs) for pair in itertools.pairwise(sizes))

    def loss(network: nnx.Sequential, key: Array) -> Array:
        frame_key, band_key = jax.random.split(key)
        frames = jax.random.choice(frame_key, speech_frames, (_BATCH,))
        kept = jax.random.bernoulli(band_key, 1 - _DROPPED, (_BATCH, 1, features.shape[1]))
        logits = network((_around(features, frames) * kept).reshape(_BATCH, -1))[:, 0]
        return optax.sigmoid_binary_cross_entropy(logits, is_cut[frames]).mean()

    network = nnx.Sequential(first, jax.nn.relu, second, jax.nn.relu, last)
    optimizer = optax.adam(optax.cosine_decay_schedule(3e-3, steps))
    return fit(network, loss, optimizer, jax.random.split(rngs(), steps))


@jax.jit
def _detect(network: nnx.Sequential, features: Array, frames: Array) -> Array:
    return network(_around(features, frames).reshape(len(frames), -1))[:, 0]


def cut_by_detector(
    acoustics: Acoustics,
    speech: Spans,
    pseudo_labels: Spans,
    states: Sequence[np.ndarray] | None,
    steps: int,
    key: Key[Array, ""],
) -> Spans:
    """Train a boundary detector on `pseudo_labels`, and cut where it fires."""
    bands = special.logsumexp(acoustics.spectrum.reshape(len(acoustics.spectrum), -1, 2), axis=2)
    parts = [(bands - smooth(bands, 40)) / 2, 5 * (acoustics.voicing - 0.4)]
    features = jnp.column_stack(parts + ([_main_components(states)] if states else []))
    frames = np.arange(len(features))
    speech_frames = np.concatenate([frames[start:end] for start, end in speech])
    for own_key in jax.random.split(key, _GENERATIONS):
        is_cut = ndimage.maximum_filter1d(np.isin(frames, pseudo_labels).astype(np.float32), 3)
        network = _train(features, is_cut, speech_frames, own_key, steps)
        logits = smooth(in_chunks(functools.partial(_detect, network, features), frames), 0.7)
        lattice = Lattice(speech, logits, prominence=0.0)
        shortness = np.log(np.maximum(1, _SHORTEST / np.diff(lattice.spans)[:, 0]))
        prices = _THRESHOLD + _PER_SHORTNESS * shortness**2
        pseudo_labels = lattice.spans[lattice.best(logits[lattice.spans[:, 0]] - prices)]
    return pseudo_labels
