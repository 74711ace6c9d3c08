"""Proposing a parse with all counts held fixed, in time linear in the utterance's length.

With fixed counts the grammar is a semi-Markov chain: a reused word or collocation is one jump, a
new collocation goes word by word, and a new word is spelt unit by unit. A backward pass gives the
probability of the rest of the utterance from each state, and a forward pass samples.
"""

from numpy.random import Generator

from segmentation.adaptor_grammar import tables
from segmentation.adaptor_grammar.state import (
    COLLOCATION,
    COLLOCATION_END,
    INSIDE,
    WORD,
    WORD_END,
    Chain,
    compiled,
)


@compiled
def _after(chain: Chain, level: int, column: int) -> float:
    entry = chain.lattice[column]
    return entry.after_word if level == WORD else entry.after_collocation


@compiled
def _reused(chain: Chain, level: int, position: int, column: int, room: int) -> float:
    """The weight of all reused strings that begin at `position`, at the next column's scale."""
    first, weight = chain.first[position], 0.0
    for length in range(min(chain.first[position + 1] - first, room), 0, -1):
        mass = chain.mass[level, chain.numbers[first + length - 1]]
        weight *= chain.lattice[column + length].rescale
        weight += mass * _after(chain, level, column + length)
    return weight


@compiled
def _fill(chain: Chain, start: int, end: int, collocations: bool) -> None:
    word_stop, collocation_stop = chain.restaurants[WORD].stop, chain.restaurants[COLLOCATION].stop
    new_word, per_word = tables.new_table_mass(chain, WORD), 1 / tables.total_mass(chain, WORD)
    new_collocation = tables.new_table_mass(chain, COLLOCATION)
    per_collocation = (1 - chain.shared[0].utterance_stop) / tables.total_mass(chain, COLLOCATION)
    last = chain.lattice[end - start]
    last.in_word, last.after_word, last.after_collocation = 0.0, collocation_stop, 1.0
    last.rescale = 1.0
    for position in range(end - 1, start - 1, -1):
        column, room = position - start, end - position
        here, following = chain.lattice[column], chain.lattice[column + 1]
        in_word = chain.unit_probability[chain.units[position]] * (
            word_stop * following.after_word + (1 - word_stop) * following.in_word
        )
        here.words = _reused(chain, WORD, position, column, room) + new_word * in_word
        word, after_collocation = here.words * per_word, 0.0
        if collocations:
            reused = _reused(chain, COLLOCATION, position, column, room)
            here.collocations = reused + new_collocation * word
            after_collocation = here.collocations * per_collocation
        after_word = (1 - collocation_stop) * word + collocation_stop * after_collocation
        # Each column is scaled to sum to one, or long utterances would underflow.
        here.rescale = 1 / (in_word + after_word + after_collocation)
        here.in_word = in_word * here.rescale
        here.after_word = after_word * here.rescale
        here.after_collocation = after_collocation * here.rescale


@compiled
def _reused_length(
    chain: Chain, level: int, position: int, column: int, room: int, goal: float
) -> int:
    """The length at which the weights of reused strings pass `goal`, or 0 if they never do."""
    first, scale = chain.first[position], 1.0
    for length in range(1, min(chain.first[position + 1] - first, room) + 1):
        mass = chain.mass[level, chain.numbers[first + length - 1]]
        goal -= mass * _after(chain, level, column + length) * scale
        if goal < 0:
            return length
        scale *= chain.lattice[column + length].rescale
    return 0


@compiled
def _sample_word(chain: Chain, rng: Generator, position: int, start: int, end: int) -> int:
    words, room = chain.restaurants[WORD], end - position
    goal = rng.random() * chain.lattice[position - start].words
    length = _reused_length(chain, WORD, position, position - start, room, goal)
    if not length:
        length = 1
        while length < room:
            column = chain.lattice[position - start + length]
            stop = words.stop * column.after_word
            if rng.random() * (stop + (1 - words.stop) * column.in_word) < stop:
                break
            length += 1
    for inside in range(position, position + length - 1):
        chain.marks[inside] = INSIDE
    chain.marks[position + length - 1] = WORD_END
    return position + length


@compiled
def _sample_collocation(
    chain: Chain, rng: Generator, position: int, start: int, end: int, reuse: bool
) -> int:
    if reuse:
        goal = rng.random() * chain.lattice[position - start].collocations
        length = _reused_length(
            chain, COLLOCATION, position, position - start, end - position, goal
        )
        if length:
            string = tables.string_number(chain, position, position + length)
            goal = rng.random() * chain.mass[COLLOCATION, string]
            table, _ = tables.walk_tables(chain, COLLOCATION, string, tables.ANY_SHAPE, goal)
            tables.mark_collocation(chain, table, position + length)
            return position + length
    stop = chain.restaurants[COLLOCATION].stop
    while True:
        position = _sample_word(chain, rng, position, start, end)
        here = chain.lattice[position - start]
        if position == end or rng.random() * here.after_word < stop * here.after_collocation:
            chain.marks[position - 1] = COLLOCATION_END
            return position


@compiled
def propose(chain: Chain, rng: Generator, start: int, end: int, collocations: bool) -> None:
    """Sample the marks of `start:end`. Without `collocations` it is one new collocation."""
    _fill(chain, start, end, collocations)
    position = start
    while position < end:
        position = _sample_collocation(chain, rng, position, start, end, collocations)
