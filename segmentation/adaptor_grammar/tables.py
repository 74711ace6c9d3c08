"""Bookkeeping of tables and labels.

A table that loses its last customer stays allocated until it is released, so that a rejected
proposal can be undone exactly.
"""

from segmentation.adaptor_grammar.state import (
    COLLOCATION,
    COLLOCATION_END,
    INSIDE,
    NONE,
    WORD,
    WORD_END,
    Chain,
    compiled,
)

ANY_SHAPE = 0


@compiled
def string_number(chain: Chain, start: int, end: int) -> int:
    index = chain.first[start] + end - start - 1
    return chain.numbers[index] if index < chain.first[start + 1] else NONE


@compiled
def new_table_mass(chain: Chain, level: int) -> float:
    restaurant = chain.restaurants[level]
    return restaurant.concentration + restaurant.discount * restaurant.tables


@compiled
def total_mass(chain: Chain, level: int) -> float:
    restaurant = chain.restaurants[level]
    return restaurant.concentration + restaurant.customers


@compiled
def walk_tables(
    chain: Chain, level: int, string: int, shape: int, goal: float
) -> tuple[int, float]:
    """Add up the mass of a string's tables of one shape, as far as the table that passes `goal`."""
    discount, total, last = chain.restaurants[level].discount, 0.0, NONE
    index = NONE if string == NONE else chain.strings[level, string].first_table
    while index != NONE and total <= goal:
        table = chain.tables[level, index]
        if table.customers and (shape == ANY_SHAPE or shape == table.shape):
            total, last = total + table.customers - discount, index
        index = table.next
    return last, total


@compiled
def allocate_table(chain: Chain, level: int, start: int, end: int) -> int:
    restaurant = chain.restaurants[level]
    index = restaurant.unused
    if index == NONE:
        index = restaurant.allocated
        restaurant.allocated += 1
    else:
        restaurant.unused = chain.tables[level, index].next
    table = chain.tables[level, index]
    table.string, table.start, table.length = string_number(chain, start, end), start, end - start
    table.released, table.previous, table.next = False, NONE, NONE
    if table.string != NONE:
        string = chain.strings[level, table.string]
        table.next, string.first_table = string.first_table, index
        if table.next != NONE:
            chain.tables[level, table.next].previous = index
    return index


@compiled
def release_if_empty(chain: Chain, level: int, index: int) -> bool:
    table = chain.tables[level, index]
    if table.customers or table.released:
        return False
    if table.next != NONE:
        chain.tables[level, table.next].previous = table.previous
    if table.previous != NONE:
        chain.tables[level, table.previous].next = table.next
    elif table.string != NONE:
        chain.strings[level, table.string].first_table = table.next
    restaurant = chain.restaurants[level]
    table.released, table.next, restaurant.unused = True, restaurant.unused, index
    return True


@compiled
def add_customer(chain: Chain, level: int, index: int, change: int) -> bool:
    """Seat a customer, or with a `change` of -1 remove one. True if the table opened or closed."""
    restaurant, table = chain.restaurants[level], chain.tables[level, index]
    toggled = table.customers == 0 or table.customers + change == 0
    table.customers += change
    restaurant.customers += change
    restaurant.tables += change * toggled
    if table.string != NONE:
        string = chain.strings[level, table.string]
        string.customers += change
        string.tables += change * toggled
        chain.mass[level, table.string] = string.customers - restaurant.discount * string.tables
    return toggled


@compiled
def extend_label(chain: Chain, label: int, word_table: int) -> int:
    index = chain.shared[0].unused_cell
    cell = chain.cells[index]
    chain.shared[0].unused_cell = cell.next
    cell.table, cell.next = word_table, label
    return index


@compiled
def add_label_customers(chain: Chain, label: int, change: int) -> None:
    while label != NONE:
        add_customer(chain, WORD, chain.cells[label].table, change)
        label = chain.cells[label].next


@compiled
def release_label(chain: Chain, label: int) -> None:
    while label != NONE:
        cell = chain.cells[label]
        release_if_empty(chain, WORD, cell.table)
        following = cell.next
        cell.next, chain.shared[0].unused_cell = chain.shared[0].unused_cell, label
        label = following


@compiled
def mark_collocation(chain: Chain, index: int, end: int) -> int:
    """Write a table's label into the marks before `end`, and return where it starts."""
    label, mark = chain.tables[COLLOCATION, index].label, COLLOCATION_END
    while label != NONE:
        start = end - chain.tables[WORD, chain.cells[label].table].length
        for position in range(start, end - 1):
            chain.marks[position] = INSIDE
        chain.marks[end - 1] = mark
        label, mark, end = chain.cells[label].next, WORD_END, start
    return end


@compiled
def next_end(chain: Chain, start: int, mark: int) -> int:
    """Where the word or collocation that begins at `start` ends."""
    while chain.marks[start] < mark:
        start += 1
    return start + 1


@compiled
def marked_shape(chain: Chain, start: int, end: int) -> int:
    shape = 0
    for position in range(start, end):
        shape = shape << 1 | (chain.marks[position] != INSIDE)
    return shape
