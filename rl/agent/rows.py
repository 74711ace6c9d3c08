"""Reading and adding to rows of a table, cheaply and repeatably."""

import jax
from jaxtyping import Array

from vqapc_jax.core.devices import full_matmul


def rows(table: Array, indices: Array) -> Array:
    """`table[indices]`, without the kernels that check them."""
    return table.at[indices].get(mode="promise_in_bounds", wrap_negative_indices=False)


def add_rows(table: Array, indices: Array, values: Array) -> Array:
    """`table.at[indices].add(values)`, with the same rounding every time."""
    if jax.default_backend() == "cpu":
        return table.at[indices].add(values, mode="promise_in_bounds", wrap_negative_indices=False)
    # A GPU's scatter adds repeated indices in any order, and training magnifies the difference.
    chosen = jax.nn.one_hot(indices, len(table), axis=0)
    return table + full_matmul(chosen, values)
