"""Transitional probabilities (Saffran et al. 1996; thesis section 2.5.1), as in WordSeg."""

import numpy as np

from segmentation.algorithms.symbols import Parses, Text, Unit, group_words, number_units
from vqapc_jax.core import Config, setting


class TPConfig(Config):
    """Transitional probabilities (TP)."""

    dependency: str = setting(
        "ftp",
        "TP's measure: forward or backward transitional probability, or mutual information.",
        choices=("ftp", "btp", "mi"),
    )
    threshold: str = setting(
        "relative",
        "TP cuts where the measure dips below both neighbours, or is at most its mean.",
        choices=("relative", "absolute"),
    )


def segment_tp(
    utterances: Text[Unit], config: TPConfig = TPConfig(), *, train: Text[Unit] | None = None
) -> Parses[Unit]:
    """Group each utterance's units into words.

    Args:
        utterances: Sequences of any hashable symbols.
        config: The measure, and the rule that cuts.
        train: Other utterances to count in. A pair that they lack has the lowest possible value.

    Returns:
        The words of each utterance, as tuples of its symbols.

    >>> segment_tp(["abcd", "cdab", "abab"], TPConfig(threshold="absolute"))[0]
    [('a', 'b'), ('c', 'd')]
    """
    fitted_on = utterances if train is None else train
    corpus = number_units([*utterances, *(train or ())])
    gap = corpus.alphabet

    def joined(offsets: np.ndarray) -> np.ndarray:
        """The utterances end to end, with a unit between them that takes part in the counts."""
        between = np.unique(offsets)[1:-1] - offsets[0]
        return np.insert(corpus.units[offsets[0] : offsets[-1]], between, gap)

    stream = joined(corpus.offsets[: len(utterances) + 1])
    training = joined(corpus.offsets[-len(fitted_on) - 1 :])
    pairs, values = _dependencies(training, gap + 1, config.dependency)

    seen = stream[:-1] * (gap + 1) + stream[1:]
    index = np.where(np.isin(seen, pairs), np.searchsorted(pairs, seen), -1)
    scores = np.append(values, -np.inf)[index]
    cuts = np.zeros(len(stream), bool)
    if config.threshold == "relative":
        cuts[1:-2] = (scores[:-2] > scores[1:-1]) & (scores[1:-1] < scores[2:])
    else:
        # The mean is rounded, so without slack a value equal to it could fall on either side.
        cuts[:-1] = scores <= values.sum() / max(len(values), 1) + 1e-12
    return group_words(utterances, cuts[stream != gap])


def _dependencies(stream: np.ndarray, alphabet: int, measure: str) -> tuple[np.ndarray, np.ndarray]:
    """The sorted pair types of `stream`, as `first * alphabet + second`, and the value of each."""
    pairs, together = np.unique(stream[:-1] * alphabet + stream[1:], return_counts=True)
    first, second = np.bincount(stream, minlength=alphabet)[np.stack(np.divmod(pairs, alphabet))]
    if measure == "mi":
        return pairs, np.log2(together / (first * second))
    return pairs, together / (first if measure == "ftp" else second)
