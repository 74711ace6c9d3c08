"""The Metropolis-Hastings moves: over one utterance, and over one table's label.

A proposal ignores that an utterance's tokens change the counts for one another. The acceptance
ratio puts that back, so the chain's stationary distribution is the exact posterior.
"""

import math

import numpy as np
from numpy.random import Generator

from segmentation.adaptor_grammar import seating, tables
from segmentation.adaptor_grammar.lattice import propose
from segmentation.adaptor_grammar.state import COLLOCATION, COLLOCATION_END, Chain, compiled


@compiled
def _accept(rng: Generator, log_ratio: float) -> bool:
    return log_ratio >= 0 or rng.random() < math.exp(log_ratio)


@compiled
def resample_label(chain: Chain, rng: Generator, index: int) -> None:
    """Divide one collocation table into words again, which changes all its tokens at once."""
    table = chain.tables[COLLOCATION, index]
    start, end, old = table.start, table.start + table.length, table.label
    tables.mark_collocation(chain, index, end)
    old_weight = seating.unseat_words(chain, old, end)
    old_weight -= seating.fixed_words(chain, start, end)[0]
    propose(chain, rng, start, end, False)
    proposal = seating.fixed_words(chain, start, end)[0]
    new, new_weight = seating.seat_words(chain, rng, start, end)
    if _accept(rng, new_weight - proposal - old_weight):
        table.label, table.shape = new, tables.marked_shape(chain, start, end)
        tables.release_label(chain, old)
    else:
        tables.add_label_customers(chain, new, -1)
        tables.add_label_customers(chain, old, 1)
        tables.release_label(chain, new)


@compiled
def mark_utterance(chain: Chain, start: int, end: int) -> None:
    while end > start:
        end = tables.mark_collocation(chain, chain.seats[end - 1], end)


@compiled
def seat_utterance(chain: Chain, rng: Generator, seats: np.ndarray, start: int, end: int) -> float:
    total = 0.0
    while start < end:
        last = tables.next_end(chain, start, COLLOCATION_END)
        seats[last - 1], log_weight = seating.seat_collocation(chain, rng, start, last)
        total, start = total + log_weight, last
    return total


@compiled
def _unseat_utterance(chain: Chain, start: int, end: int) -> float:
    total = 0.0
    while end > start:
        index = chain.seats[end - 1]
        first = end - chain.tables[COLLOCATION, index].length
        total, end = total + seating.unseat_collocation(chain, index, first, end), first
    return total


@compiled
def _fixed_utterance(chain: Chain, start: int, end: int) -> float:
    total = 0.0
    while start < end:
        last = tables.next_end(chain, start, COLLOCATION_END)
        total, start = total + seating.predict_collocation(chain, start, last)[0], last
    return total


@compiled
def _add_customers(chain: Chain, seats: np.ndarray, start: int, end: int, change: int) -> None:
    while end > start:
        table = chain.tables[COLLOCATION, seats[end - 1]]
        if tables.add_customer(chain, COLLOCATION, seats[end - 1], change):
            tables.add_label_customers(chain, table.label, change)
        end -= table.length


@compiled
def _release(chain: Chain, seats: np.ndarray, start: int, end: int) -> None:
    while end > start:
        index = seats[end - 1]
        table = chain.tables[COLLOCATION, index]
        if tables.release_if_empty(chain, COLLOCATION, index):
            tables.release_label(chain, table.label)
        end -= table.length


@compiled
def resample_utterance(chain: Chain, rng: Generator, start: int, end: int) -> None:
    """Divide one utterance into collocations and words again."""
    mark_utterance(chain, start, end)
    old_weight = _unseat_utterance(chain, start, end)
    old_weight -= _fixed_utterance(chain, start, end)
    propose(chain, rng, start, end, True)
    proposal = _fixed_utterance(chain, start, end)
    new_weight = seat_utterance(chain, rng, chain.proposed_seats, start, end)
    if _accept(rng, new_weight - proposal - old_weight):
        _release(chain, chain.seats, start, end)
        for position in range(start, end):
            chain.seats[position] = chain.proposed_seats[position]
    else:
        _add_customers(chain, chain.proposed_seats, start, end, -1)
        _add_customers(chain, chain.seats, start, end, 1)
        _release(chain, chain.proposed_seats, start, end)
