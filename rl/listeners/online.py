"""Listeners that ask a web service. They send audio away, so they run only when named."""

import importlib.util
import json
import os
import textwrap
from collections.abc import Callable
from typing import NamedTuple
from urllib.parse import quote_plus

import tenacity
from speech_recognition import AudioData

from rl.listeners import services
from rl.listeners.base import Clip, ListenerConfig, pcm16
from rl.task import Task
from vqapc_jax.core import InputError
from vqapc_jax.core.timebase import SAMPLE_RATE
from vqapc_jax.intervals import Interval

# The waits double from 1 s, and so outlast a limit on requests per minute.
_ATTEMPTS = 7
_LONGEST_WAIT_S = 120
# OpenAI rejects a clip under 0.1 s.
_LEAST_SAMPLES = SAMPLE_RATE // 8
_LONGEST_CAUSE = 300


class Engine(NamedTuple):
    """Keys come from the environment, because settings are written to `config.json`."""

    transcribe: Callable[..., str]
    variables: dict[str, str]  # the environment variable for each argument
    client: str | None = None  # a library that it needs


ENGINES = {
    "google": Engine(services.google, {"key": "GOOGLE_SPEECH_KEY"}),
    "wit": Engine(services.wit, {"key": "WIT_AI_KEY"}),
    "azure": Engine(services.azure, {"key": "AZURE_SPEECH_KEY", "region": "AZURE_SPEECH_REGION"}),
    "houndify": Engine(
        services.houndify, {"client_id": "HOUNDIFY_CLIENT_ID", "client_key": "HOUNDIFY_CLIENT_KEY"}
    ),
    "openai": Engine(services.openai, {"key": "OPENAI_API_KEY"}, client="openai"),
    "groq": Engine(services.groq, {"key": "GROQ_API_KEY"}, client="groq"),
}


def _worth_retrying(error: BaseException) -> bool:
    return isinstance(error, services.TransientError) and error.retry_after_s <= _LONGEST_WAIT_S


def _wait_s(state: tenacity.RetryCallState) -> float:
    error = state.outcome and state.outcome.exception()
    return max(tenacity.wait_exponential_jitter()(state), getattr(error, "retry_after_s", 0))


_retrying = tenacity.retry(
    retry=tenacity.retry_if_exception(_worth_retrying),
    wait=_wait_s,
    stop=tenacity.stop_after_attempt(_ATTEMPTS),
    reraise=True,
)


def _secret(name: str, variable: str) -> str:
    value = os.environ[variable].strip()
    # An error would quote such a key with escapes, and `hear` would then fail to blank it out.
    if not value or ascii(value)[1:-1] != value:
        raise InputError(f"the {name} listener's {variable} holds a character that no key has")
    return value


class OnlineListener:
    """Asks one of `ENGINES`. A failure is an `InputError`, never "no word"."""

    def __init__(self, task: Task, config: ListenerConfig) -> None:
        engine = ENGINES[name := config.listener]
        if unset := [v for v in engine.variables.values() if not os.environ.get(v)]:
            raise InputError(
                f"the {name} listener needs your own account: set {' and '.join(unset)}"
            )
        self._secrets = {argument: _secret(name, v) for argument, v in engine.variables.items()}
        if engine.client:
            address = f"{engine.client.upper()}_BASE_URL"
            if not os.environ.get(address, "https://").startswith("https://"):
                raise InputError(f"{address} must begin with https://")
            if importlib.util.find_spec(engine.client) is None:
                raise InputError(f"the {name} listener needs `pip install {engine.client}`")
        self._transcribe = _retrying(engine.transcribe)
        self._task, self._name = task, name
        # Under version 1, the engines without a client stored some failures as "no word".
        self.former_identity = json.dumps([name, 1, task.vocabulary])
        self.identity = json.dumps([name, 1 if engine.client else 2, task.vocabulary])

    def hear(self, segment: Interval, clip: Clip) -> str:
        if not clip.any():
            return ""
        audio = AudioData(pcm16(clip).ljust(2 * _LEAST_SAMPLES, b"\0"), SAMPLE_RATE, sample_width=2)
        try:
            return self._task.match(self._transcribe(audio, **self._secrets))
        # Whatever the error, it may quote a key.
        except Exception as error:
            cause = str(error)
        for secret in self._secrets.values():
            cause = cause.replace(secret, "...").replace(quote_plus(secret), "...")
        # Raised out here, it does not hold the first error as its context.
        raise InputError(
            f"the {self._name} listener failed: {textwrap.shorten(cause, _LONGEST_CAUSE)}"
        )
