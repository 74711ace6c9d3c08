"""Cutting connected speech whose words seldom recur, where the best cue is the syllable.

A rule first cuts at the quietest point between every two vowels. A small network then learns to
predict those cuts from the spectrum and the model's states around them. It cannot learn the rule's
accidents, and it finds like places where the rule saw no dip.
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
from scipy import ndimage, signal, special

from segmentation.lexicon.chunks import in_chunks
from segmentation.lexicon.fitting import fit
from segmentation.lexicon.lattice import Lattice
from segmentation.lexicon.sound import Sound, Spans, between, join, smooth
from segmentation.syllables import troughs
from vqapc_jax.timebase import to_frames

_LEAST_RISE_DB, _LEAST_VOICING = 0.75, 0.3
_CONTEXT = np.arange(-12, 13, 2)
# The second detector learns from the cuts of the first.
_GENERATIONS = 2
_COMPONENTS, _STATE_SAMPLE = 24, 20_000
_BATCH, _WIDTH, _DROPPED = 256, 64, 0.5
# In the detector's log-odds.
_THRESHOLD, _PER_SHORTNESS = -1.25, 5.0
_SHORTEST = to_frames(0.13)


def cut_between_vowels(sound: Sound, stretches: Spans) -> Spans:
    level, voicing = smooth(sound.vowel_db, 2), ndimage.maximum_filter1d(sound.voicing, 5)
    # Taking off the slope moves each trough to where the sound is about to rise.
    loudness = smooth(sound.loudness_db, 1) - 0.5 * smooth(sound.loudness_db, 3, order=1)
    words = []
    for start, end in stretches:
        # The padding lets a vowel at either end count as a peak.
        padded = np.pad(level[start:end], 1, constant_values=-np.inf)
        peaks = start - 1 + signal.find_peaks(padded, prominence=_LEAST_RISE_DB)[0]
        vowels = peaks[voicing[peaks] > _LEAST_VOICING]
        words.append(between([start, *troughs(loudness, vowels), end]))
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
def _train(features: Array, is_cut: Array, speech: Array, key: Array, steps: int) -> nnx.Sequential:
    rngs, sizes = nnx.Rngs(key), [features.shape[1] * len(_CONTEXT), _WIDTH, _WIDTH, 1]
    first, second, last = (nnx.Linear(*pair, rngs=rngs) for pair in itertools.pairwise(sizes))

    def loss(network: nnx.Sequential, key: Array) -> Array:
        frame_key, band_key = jax.random.split(key)
        frames = jax.random.choice(frame_key, speech, (_BATCH,))
        kept = jax.random.bernoulli(band_key, 1 - _DROPPED, (_BATCH, 1, features.shape[1]))
        logits = network((_around(features, frames) * kept).reshape(_BATCH, -1))[:, 0]
        return optax.sigmoid_binary_cross_entropy(logits, is_cut[frames]).mean()

    network = nnx.Sequential(first, jax.nn.relu, second, jax.nn.relu, last)
    return fit(network, loss, optax.adam(optax.cosine_decay_schedule(3e-3, steps)), steps, rngs())


@jax.jit
def _detect(network: nnx.Sequential, features: Array, frames: Array) -> Array:
    return network(_around(features, frames).reshape(len(frames), -1))[:, 0]


def cut_by_detector(
    sound: Sound,
    stretches: Spans,
    guesses: Spans,
    states: Sequence[np.ndarray] | None,
    steps: int,
    key: Key[Array, ""],
) -> Spans:
    """Train a boundary detector on `guesses`, and cut where it fires."""
    bands = special.logsumexp(sound.spectrum.reshape(len(sound.spectrum), -1, 2), axis=2)
    parts = [(bands - smooth(bands, 40)) / 2, 5 * (sound.voicing - 0.4)]
    features = jnp.column_stack(parts + ([_main_components(states)] if states else []))
    frames = np.arange(len(features))
    speech = np.concatenate([frames[start:end] for start, end in stretches])
    for own_key in jax.random.split(key, _GENERATIONS):
        is_cut = ndimage.maximum_filter1d(np.isin(frames, guesses).astype(np.float32), 3)
        network = _train(features, is_cut, speech, own_key, steps)
        logits = smooth(in_chunks(functools.partial(_detect, network, features), frames), 0.7)
        lattice = Lattice(stretches, logits, prominence=0.0)
        shortness = np.log(np.maximum(1, _SHORTEST / np.diff(lattice.spans)[:, 0]))
        prices = _THRESHOLD + _PER_SHORTNESS * shortness**2
        guesses = lattice.spans[lattice.best(logits[lattice.spans[:, 0]] - prices)]
    return guesses
