"""Running chains in parallel, and choosing each utterance's most frequent parse."""

import itertools
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import jax
import numpy as np
from jaxtyping import Array, Bool, Int, Key, UInt8

from segmentation.adaptor_grammar.config import GrammarConfig
from segmentation.adaptor_grammar.state import INSIDE, empty_chain
from segmentation.adaptor_grammar.substrings import index_substrings
from segmentation.adaptor_grammar.sweeps import advance
from segmentation.algorithms.symbols import Parses, Text, Unit, group_words, number_units
from vqapc_jax.core import InputError
from vqapc_jax.core.devices import usable_cores


def sample_parses(
    utterances: Text[Unit],
    config: GrammarConfig,
    key: Key[Array, ""],
    *,
    train: Text[Unit] | None = None,
    on_sweeps: Callable[[int], object] = lambda count: None,
) -> UInt8[np.ndarray, "samples bytes"]:
    """Posterior samples from all chains. Each is `np.packbits` of whether a word ends at a unit.

    With `train`, that text is fitted and `utterances` are parsed without being counted.
    """
    fitted = [line for line in (utterances if train is None else train) if len(line)]
    if not fitted:
        raise InputError("the text to fit the adaptor grammar on holds no units")
    corpus = number_units([*fitted, *(line for line in utterances if len(line) and train)])
    substrings = index_substrings(corpus)
    first_wanted = 0 if train is None else corpus.offsets[len(fitted)]
    options = len(fitted), config.grammar == "colloc", config.resample_hyperparameters
    abandoned = threading.Event()

    def run(rng: np.random.Generator) -> list[np.ndarray]:
        chain = empty_chain(corpus, substrings, config.discount, config.concentration)
        samples, done = [], 0
        for goal in reversed(range(config.sweeps, 0, -config.thin)):
            if abandoned.is_set():
                break
            advance(chain, rng, *options, goal - done)
            on_sweeps(goal - done)
            done = goal
            if done > config.burn_in * config.sweeps:
                samples.append(np.packbits(chain.marks[first_wanted:] != INSIDE))
        return samples

    generators = np.random.default_rng(jax.random.key_data(key).tolist()).spawn(config.chains)
    with ThreadPoolExecutor(usable_cores()) as pool:
        try:
            return np.stack([sample for chain in pool.map(run, generators) for sample in chain])
        finally:
            abandoned.set()


def most_frequent_parse(
    samples: UInt8[np.ndarray, "samples bytes"], offsets: Int[np.ndarray, " edges"]
) -> Bool[np.ndarray, " units"]:
    """Each utterance's commonest sample. Of equals, the one nearest to the average wins."""
    chosen = np.zeros(offsets[-1], bool)
    for start, end in itertools.pairwise(offsets):
        bits = np.unpackbits(samples[:, start // 8 : -(-end // 8)], axis=1)
        parses = np.ascontiguousarray(bits[:, start % 8 : start % 8 + end - start])
        if end > start:
            rows = parses.view(f"V{end - start}").ravel()
            _, firsts, counts = np.unique(rows, return_index=True, return_counts=True)
            tied = parses[firsts[counts == counts.max()]]
            chosen[start:end] = tied[abs(tied - parses.mean(axis=0)).sum(axis=1).argmin()]
    return chosen


def segment_ag(
    utterances: Text[Unit],
    config: GrammarConfig,
    key: Key[Array, ""],
    *,
    train: Text[Unit] | None = None,
    on_sweeps: Callable[[int], object] = lambda count: None,
) -> Parses[Unit]:
    """Group each utterance's units into words, by its most frequent parse.

    Args:
        utterances: Sequences of any hashable symbols.
        config: The grammar, and how long to sample.
        key: For the chains.
        train: Other utterances to fit the grammar on.
        on_sweeps: Told each further number of sweeps that some chain has made.

    Returns:
        The words of each utterance, as tuples of its symbols.
    """
    offsets = np.cumsum([0, *map(len, utterances)])
    if not offsets[-1]:
        return [[] for _ in utterances]
    samples = sample_parses(utterances, config, key, train=train, on_sweeps=on_sweeps)
    return group_words(utterances, most_frequent_parse(samples, offsets))
