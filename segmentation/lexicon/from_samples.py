"""The shortest way from an array of audio to its words."""

import jax
import numpy as np

from segmentation.lexicon import LexiconConfig, find_lexicon
from vqapc_jax.core import InputError
from vqapc_jax.core.limits import SAMPLE_RATES
from vqapc_jax.core.timebase import SAMPLE_RATE
from vqapc_jax.features import FeatureConfig, stream_pieces
from vqapc_jax.intervals import Interval
from vqapc_jax.log_mel import check_samples


def find_words(
    samples: np.ndarray,
    sample_rate: int,
    config: LexiconConfig = LexiconConfig(),
    *,
    seed: int = 0,
    name: str = "audio",
) -> list[Interval]:
    """The lexicon method without a model, whose states help only with a large vocabulary.

    Args:
        samples: One channel of floats, with full scale at 1.
        sample_rate: In Hz.
        config: The method's settings.
        seed: Of all that is random.
        name: The recording's, in the result.

    Returns:
        The words, each with its times in seconds and its cluster.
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
