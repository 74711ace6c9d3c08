import numpy as np
import pytest
from scipy import signal

from benchmarks.whispering import whisper
from launch.acquire import DEMO
from segmentation import LexiconConfig, find_words, read_wrd, score_words
from vqapc_jax.audio.reading import read_clips

PLAIN = LexiconConfig(embedding_rounds=0)
(SPEECH,) = read_clips(DEMO, [(0, 30)])
WORDS = [word for word in read_wrd(DEMO.with_suffix(".wrd")) if word.end_s < 30]


def scores(samples, config=PLAIN):
    return score_words(WORDS, find_words(samples, 16_000, config, name=DEMO.stem))


@pytest.mark.parametrize("voiced_s", [0, 14])
def test_whispered_words_are_found_about_as_well_as_voiced_ones(voiced_s):
    samples = np.append(SPEECH[: 16_000 * voiced_s], whisper(SPEECH)[16_000 * voiced_s :])
    assert scores(samples)["whole_word_f"] > scores(SPEECH)["whole_word_f"] - 0.1 > 0.8


def test_connected_whispers_are_cut_between_their_vowels():
    joined = np.concatenate([SPEECH[int(16_000 * s) : int(16_000 * e)] for _, s, e, _ in WORDS])
    config = LexiconConfig(style="open", detector_steps=0, embedding_rounds=0)
    voiced, whispered = (len(find_words(x, 16_000, config)) for x in (joined, whisper(joined)))
    assert whispered > 0.8 * voiced > 20


@pytest.mark.parametrize("colour", [0, 0.9, 0.99])
def test_noise_and_its_bursts_are_no_whisper(colour):
    rng = np.random.default_rng(0)
    noise = signal.lfilter([0.01], [1, -colour], rng.normal(size=16_000 * 20))
    bursts = noise * np.repeat(rng.choice([0.01, 1], 60), len(noise) // 60 + 1)[: len(noise)]
    assert find_words(noise, 16_000, PLAIN) == find_words(bursts, 16_000, PLAIN) == []
