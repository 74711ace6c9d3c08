"""The interface that every listener has."""

from typing import Protocol

import numpy as np
from jaxtyping import Float32

from vqapc_jax.errors import InputError
from vqapc_jax.intervals import Interval

Clip = Float32[np.ndarray, " samples"]


class Listener(Protocol):
    """Says which task word a segment is. It attaches no meaning to the word."""

    @property
    def identity(self) -> str | None:
        """Changes whenever the answer for a clip could. `None` turns the cache off."""

    def hear(self, segment: Interval, clip: Clip) -> str:
        """The task word in 16 kHz audio, or "" for anything else, two words included."""


def at_half_scale(clip: Clip) -> Clip:
    """Recognisers depend on level, and recordings should not."""
    if clip.ndim != 1 or clip.dtype.kind != "f":
        raise InputError(
            f"clip must be a one-dimensional float array, not {clip.dtype}{clip.shape}"
        )
    return clip * np.float32(0.5 / max(float(abs(clip).max(initial=0)), 1e-9))


def pcm16(clip: Clip) -> bytes:
    return (at_half_scale(clip) * 2**15).astype("<i2").tobytes()
