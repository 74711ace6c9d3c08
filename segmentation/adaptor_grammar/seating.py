"""Seating and unseating the marked parse, with its probability under the Pitman-Yor process.

Tokens are seated from left to right and unseated from right to left, so that both directions see
the same counts and give the same weight.
"""

import math

from numpy.random import Generator

from segmentation.adaptor_grammar import tables
from segmentation.adaptor_grammar.state import COLLOCATION, NONE, WORD, WORD_END, Chain, compiled


@compiled
def _predict(chain: Chain, level: int, reused: float, log_base: float) -> tuple[float, float]:
    """A token's log-probability, and the weight of all its seats if some table can be reused."""
    new, total = tables.new_table_mass(chain, level), tables.total_mass(chain, level)
    if reused <= 0:
        return math.log(new / total) + log_base, 0.0
    weight = reused + new * math.exp(log_base)
    return math.log(weight / total), weight


@compiled
def _word_mass(chain: Chain, start: int, end: int) -> float:
    string = tables.string_number(chain, start, end)
    return 0.0 if string == NONE else chain.mass[WORD, string]


@compiled
def _predict_word(chain: Chain, start: int, end: int) -> tuple[float, float]:
    log_base = chain.log_spelling[end] - chain.log_spelling[start]
    log_base += chain.restaurants[WORD].log_stop - chain.restaurants[WORD].log_continue
    return _predict(chain, WORD, _word_mass(chain, start, end), log_base)


@compiled
def fixed_words(chain: Chain, start: int, end: int) -> tuple[float, int]:
    """The log-probability of the marked words with the counts held fixed, and their number."""
    total, count = 0.0, 0
    while start < end:
        word_end = tables.next_end(chain, start, WORD_END)
        total, count, start = total + _predict_word(chain, start, word_end)[0], count + 1, word_end
    return total, count


@compiled
def predict_collocation(chain: Chain, start: int, end: int) -> tuple[float, float, float, float]:
    """With fixed counts: the log-probability, all seats' weight, reused mass, and `fixed_words`."""
    restaurant = chain.restaurants[COLLOCATION]
    log_words, count = fixed_words(chain, start, end)
    log_base = log_words + restaurant.log_stop + (count - 1) * restaurant.log_continue
    string, shape = tables.string_number(chain, start, end), tables.marked_shape(chain, start, end)
    _, reused = tables.walk_tables(chain, COLLOCATION, string, shape, math.inf)
    log_probability, weight = _predict(chain, COLLOCATION, reused, log_base)
    return log_probability, weight, reused, log_words


@compiled
def seat_words(chain: Chain, rng: Generator, start: int, end: int) -> tuple[int, float]:
    """Return the label of the marked words, and their log-probability."""
    label, total = NONE, 0.0
    while start < end:
        word_end = tables.next_end(chain, start, WORD_END)
        log_probability, weight = _predict_word(chain, start, word_end)
        goal = rng.random() * weight
        if goal < _word_mass(chain, start, word_end):
            string = tables.string_number(chain, start, word_end)
            table, _ = tables.walk_tables(chain, WORD, string, tables.ANY_SHAPE, goal)
        else:
            table = tables.allocate_table(chain, WORD, start, word_end)
        tables.add_customer(chain, WORD, table, 1)
        label = tables.extend_label(chain, label, table)
        total, start = total + log_probability, word_end
    return label, total


@compiled
def unseat_words(chain: Chain, label: int, end: int) -> float:
    total = 0.0
    while label != NONE:
        table = chain.cells[label].table
        tables.add_customer(chain, WORD, table, -1)
        start = end - chain.tables[WORD, table].length
        total += _predict_word(chain, start, end)[0]
        label, end = chain.cells[label].next, start
    return total


@compiled
def open_collocation(chain: Chain, rng: Generator, start: int, end: int) -> tuple[int, float]:
    """Seat the marked words at a new table. Return it and the words' log-probability."""
    index = tables.allocate_table(chain, COLLOCATION, start, end)
    table = chain.tables[COLLOCATION, index]
    table.shape = tables.marked_shape(chain, start, end)
    table.label, log_words = seat_words(chain, rng, start, end)
    tables.add_customer(chain, COLLOCATION, index, 1)
    return index, log_words


@compiled
def seat_collocation(chain: Chain, rng: Generator, start: int, end: int) -> tuple[int, float]:
    """Return the table, and log(probability of token and seat / chance of choosing that seat)."""
    log_weight, weight, reused, log_fixed = predict_collocation(chain, start, end)
    goal = rng.random() * weight
    if goal >= reused:
        index, log_words = open_collocation(chain, rng, start, end)
        return index, log_weight + log_words - log_fixed
    string, shape = tables.string_number(chain, start, end), tables.marked_shape(chain, start, end)
    index, _ = tables.walk_tables(chain, COLLOCATION, string, shape, goal)
    tables.add_customer(chain, COLLOCATION, index, 1)
    return index, log_weight


@compiled
def unseat_collocation(chain: Chain, index: int, start: int, end: int) -> float:
    """Undo `seat_collocation`, and return the same weight."""
    closed = tables.add_customer(chain, COLLOCATION, index, -1)
    log_words = unseat_words(chain, chain.tables[COLLOCATION, index].label, end) if closed else 0.0
    log_weight, _, _, log_fixed = predict_collocation(chain, start, end)
    return log_weight + (log_words - log_fixed if closed else 0.0)
