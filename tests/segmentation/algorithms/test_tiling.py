import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from segmentation.algorithms.tiling import best_cuts


@pytest.mark.parametrize("seed", range(8))
def test_the_cuts_are_the_cheapest_of_all(seed):
    rng = np.random.default_rng(seed)
    costs = rng.random((9, 3)) * [1, 2, 3]
    costs[:, 1:][rng.random((9, 2)) < 0.3] = np.inf

    def total(ends):
        sizes = np.diff([0, *ends])
        return costs[np.array(ends) - 1, sizes - 1].sum() if sizes.max() <= 3 else np.inf

    splits = [(*c, 9) for n in range(9) for c in itertools.combinations(range(1, 9), n)]
    best, cuts = min(splits, key=total), np.array(jax.jit(best_cuts)(jnp.array(costs)))
    assert tuple(np.flatnonzero(cuts) + 1) == best
    assert cuts[cuts > 0].tolist() == np.diff([0, *best]).tolist()
