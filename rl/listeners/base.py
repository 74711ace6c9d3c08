"""The interface that every listener has, and the table of listeners."""

import pkgutil
from collections.abc import Callable
from typing import Protocol, runtime_checkable

import numpy as np
from jaxtyping import Float32

from rl.task import Task
from vqapc_jax.core import Config, InputError, setting
from vqapc_jax.intervals import Interval

Clip = Float32[np.ndarray, " samples"]
# The reference word that a segment holds whole, if there is one.
TrueWordAt = Callable[[Interval], Interval | None]
# Each is made from a task and a `ListenerConfig`, and is imported only when it is chosen.
LISTENERS = {
    "whisper": "rl.listeners.whisper:WhisperListener",
    "sphinx": "rl.listeners.sphinx:SphinxListener",
    "reference": "rl.listeners.reference:ReferenceListener",
    **dict.fromkeys(
        ("google", "wit", "azure", "houndify", "openai", "groq"),
        "rl.listeners.online:OnlineListener",
    ),
}


class ListenerConfig(Config):
    """The listener."""

    listener: str = setting(
        "whisper",
        "The recogniser. Those named after a web service send the audio there.",
        choices=LISTENERS,
    )
    whisper_model: str = setting(
        "openai/whisper-base", "A Whisper model: a Hugging Face name, NAME@REVISION, or a folder."
    )


@runtime_checkable
class Listener(Protocol):
    """Says which task word a segment is. It attaches no meaning to the word."""

    @property
    def identity(self) -> str | None:
        """Changes whenever the answer for a clip could. `None` turns the cache off."""

    def hear(self, segment: Interval, clip: Clip) -> str:
        """The task word in 16 kHz audio, or "" for anything else, two words included."""


def make_listener(config: ListenerConfig, task: Task, oracle: TrueWordAt | None = None) -> Listener:
    """Load a listener, or raise `InputError` with the reason that it cannot be had.

    Args:
        config: Which of `LISTENERS`, and its model.
        task: The words to listen for.
        oracle: What the reference listener takes in place of a config, and no other sees.
    """
    given = oracle if config.listener == "reference" else config
    return pkgutil.resolve_name(LISTENERS[config.listener])(task, given)


def at_half_scale(clip: Clip) -> Clip:
    """Recognisers depend on level, and recordings should not."""
    if clip.ndim != 1 or clip.dtype.kind != "f":
        raise InputError(
            f"clip must be a one-dimensional float array, not {clip.dtype}{clip.shape}"
        )
    return clip * np.float32(0.5 / max(float(abs(clip).max(initial=0)), 1e-9))


def pcm16(clip: Clip) -> bytes:
    """As little-endian 16-bit samples, at half scale."""
    return (at_half_scale(clip) * 2**15).astype("<i2").tobytes()
