"""SpeechRecognition's web services. They send audio away, so they run only when named."""

import importlib.util
import json
import os
from typing import NamedTuple

import speech_recognition

from rl.listeners.base import Clip, pcm16
from rl.task import Task
from vqapc_jax.errors import InputError
from vqapc_jax.intervals import Interval
from vqapc_jax.timebase import SAMPLE_RATE

_TIMEOUT_S = 60


class Engine(NamedTuple):
    """Keys come from the environment, because flags are written to `config.json`."""

    variables: dict[str, str]  # the environment variable for each argument
    options: dict[str, str]
    client: str | None = None  # a library that reads the key from the environment itself


ENGINES = {
    # The library's own default is plain HTTP with a key that everyone shares.
    "google": Engine(
        {"key": "GOOGLE_SPEECH_KEY"}, {"endpoint": "https://www.google.com/speech-api/v2/recognize"}
    ),
    "wit": Engine({"key": "WIT_AI_KEY"}, {}),
    "azure": Engine({"key": "AZURE_SPEECH_KEY", "location": "AZURE_SPEECH_REGION"}, {}),
    "houndify": Engine(
        {"client_id": "HOUNDIFY_CLIENT_ID", "client_key": "HOUNDIFY_CLIENT_KEY"}, {}
    ),
    "openai": Engine({"key": "OPENAI_API_KEY"}, {"language": "en"}, client="openai"),
    "groq": Engine({"key": "GROQ_API_KEY"}, {"language": "en"}, client="groq"),
}


class OnlineListener:
    def __init__(self, task: Task, name: str) -> None:
        engine = ENGINES[name]
        if unset := [v for v in engine.variables.values() if not os.environ.get(v)]:
            raise InputError(
                f"the {name} listener needs your own account: set {' and '.join(unset)}"
            )
        self._secrets = {argument: os.environ[v] for argument, v in engine.variables.items()}
        if engine.client:
            address = f"{engine.client.upper()}_BASE_URL"
            if not os.environ.get(address, "https://").startswith("https://"):
                raise InputError(f"{address} must begin with https://")
            if importlib.util.find_spec(engine.client) is None:
                raise InputError(f"the {name} listener needs `pip install {engine.client}`")
        recognizer = speech_recognition.Recognizer()
        recognizer.operation_timeout = _TIMEOUT_S
        self._recognize = getattr(recognizer, f"recognize_{name}")
        self._arguments = engine.options | ({} if engine.client else self._secrets)
        self._task, self._name = task, name
        self.identity = json.dumps([name, 1, task.vocabulary])

    def hear(self, segment: Interval, clip: Clip) -> str:
        if not clip.any():
            return ""
        try:
            audio = speech_recognition.AudioData(pcm16(clip), SAMPLE_RATE, sample_width=2)
            answer = self._recognize(audio, **self._arguments)
        except speech_recognition.UnknownValueError:
            return ""
        # Each engine's client has errors of its own. None may pass for "no word".
        except Exception as error:
            cause = str(error)
            for secret in self._secrets.values():
                cause = cause.replace(secret, "...")
            raise InputError(f"the {self._name} listener failed: {cause}") from None
        # Some engines add their confidence.
        return self._task.match(answer[0] if isinstance(answer, tuple) else answer)
