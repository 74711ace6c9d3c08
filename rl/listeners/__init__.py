"""Listeners: recognisers that tell the environment which task word a segment is."""

import dataclasses
from collections.abc import Sequence

from rl.listeners.base import Listener
from rl.listeners.cache import listen, open_cache
from rl.listeners.online import ENGINES, OnlineListener
from rl.listeners.reference import ReferenceListener
from rl.listeners.sphinx import SphinxListener
from rl.listeners.whisper import WhisperListener
from rl.task import Task
from vqapc_jax.errors import InputError
from vqapc_jax.intervals import Interval
from vqapc_jax.settings import Config, setting

__all__ = ["Listener", "ListenerConfig", "listen", "make_listener", "open_cache"]


@dataclasses.dataclass(frozen=True)
class ListenerConfig(Config):
    listener: str = setting(
        "whisper",
        "The recogniser. The first three are offline; the rest send the audio to that service.",
        choices=("whisper", "sphinx", "reference", *ENGINES),
    )
    whisper_model: str = setting(
        "openai/whisper-base", "A Whisper model: a Hugging Face name, NAME@REVISION, or a folder."
    )


def make_listener(
    config: ListenerConfig, task: Task, reference: Sequence[Interval] | None = None
) -> Listener:
    """Load the listener's model, or raise `InputError` with the reason that it cannot be had."""
    match config.listener:
        case "whisper":
            return WhisperListener(task, config.whisper_model)
        case "sphinx":
            return SphinxListener(task)
        case "reference":
            if reference is None:
                raise InputError("the reference listener needs reference words: give --reference")
            return ReferenceListener(task, reference)
        case name:
            return OnlineListener(task, name)
