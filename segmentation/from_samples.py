"""The shortest way from an array of audio to its words."""

import jax
import numpy as np

from segmentation.lexicon import LexiconConfig, find_lexicon
from vqapc_jax.errors import InputError
from vqapc_jax.features import FeatureConfig, stream_pieces
from vqapc_jax.intervals import Interval
from vqapc_jax.limits import SAMPLE_RATES
from vqapc_jax.log_mel import check_samples
from vqapc_jax.timebase import SAMPLE_RATE


def find_words(
    samples: np.ndarray,
    sample_rate: int,
    config: LexiconConfig = LexiconConfig(),
    *,
    seed: int = 0,
    name: str = "audio",
) -> list[Interval]:
    """The words in one channel of float samples, each labelled with its cluster.

    This is the lexicon method without a model's states, which help only with a large vocabulary.
    """
    check_samples(samples)
    if sample_rate not in SAMPLE_RATES:
        rates = f"{SAMPLE_RATES[0]:,} to {SAMPLE_RATES[-1]:,} Hz"
        raise InputError(f"sample_rate must be {rates}, not {sample_rate}")
    samples = np.asarray(samples, np.float32)
    if sample_rate != SAMPLE_RATE:
        import soxr

        samples = soxr.resample(samples, sample_rate, SAMPLE_RATE)
    pieces = list(stream_pieces(name, [samples], FeatureConfig()))
    return find_lexicon(pieces, config, jax.random.key(seed)).words
