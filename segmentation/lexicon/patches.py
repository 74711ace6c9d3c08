"""A span of any length as a spectrogram patch of fixed size, and its data augmentation.

Levels are in nats of energy, 4.3 dB each.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, Key

from segmentation.algorithms.spans import downsample, interpolate
from segmentation.lexicon.similarity import liftered_cepstra

STEPS = 28

_MARGIN = 5
_FINE_STEPS = 64
_RANGE = 10.0
# Removing each band's mean removes the microphone, but also some of the vowel.
_MEAN_REMOVED = 0.85

Spectrum = Float[Array, "frames bands"]
PaddedPatch = Float[Array, "steps_and_margins bands"]
Patch = Float[Array, "steps bands"]

# The largest change of each kind.
_EDGE_SHARE, _TIME_WARP_SHARE, _VTLP_BANDS = 0.16, 0.16, 2.7
_EQUALISER, _STRESS, _CONTRAST = 0.9, 1.5, 0.3
_NOISE_UNDER_PEAK, _NOISE_SPREAD = 11.5, 3.0


def _floored(patch: Array) -> Array:
    """Levels above a soft floor under the peak."""
    return jax.nn.softplus(patch - patch.max() + _RANGE)


def _normalise(patch: Array) -> Array:
    patch = _floored(patch)
    means = _MEAN_REMOVED * patch.mean(axis=0) + (1 - _MEAN_REMOVED) * patch.mean()
    return (patch - means) / 2


def even_patch(spectrum: Spectrum, span: Int[Array, "2"]) -> Patch:
    """Steps are equal in time."""
    return _normalise(downsample(spectrum, span[0], span[1], STEPS))


def paced_patch(spectrum: Spectrum, span: Int[Array, "2"]) -> PaddedPatch:
    """Steps are equal in audible change, so a drawled vowel or a silent tail takes few of them."""
    last = span[1] - span[0] - 1
    times = jnp.linspace(0, last, _FINE_STEPS)
    fine = _floored(interpolate(spectrum, times, span[0]))
    loudness = fine.max(axis=1)
    change = jnp.linalg.norm(jnp.diff(liftered_cepstra(fine), axis=0), axis=1)
    change *= loudness[1:] + loudness[:-1]
    clock = jnp.cumsum(jnp.append(0, change + 1e-3))
    inside = jnp.interp(jnp.linspace(0, clock[-1], STEPS), clock, times)
    outside = jnp.arange(1, _MARGIN + 1) * last / STEPS
    return interpolate(spectrum, jnp.concatenate([-outside[::-1], inside, last + outside]), span[0])


def crop(padded: PaddedPatch) -> Patch:
    """Without the margins, which only `augment` needs."""
    return _normalise(padded[_MARGIN:-_MARGIN])


def augment(padded: PaddedPatch, key: Key[Array, ""]) -> Patch:
    """Random edges, time warp, VTLP (Jaitly and Hinton 2013), equaliser, gain and noise."""
    uniform_key, normal_key = jax.random.split(key)
    draws = jax.random.uniform(uniform_key, (5, 2), minval=-1)
    edges, time_warp, vtlp, stress, (noise, contrast) = draws
    bands = padded.shape[1]
    time, band = np.linspace(0, 1, STEPS), np.linspace(0, 1, bands)
    waves = np.arange(1, 7)[:, None]
    ripples = np.cos(np.pi * waves * band) / waves**0.5
    equaliser, hiss = jax.random.normal(normal_key, (2, len(waves))) @ ripples

    warped = time + _EDGE_SHARE * edges @ np.array([1 - time, time])
    bends = np.array([np.sin(np.pi * time), np.sin(2 * np.pi * time) / 2])
    warped += _TIME_WARP_SHARE * time_warp @ bends
    patch = interpolate(padded, _MARGIN + warped * (STEPS - 1))
    shift = vtlp @ np.array([np.minimum(1, 0.15 + 2.5 * band), 0.4 * np.sin(2 * np.pi * band)])
    patch = interpolate(patch.T, np.arange(bands) + _VTLP_BANDS * shift).T + _EQUALISER * equaliser
    patch += _STRESS * (stress @ np.array([2 * time - 1, np.cos(2 * np.pi * time)]))[:, None]
    background = patch.max() - _NOISE_UNDER_PEAK + _NOISE_SPREAD * noise + hiss
    return _normalise(jnp.logaddexp(patch, background) * (1 + _CONTRAST * contrast))
