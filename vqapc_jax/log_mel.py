"""Kaldi's 80-bin log-Mel filterbank: 25 ms Hamming windows every 10 ms, without dither."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from vqapc_jax.core import InputError
from vqapc_jax.core.devices import full_matmul, usable_cores
from vqapc_jax.core.timebase import SAMPLE_RATE, SHIFT_SAMPLES, WINDOW_SAMPLES, count_frames

MEL_BINS = 80
BLOCK_FRAMES = 512

_FFT_SIZE = 512
_LOWEST_HZ = 20.0
_PREEMPHASIS = 0.97


def _mel_weights() -> Float[np.ndarray, "frequencies bins"]:
    def mel(hertz: Any) -> Any:
        return 1127.0 * np.log1p(hertz / 700.0)

    centres, spacing = np.linspace(
        mel(_LOWEST_HZ), mel(SAMPLE_RATE / 2), MEL_BINS + 2, retstep=True
    )
    positions = mel(np.fft.rfftfreq(_FFT_SIZE, 1 / SAMPLE_RATE))
    return np.maximum(0.0, 1.0 - abs(positions[:, None] - centres[1:-1]) / spacing)


def check_samples(samples: Any) -> None:
    """Integers or a second channel would give a wrong spectrogram without an error."""
    dtype = getattr(samples, "dtype", None)
    if dtype is None or samples.ndim != 1 or not jnp.issubdtype(dtype, jnp.floating):
        given = type(samples).__name__ if dtype is None else f"{dtype}{samples.shape}"
        raise InputError(f"samples must be a one-dimensional float array, not {given}")


def windows(
    samples: Float[Array, " samples"], width: int = WINDOW_SAMPLES
) -> Float[Array, "frames width"]:
    """Every whole window of a 16 kHz signal, 10 ms apart."""
    frames = count_frames(len(samples), width)
    # Shifted views of the signal in rows of one shift are much faster than a gather.
    spanned = -(-width // SHIFT_SAMPLES)
    size = (frames + spanned - 1) * SHIFT_SAMPLES
    rows = jnp.pad(samples[:size], (0, max(0, size - len(samples)))).reshape(-1, SHIFT_SAMPLES)
    return jnp.hstack([rows[i : i + frames] for i in range(spanned)])[:, :width]


def in_blocks(
    analyse: Callable[[Any], Array], samples: np.ndarray, width: int
) -> Float[np.ndarray, "frames values"]:
    """Apply a compiled function of windows of `width` samples to a signal of any length.

    Every call has one shape, so it compiles once, and its arrays fit a core's cache.
    """
    frames, size = count_frames(len(samples), width), (BLOCK_FRAMES - 1) * SHIFT_SAMPLES + width

    def block(first: int) -> np.ndarray:
        part = samples[first * SHIFT_SAMPLES :][:size].astype(np.float32, copy=False)
        whole = part if len(part) == size else np.pad(part, (0, size - len(part)))
        return np.asarray(analyse(whole))[: frames - first]

    if frames <= BLOCK_FRAMES:
        return block(0)
    with ThreadPoolExecutor(usable_cores()) as pool:
        return np.concatenate(list(pool.map(block, range(0, frames, BLOCK_FRAMES))))


def log_mel(samples: Float[Array | np.ndarray, " samples"]) -> Float[Array, "frames bins"]:
    """Log-Mel energies of a 16 kHz mono signal, at whatever scale it is given.

    A JAX array stays on its device and may be traced, but each new length is compiled.
    """
    check_samples(samples)
    if isinstance(samples, np.ndarray):
        return jax.device_put(in_blocks(_log_mel, samples, WINDOW_SAMPLES))
    return _log_mel(samples)


@jax.jit
def _log_mel(samples: Array) -> Array:
    frames = windows(jnp.asarray(samples, jnp.float32))
    frames = frames - frames.mean(axis=1, keepdims=True)
    previous = jnp.hstack([frames[:, :1], frames[:, :-1]])
    frames = (frames - _PREEMPHASIS * previous) * np.hamming(WINDOW_SAMPLES).astype(np.float32)
    spectrum = jnp.fft.rfft(frames, _FFT_SIZE)
    power = spectrum.real**2 + spectrum.imag**2
    # Accelerators would otherwise round the product to 10 bits or fewer.
    energies = full_matmul(power, _mel_weights().astype(np.float32))
    return jnp.log(jnp.maximum(energies, np.finfo(np.float32).eps))


def check_finite_samples(samples: np.ndarray) -> None:
    check_samples(samples)
    if not np.isfinite(samples).all():
        raise InputError("samples must be finite")
