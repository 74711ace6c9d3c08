"""Make the demo recording: synthetic digits in many voices, with noise.

    pip install -e ".[demo]" && python scripts/make_demo.py

Each voice is a Piper model played at one of several vocal-tract sizes.
"""

from pathlib import Path

import numpy as np
import onnxruntime
import soxr
from piper import PiperVoice, SynthesisConfig

from rl.task import DIGITS
from segmentation.formats.wrd import write_wrd
from segmentation.multimodal.config import VOICES
from segmentation.multimodal.datasets.voices import voice_files
from vqapc_jax.audio.compose import WordClip, compose, noise_clips
from vqapc_jax.audio.reading import encode_audio
from vqapc_jax.core.files import write_bytes
from vqapc_jax.core.timebase import SAMPLE_RATE

TARGET = Path(__file__).parents[1] / "launch" / "demo" / "synthetic_digits.ogg"
# Playing a voice faster raises its pitch and formants, as a smaller speaker would.
SPEEDS = np.linspace(0.86, 1.14, 8)
NOISES = 24
TAKES, LONGEST_S = 100, 0.8


def coloured_noise(samples: int, slope: float, rng: np.random.Generator) -> np.ndarray:
    """Unit power, falling with frequency to the power of `slope`."""
    spectrum = np.fft.rfft(rng.normal(size=samples))
    noise = np.fft.irfft(
        spectrum / (50 + np.fft.rfftfreq(samples, 1 / SAMPLE_RATE)) ** (slope / 2), samples
    )
    return (noise / noise.std()).astype(np.float32)


def synthesise(voice: PiperVoice, speed: float, word: str, rng: np.random.Generator) -> np.ndarray:
    # On a single word these models sometimes babble on, so a take that is too long is made again.
    for _ in range(TAKES):
        config = SynthesisConfig(length_scale=speed * rng.uniform(1.0, 1.3))
        (chunk,) = voice.synthesize(f"{word.capitalize()}.", config)
        speech = soxr.resample(chunk.audio_float_array, chunk.sample_rate * speed, SAMPLE_RATE)
        # The word is what lies within 35 dB of the clean signal's peak.
        power = np.convolve(speech**2, np.ones(160), "same")
        first, last = np.flatnonzero(power > power.max() * 10**-3.5)[[0, -1]]
        if last - first < LONGEST_S * SAMPLE_RATE:
            return speech[first:last]
    raise RuntimeError(f"every take of {word!r} was too long")


def speak(voice: PiperVoice, speed: float, word: str, rng: np.random.Generator) -> WordClip:
    speech = synthesise(voice, speed, word, rng) * 10 ** (rng.uniform(-18, -4) / 20)
    before, after = (rng.uniform(0.12, 0.3, 2) * SAMPLE_RATE).astype(int)
    samples = np.pad(speech, (before, after))
    noise = coloured_noise(len(samples), rng.uniform(0, 2), rng)
    samples += noise * speech.std() * 10 ** (-rng.uniform(20, 35) / 20)
    return WordClip(samples, word, before / SAMPLE_RATE, (before + len(speech)) / SAMPLE_RATE)


def main() -> None:
    rng = np.random.default_rng(0)
    onnxruntime.set_seed(0)
    clips = [
        speak(voice, speed, word, rng)
        for voice in (PiperVoice.load(*voice_files(name)) for name in VOICES)
        for speed in SPEEDS
        for word in DIGITS
    ]
    sources = [0.03 * coloured_noise(5 * SAMPLE_RATE, slope, rng) for slope in (0, 1, 2)]
    samples, words = compose(TARGET.stem, clips + noise_clips(sources, NOISES, rng), rng)
    write_bytes(TARGET, encode_audio(samples, "OGG", subtype="OPUS"))
    write_wrd(TARGET.with_suffix(".wrd"), words)


if __name__ == "__main__":
    main()
