import functools
import itertools
import math
from collections import Counter, defaultdict

import jax
import numpy as np
import pytest
from scipy import special, stats

from segmentation.adaptor_grammar import GrammarConfig, sample_parses, segment_ag
from segmentation.adaptor_grammar.sampler import most_frequent_parse
from segmentation.adaptor_grammar.substrings import index_substrings
from segmentation.algorithms.symbols import number_units
from segmentation.formats.wordseg import parse_prepared

KEY = jax.random.key(0)


def divisions(items):
    for cuts in itertools.product([False, True], repeat=len(items) - 1):
        edges = [0, *(1 + np.flatnonzero(cuts)), len(items)]
        yield tuple(items[start:end] for start, end in itertools.pairwise(edges))


def seatings(tokens):
    """Every way to seat tokens at tables that each serve one type, as (type, size) lists."""
    if not tokens:
        yield []
        return
    for tables in seatings(tokens[1:]):
        yield [*tables, (tokens[0], 1)]
        for index, (kind, size) in enumerate(tables):
            if kind == tokens[0]:
                yield [*tables[:index], (kind, size + 1), *tables[index + 1 :]]


def crp(sizes, a, b):
    opened = math.prod(b + a * table for table in range(1, len(sizes)))
    joined = math.prod(seat - a for size in sizes for seat in range(1, size))
    return opened * joined / math.prod(b + seat for seat in range(1, sum(sizes)))


@functools.cache
def crp_under_priors(sizes):
    quantiles = (np.arange(4000) + 0.5) / 4000
    a, b = (np.arange(50)[:, None] + 0.5) / 50, stats.gamma.ppf(quantiles, 0.01, scale=100)
    return np.mean(crp(sizes, a, b))


def repetition(sequences):
    """The probability of these lengths, with the chance of stopping integrated out."""
    return special.beta(1 + len(sequences), 1 + sum(map(len, sequences)) - len(sequences))


def exact_posterior(text, grammar, seating_probability):
    alphabet = len(set("".join(text)))

    def adapted(tokens, base):
        return sum(
            seating_probability(tuple(sorted(size for _, size in tables)))
            * base([kind for kind, _ in tables])
            for tables in seatings(tokens)
        )

    def spelt(words):
        counts = Counter("".join(words)).values()
        return (
            repetition(words)
            * math.prod(map(math.factorial, counts))
            / special.poch(alphabet, sum(counts))
        )

    def of_words(sequences):
        return repetition(sequences) * adapted(sum(sequences, ()), spelt)

    posterior = defaultdict(float)
    for parse in itertools.product(*map(divisions, text)):
        ends = tuple(
            i == len(word) - 1 for line in parse for word in line for i in range(len(word))
        )
        if grammar == "unigram":
            posterior[ends] = of_words(parse)
        else:
            for grouped in itertools.product(*map(divisions, parse)):
                posterior[ends] += repetition(grouped) * adapted(sum(grouped, ()), of_words)
    total = sum(posterior.values())
    return {ends: weight / total for ends, weight in posterior.items()}


@pytest.mark.parametrize("grammar", ["unigram", "colloc"])
@pytest.mark.parametrize(
    ("text", "resample"),
    [(["abab", "ab"], False), (["aaaa", "aa"], True), (["abc", "abc", "c"], False)],
)
def test_it_samples_the_enumerated_posterior(grammar, text, resample):
    config = GrammarConfig(grammar, 2, 400_000, 0.01, 20, 0.3, 0.7, resample)
    exact = exact_posterior(
        text, grammar, crp_under_priors if resample else functools.partial(crp, a=0.3, b=0.7)
    )
    samples = np.unpackbits(sample_parses(text, config, KEY), axis=1, count=len("".join(text)))
    counts = Counter(map(tuple, samples.astype(bool).tolist()))
    distance = sum(abs(counts[ends] / len(samples) - share) for ends, share in exact.items()) / 2
    assert distance < 0.015


def artificial_language(lines, seed):
    rng, words = np.random.default_rng(seed), ["tupiro", "golabu", "bida", "padoti", "ke"]
    return [rng.choice(words, rng.integers(1, 5)).tolist() for _ in range(lines)]


@pytest.mark.parametrize("grammar", ["unigram", "colloc"])
def test_a_grammar_fitted_on_one_text_segments_another(grammar):
    train = ["".join(line) for line in artificial_language(300, 0)]
    # One line is long enough to underflow an unscaled lattice, and one has unseen units.
    gold = [["ke", "bida"], [], ["golabu", "tupiro", "ke"] * 200, ["XYZ"]]
    text = ["".join(line) for line in gold]
    parses = segment_ag(text, GrammarConfig(grammar, chains=4, sweeps=200), KEY, train=train)
    assert [["".join(word) for word in parse] for parse in parses] == gold


@pytest.mark.parametrize("grammar", ["unigram", "colloc"])
def test_any_text_comes_back_whole_and_repeats_with_its_key(grammar):
    rng, config = np.random.default_rng(0), GrammarConfig(grammar, chains=2, sweeps=12)
    texts = [[], [[]], [[7]], [[0] * 300] * 2]
    texts += [
        [rng.integers(3, size=rng.integers(50)).tolist() for _ in range(4)] for _ in range(30)
    ]
    for text in texts:
        parses = segment_ag(text, config, KEY)
        assert [[unit for word in parse for unit in word] for parse in parses] == text
        assert parses == segment_ag(text, config, KEY)
    first, second = np.split(sample_parses(texts[-1], config, KEY), 2)
    assert (first != second).any()


def test_substrings_share_a_number_exactly_when_they_are_equal():
    text = ["abab", "bab", "", "cab", "b"]
    first, numbers, total = index_substrings(number_units(text))
    joined = "".join(text)
    named = {
        (joined[i : i + 1 + k], n)
        for i in range(len(joined))
        for k, n in enumerate(numbers[first[i] : first[i + 1]])
    }
    assert sorted(string for string, _ in named) == ["a", "ab", "b", "ba", "bab"]
    assert sorted(number for _, number in named) == list(range(total))


def test_the_most_frequent_parse_is_chosen_for_each_utterance_apart():
    rows = ["001" + "0000001", "001" + "1000001", "111" + "1100001", "011" + "1100001"]
    samples = np.packbits([[int(bit) for bit in row] for row in rows], axis=1)
    chosen = most_frequent_parse(samples, np.array([0, 3, 3, 10]))
    assert "".join(str(int(bit)) for bit in chosen) == "001" + "1100001"


# A tenth of the default sampling, which gives 0.56 and 0.74.
@pytest.mark.parametrize(("grammar", "least"), [("unigram", 0.52), ("colloc", 0.69)])
def test_token_f_on_brent(data, grammar, least):
    def tokens(lines):
        return {
            (number, *span)
            for number, words in enumerate(lines)
            for span in itertools.pairwise(itertools.accumulate(map(len, words), initial=0))
        }

    text = parse_prepared((data / "brent/prepared.txt").read_text().splitlines())
    gold = tokens(line.split() for line in (data / "brent/gold.txt").read_text().splitlines())
    found = tokens(segment_ag(text, GrammarConfig(grammar, chains=2, sweeps=200), KEY))
    assert 2 * len(gold & found) / (len(gold) + len(found)) >= least
