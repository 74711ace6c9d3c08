"""Synthetic speech from Piper, with the time of each phone."""

import importlib.util
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import soxr

from segmentation.multimodal.datasets.composing import WordToken
from vqapc_jax.core import InputError
from vqapc_jax.core.errors import loading
from vqapc_jax.core.pretrained import model_files
from vqapc_jax.core.timebase import SAMPLE_RATE

# Playing a voice faster raises its pitch and formants, as a smaller speaker would.
_SPEEDS = 0.86, 1.14
# On a single word these models sometimes babble on, so a take that is too slow is made again.
_TRIES, _SLOWEST_PHONE_S = 10, 0.2
_STRESS_MARKS = "\u02c8\u02cc"


def voice_files(name: str) -> list[Path]:
    """The model and its settings, for a voice's name, `VOICE@REVISION`, or an `.onnx` file."""
    if Path(name).is_file():
        return [Path(name), Path(f"{name}.json")]
    voice, at, revision = name.partition("@")
    model = "/".join([voice.split("_")[0], *voice.split("-"), f"{voice}.onnx"])
    return model_files(f"rhasspy/piper-voices{at}{revision}", [model, f"{model}.json"])


def load_voice(name: str, seed: int) -> Any:
    """The Piper voice that `voice_files` finds for `name`."""
    if not all(map(importlib.util.find_spec, ("piper", "onnx"))):
        raise InputError("synthesis needs Piper; install this package's `demo` extra")
    import onnxruntime
    from piper import PiperVoice

    onnxruntime.set_seed(seed)
    with loading(f"the Piper voice {name!r}"):
        model, settings = voice_files(name)
        return PiperVoice.load(model, settings, include_alignments=True)


def _phones(alignments: Sequence[Any]) -> tuple[list[str], list[int]]:
    """Phones and their edges in samples. Marks and spaces are not phones, but they take time."""
    phones: list[str] = []
    edges, stressed = [int(alignments[0].num_samples)], 0
    for each in alignments[1:-1]:
        kind, length = unicodedata.category(each.phoneme[0]), int(each.num_samples)
        if kind in ("Ll", "Lo"):
            phones.append(each.phoneme)
            edges.append(edges[-1] + stressed + length)
            stressed = 0
        elif phones and kind in ("Lm", "Mn") and each.phoneme not in _STRESS_MARKS:
            edges[-1] += length
        else:
            stressed += length
    return phones, edges


def say(voice: Any, word: str, rng: np.random.Generator) -> WordToken:
    """The word at a random pace and size of speaker, without the silence around it."""
    from piper import SynthesisConfig

    speed, takes = rng.uniform(*_SPEEDS), []
    for _ in range(_TRIES):
        config = SynthesisConfig(length_scale=speed * rng.uniform(0.9, 1.2))
        chunk = next(iter(voice.synthesize(f"{word}.", config, include_alignments=True)), None)
        phones, edges = _phones(chunk.phoneme_alignments) if chunk else ([], [])
        if not chunk or not phones:
            raise InputError(f"the voice cannot say {word!r}")
        rate = chunk.sample_rate * speed
        samples = soxr.resample(chunk.audio_float_array[edges[0] : edges[-1]], rate, SAMPLE_RATE)
        edges_s = np.interp(edges, [edges[0], edges[-1]], [0, len(samples) / SAMPLE_RATE]).tolist()
        gain = 10 ** (rng.uniform(-12, -3) / 20)
        takes.append(WordToken(samples * gain, (0.0, edges_s[-1]), phones, edges_s))
        if edges_s[-1] <= _SLOWEST_PHONE_S * (len(phones) + 1):
            break
    return min(takes, key=lambda take: len(take.samples))
