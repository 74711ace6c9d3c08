"""The arrays that hold one Markov chain.

Words and collocations each have a Pitman-Yor restaurant. A table serves one string; its customers
are that string's tokens. A collocation's table also has a label, its division into words: a list
of cells from the last word to the first, each cell a customer at a word table.

The unigram grammar is the same with one permanent collocation table for each utterance.
"""

import functools
from typing import Any, NamedTuple

import numba
import numpy as np

from segmentation.adaptor_grammar.substrings import Substrings
from segmentation.algorithms.symbols import NumberedText

# Only compiled code calls these functions, and wrappers for Python would double compilation.
_njit: Any = functools.partial(
    numba.njit, no_cpython_wrapper=True, no_cfunc_wrapper=True, error_model="numpy"
)
allocating = _njit()
# Without `_nrt`, counting references to the chain's arrays on every call takes most of the time.
compiled = _njit(_nrt=False)

WORD, COLLOCATION = 0, 1
NONE = -1
# What follows a unit, in `Chain.marks`.
INSIDE, WORD_END, COLLOCATION_END = 0, 1, 2


def _record(**fields: type) -> np.dtype:
    return np.dtype(list(fields.items()), align=True)


_RESTAURANT = _record(
    discount=np.float64,
    concentration=np.float64,
    stop=np.float64,  # probability that a new string ends after each of its parts
    log_stop=np.float64,
    log_continue=np.float64,
    customers=np.int64,
    tables=np.int64,
    unused=np.int64,  # head of the list of released tables
    allocated=np.int64,
)
_STRING = _record(customers=np.int32, tables=np.int32, first_table=np.int32)
_TABLE = _record(
    customers=np.int32,
    string=np.int32,
    start=np.int32,  # of one occurrence in the corpus
    length=np.int32,
    previous=np.int32,
    next=np.int32,
    label=np.int32,
    released=np.bool_,
    shape=np.int64,  # the label's word ends as bits
)
_CELL = _record(table=np.int32, next=np.int32)
_SHARED = _record(utterance_stop=np.float64, unused_cell=np.int64)
_COLUMN = _record(
    in_word=np.float64,  # this and the next two: probability of the rest from that state
    after_word=np.float64,
    after_collocation=np.float64,
    rescale=np.float64,  # from the next column's scale to this one's
    words=np.float64,  # this and the next: weight of all that begin here, at the next scale
    collocations=np.float64,
)


class Chain(NamedTuple):
    units: np.ndarray
    offsets: np.ndarray
    first: np.ndarray  # `first` and `numbers` are those of `Substrings`
    numbers: np.ndarray
    restaurants: np.ndarray  # by level, WORD or COLLOCATION
    strings: np.ndarray  # by level and substring number
    mass: np.ndarray  # by level and substring number: customers - discount * tables
    tables: np.ndarray  # by level and table
    cells: np.ndarray
    shared: np.ndarray  # one record
    unit_probability: np.ndarray  # in a new word
    log_spelling: np.ndarray  # running sum over the corpus of log(unit_probability * (1 - stop))
    seats: np.ndarray  # at each collocation's last unit, its table
    proposed_seats: np.ndarray
    marks: np.ndarray  # the parse in hand
    lattice: np.ndarray


def empty_chain(
    corpus: NumberedText, substrings: Substrings, discount: float, concentration: float
) -> Chain:
    size, longest = len(corpus.units), int(np.diff(corpus.offsets).max())
    # A proposal's tables exist beside those that it would replace.
    capacity = size + longest
    restaurants = np.zeros(2, _RESTAURANT)
    restaurants["discount"], restaurants["concentration"] = discount, concentration
    restaurants["unused"] = NONE
    strings = np.zeros((2, substrings.total), _STRING)
    strings["first_table"] = NONE
    cells = np.zeros(capacity, _CELL)
    cells["next"] = np.arange(1, capacity + 1)
    return Chain(
        units=corpus.units,
        offsets=corpus.offsets,
        first=substrings.first,
        numbers=substrings.numbers,
        restaurants=restaurants,
        strings=strings,
        mass=np.zeros((2, substrings.total)),
        tables=np.zeros((2, capacity), _TABLE),
        cells=cells,
        shared=np.zeros(1, _SHARED),
        unit_probability=np.zeros(corpus.alphabet),
        log_spelling=np.zeros(size + 1),
        seats=np.zeros(size, np.int32),
        proposed_seats=np.zeros(size, np.int32),
        marks=np.zeros(size, np.int8),
        lattice=np.zeros(longest + 1, _COLUMN),
    )
