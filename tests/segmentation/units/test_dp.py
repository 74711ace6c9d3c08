import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import inputs
from benchmarks.baselines.unit_dp import quadratic
from segmentation.units.dp import segment_units
from tests.helpers.strategies import seeded

_DP = jax.jit(lambda *arguments: segment_units(*arguments, min_frames=2, max_frames=4))


def brute_force(costs, penalty, shortest, longest):
    best = np.inf if len(costs) else 0.0
    for cuts in itertools.product([False, True], repeat=max(len(costs) - 1, 0)):
        edges = [0, *itertools.compress(itertools.count(1), cuts), len(costs)]
        parts = [costs[start:end] for start, end in itertools.pairwise(edges)]
        if all(shortest <= len(part) <= longest for part in parts):
            best = min(best, sum(part.sum(axis=0).min() + penalty for part in parts))
    return best


def path_cost(units, costs, penalty, shortest, longest):
    """The cost of the returned split, after checking that it is an allowed one."""
    codes, starts = np.asarray(units.codes), np.flatnonzero(units.starts)
    assert (codes[len(costs) :] == -1).all()
    edges = [*starts, len(costs)]
    assert edges[0] == 0
    for start, end in itertools.pairwise(edges):
        assert shortest <= end - start <= longest and len(set(codes[start:end])) == 1
    return costs[np.arange(len(costs)), codes[: len(costs)]].sum(dtype=float) + penalty * len(
        starts
    )


@pytest.mark.parametrize(
    ("shortest", "longest"), [(1, None), (3, None), (1, 1), (1, 3), (2, 2), (2, 5), (4, 5)]
)
@pytest.mark.parametrize("penalty", [0.0, 0.7, 50.0])
def test_a_padded_batch_equals_brute_force(shortest, longest, penalty):
    rng = np.random.default_rng(shortest)
    lengths = np.arange(11).repeat(2)
    costs = rng.normal(size=(len(lengths), 10, 3)).astype(np.float32)
    costs[::2] = costs[::2].round()  # ties
    costs[rng.random(costs.shape) < 0.05] = np.inf
    costs[np.arange(10) >= lengths[:, None]] = np.nan
    batch = segment_units(costs, lengths, penalty, min_frames=shortest, max_frames=longest)
    for row, length in enumerate(lengths):
        units, problem = (
            type(batch)(*(part[row] for part in batch)),
            (costs[row, :length], penalty, shortest, longest or 99),
        )
        expected = brute_force(*problem)
        assert units.cost == pytest.approx(expected, abs=1e-3)
        if expected < np.inf:
            assert path_cost(units, *problem) == pytest.approx(expected, abs=1e-3)
        else:
            assert (units.codes == -1).all() and not units.starts.any()


@pytest.mark.parametrize(("shortest", "longest"), [(1, None), (5, None), (1, 100), (7, 9)])
def test_long_inputs_with_large_costs_stay_exact(shortest, longest):
    rng = np.random.default_rng(0)
    costs = (1e4 + rng.normal(size=(20_000 if longest else 1500, 6))).astype(np.float32)
    units = segment_units(costs, len(costs), 3.0, min_frames=shortest, max_frames=longest)
    problem = costs, 3.0, shortest, longest or len(costs)
    assert path_cost(units, *problem) == pytest.approx(quadratic(*problem)[0], abs=0.01)


def test_it_runs_under_the_users_jit_and_vmap():
    costs = jax.random.uniform(jax.random.key(0), (60, 4))
    count = jax.jit(
        jax.vmap(lambda penalty: segment_units(costs, 60, penalty, max_frames=20).starts.sum())
    )
    low, middle, high = count(jnp.array([0.01, 0.5, 100.0]))
    assert low > middle > high == 3


def test_the_quadratic_dp_finds_the_same_units():
    costs = inputs.noise(200, 30)
    units, (cost, starts) = segment_units(costs, 200, 2.0), quadratic(costs, 2.0)
    assert np.flatnonzero(units.starts).tolist() == starts
    assert units.cost == pytest.approx(cost, rel=1e-5)


@seeded
@given(st.lists(st.integers(-2, 2), min_size=24, max_size=24), st.integers(2, 8), st.integers(0, 5))
def test_the_dp_finds_the_cheapest_split_among_ties_whatever_the_padding(costs, length, penalty):
    costs = np.array(costs, np.float32).reshape(8, 3)
    best = brute_force(costs[:length], penalty, 2, 4)
    costs[length:] = np.nan
    assert path_cost(_DP(costs, length, float(penalty)), costs[:length], penalty, 2, 4) == best
