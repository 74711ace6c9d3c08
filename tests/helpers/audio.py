"""Audio files to read. Only tests that need an audio library may import this."""

import unicodedata
from pathlib import Path

import numpy as np
import soundfile

from segmentation.formats.wrd import read_wrd
from tests.helpers.paths import RELEASED
from vqapc_jax.audio.corpus import find_recordings

SPEECH, _ = soundfile.read(RELEASED / "words.flac")
WORDS = read_wrd(RELEASED / "words.wrd")
NOISE = np.random.default_rng(0).uniform(-0.5, 0.5, 64_000)


def save(name, samples=SPEECH, rate=16_000, **options):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(name, samples, rate, **options)
    return Path(name)


def decomposed(text):
    return unicodedata.normalize("NFD", text)


def tone(rate, seconds=1.0):
    return 0.5 * np.sin(2 * np.pi * 440 * np.arange(round(rate * seconds)) / rate)


def touch_audio(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(folder / name, tone(8000, 0.1), 8000, format="WAV")


def listed(scp, segments=None):
    Path("data/wav.scp").write_text(scp)
    if segments is not None:
        Path("data/segments").write_text(segments)
    return find_recordings("data")
