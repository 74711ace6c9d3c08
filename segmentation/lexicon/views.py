"""A span of any length as a picture of fixed size, as it is or as another speaker might give it.

Levels are in nats of energy, 4.3 dB each.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, Key

from segmentation.lexicon.similarity import cepstra

STEPS = 28

_MARGIN = 5
_FINE_STEPS = 64
_RANGE = 10.0
# Removing each band's mean removes the microphone, but also some of the vowel.
_MEAN_REMOVED = 0.85

Spectrum = Float[Array, "frames bands"]
Strip = Float[Array, "steps_and_margins bands"]
Picture = Float[Array, "steps bands"]

# The largest change of each kind.
_EDGE_SHARE, _RHYTHM_SHARE, _TRACT_BANDS = 0.16, 0.16, 2.7
_MICROPHONE, _STRESS, _CONTRAST = 0.9, 1.5, 0.3
_NOISE_UNDER_PEAK, _NOISE_SPREAD = 11.5, 3.0


def _at(rows: Array, positions: Array, origin: Array | int = 0) -> Array:
    """Interpolated rows. `origin` is whole, because float32 could not place a frame after hours."""
    below = jnp.floor(positions)
    share, index = (positions - below)[:, None], origin + below.astype(int)
    lower, upper = (rows[jnp.clip(index + step, 0, len(rows) - 1)] for step in (0, 1))
    return lower * (1 - share) + upper * share


def _floored(picture: Array) -> Array:
    """Levels above a soft floor under the peak."""
    return jax.nn.softplus(picture - picture.max() + _RANGE)


def _normalise(picture: Array) -> Array:
    picture = _floored(picture)
    means = _MEAN_REMOVED * picture.mean(axis=0) + (1 - _MEAN_REMOVED) * picture.mean()
    return (picture - means) / 2


def even_view(spectrum: Spectrum, span: Int[Array, "2"]) -> Picture:
    """Steps are equal in time."""
    return _normalise(_at(spectrum, jnp.linspace(0, span[1] - span[0] - 1, STEPS), span[0]))


def paced_strip(spectrum: Spectrum, span: Int[Array, "2"]) -> Strip:
    """Steps are equal in audible change, so a drawled vowel or a silent tail takes few of them."""
    last = span[1] - span[0] - 1
    times = jnp.linspace(0, last, _FINE_STEPS)
    fine = _floored(_at(spectrum, times, span[0]))
    loudness = fine.max(axis=1)
    change = jnp.linalg.norm(jnp.diff(cepstra(fine), axis=0), axis=1) * (
        loudness[1:] + loudness[:-1]
    )
    clock = jnp.cumsum(jnp.append(0, change + 1e-3))
    inside = jnp.interp(jnp.linspace(0, clock[-1], STEPS), clock, times)
    outside = jnp.arange(1, _MARGIN + 1) * last / STEPS
    return _at(spectrum, jnp.concatenate([-outside[::-1], inside, last + outside]), span[0])


def view(strip: Strip) -> Picture:
    return _normalise(strip[_MARGIN:-_MARGIN])


def disguised_view(strip: Strip, key: Key[Array, ""]) -> Picture:
    """With random edges, rhythm, vocal tract, microphone, stress and background noise."""
    uniform_key, normal_key = jax.random.split(key)
    edges, rhythm, tract, stress, (noise, contrast) = jax.random.uniform(
        uniform_key, (5, 2), minval=-1
    )
    bands = strip.shape[1]
    time, band = np.linspace(0, 1, STEPS), np.linspace(0, 1, bands)
    waves = np.arange(1, 7)[:, None]
    ripples = np.cos(np.pi * waves * band) / waves**0.5
    microphone, hiss = jax.random.normal(normal_key, (2, len(waves))) @ ripples

    warped = time + _EDGE_SHARE * edges @ np.array([1 - time, time])
    warped += (
        _RHYTHM_SHARE * rhythm @ np.array([np.sin(np.pi * time), np.sin(2 * np.pi * time) / 2])
    )
    picture = _at(strip, _MARGIN + warped * (STEPS - 1))
    shift = tract @ np.array([np.minimum(1, 0.15 + 2.5 * band), 0.4 * np.sin(2 * np.pi * band)])
    picture = _at(picture.T, np.arange(bands) + _TRACT_BANDS * shift).T + _MICROPHONE * microphone
    picture += _STRESS * (stress @ np.array([2 * time - 1, np.cos(2 * np.pi * time)]))[:, None]
    background = picture.max() - _NOISE_UNDER_PEAK + _NOISE_SPREAD * noise + hiss
    return _normalise(jnp.logaddexp(picture, background) * (1 + _CONTRAST * contrast))
