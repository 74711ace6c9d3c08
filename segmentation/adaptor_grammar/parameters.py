"""Gibbs steps for the rule probabilities, and slice sampling for the Pitman-Yor parameters.

Rule probabilities have uniform Dirichlet priors. As in WordSeg, the discount's prior is Beta(1, 1)
and the concentration's is Gamma(shape 0.01, scale 100).
"""

import math

import numpy as np
from numpy.random import Generator

from segmentation.adaptor_grammar.state import COLLOCATION, WORD, Chain, allocating

_SHAPE, _SCALE = 0.01, 100.0
# Of the discount and of the concentration's logarithm. Under 1% of the prior lies outside.
_RANGES = (0.0, 1.0), (-500.0, 20.0)


@allocating
def _log_posterior(point: np.ndarray, sizes: np.ndarray, counts: np.ndarray) -> float:
    """Up to a constant, given `counts[i]` tables of `sizes[i]` customers."""
    a, b = point[0], math.exp(point[1])
    total = _SHAPE * point[1] - b / _SCALE + math.lgamma(b + 1)
    tables = customers = 0
    for i in range(len(sizes)):
        total += counts[i] * (math.lgamma(sizes[i] - a) - math.lgamma(1 - a))
        tables, customers = tables + counts[i], customers + counts[i] * sizes[i]
    total += (tables - 1) * math.log(a) + math.lgamma(b / a + tables) - math.lgamma(b / a + 1)
    return total - math.lgamma(b + customers)


@allocating
def resample_pitman_yor(chain: Chain, rng: Generator, level: int) -> None:
    restaurant = chain.restaurants[level]
    histogram = np.zeros(restaurant.customers + 1, np.int64)
    for index in range(restaurant.allocated):
        histogram[chain.tables[level, index].customers] += 1
    sizes = np.flatnonzero(histogram[1:]) + 1
    counts = histogram[sizes]
    point = np.array([restaurant.discount, math.log(restaurant.concentration)])
    for axis, (low, high) in enumerate(_RANGES):
        current, height = point[axis], _log_posterior(point, sizes, counts) + math.log(rng.random())
        while True:
            point[axis] = low + (high - low) * rng.random()
            if _log_posterior(point, sizes, counts) >= height:
                break
            low, high = (point[axis], high) if point[axis] < current else (low, point[axis])
    restaurant.discount, restaurant.concentration = point[0], math.exp(point[1])
    for index in range(restaurant.allocated):
        number = chain.tables[level, index].string
        if number >= 0:
            string = chain.strings[level, number]
            chain.mass[level, number] = string.customers - restaurant.discount * string.tables


@allocating
def set_rules(
    chain: Chain, word_stop: float, collocation_stop: float, utterance_stop: float
) -> None:
    """Set the stop probabilities, and what follows from them and `unit_probability`."""
    for level, stop in ((WORD, word_stop), (COLLOCATION, collocation_stop)):
        restaurant = chain.restaurants[level]
        restaurant.stop = stop
        restaurant.log_stop, restaurant.log_continue = math.log(stop), math.log1p(-stop)
    chain.shared[0].utterance_stop = utterance_stop
    log_units = np.log(chain.unit_probability * (1 - word_stop))
    for position, unit in enumerate(chain.units):
        chain.log_spelling[position + 1] = chain.log_spelling[position] + log_units[unit]


@allocating
def resample_rules(chain: Chain, rng: Generator, utterances: int) -> None:
    """A table's string is generated once, however many customers it has."""
    words, collocations = chain.restaurants[WORD], chain.restaurants[COLLOCATION]
    counts = np.zeros(len(chain.unit_probability))
    for index in range(words.allocated):
        table = chain.tables[WORD, index]
        if table.customers:
            for position in range(table.start, table.start + table.length):
                counts[chain.units[position]] += 1
    for unit, count in enumerate(counts):
        chain.unit_probability[unit] = rng.standard_gamma(1 + count)
    chain.unit_probability[:] = chain.unit_probability / chain.unit_probability.sum()
    set_rules(
        chain,
        rng.beta(1.0 + words.tables, 1.0 + counts.sum() - words.tables),
        rng.beta(1.0 + collocations.tables, 1.0 + words.customers - collocations.tables),
        rng.beta(1.0 + utterances, 1.0 + collocations.customers - utterances),
    )
