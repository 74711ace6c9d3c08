"""Both recursions against sums over every path."""

import itertools
import math

import jax
import numpy as np
import pytest
from scipy.special import logsumexp

from segmentation.multimodal import paper, word

REGIONS, CONCEPTS, SEGMENTS, POSITIONS = 3, 2, 4, 3
# Each column of a batch: its segments and its regions. The last is all padding.
SIZES = [(4, 3), (2, 3), (4, 1), (3, 2), (1, 2), (0, 0)]
SPOKEN = np.arange(SEGMENTS)[:, None] < np.array(SIZES)[:, 0]
SHOWN = np.arange(REGIONS)[:, None] < np.array(SIZES)[:, 1]
infer = jax.jit(lambda *a: (paper.log_likelihood(*a), paper.posteriors(*a), paper.viterbi(*a)))
infer_words = jax.jit(lambda *a: (word.log_likelihood(*a), word.posteriors(*a)))


def simplex(rng, *shape, axis=0):
    values = rng.uniform(0.05, 1, shape) ** 2
    return values / values.sum(axis=axis, keepdims=True)


def paper_batch(seed):
    rng = np.random.default_rng(seed)
    emissions = rng.uniform(0.01, 1, (SEGMENTS, 1, CONCEPTS, len(SIZES))) ** 2
    concepts = simplex(rng, REGIONS, CONCEPTS, len(SIZES), axis=1) * SHOWN[:, None]
    return emissions, concepts, simplex(rng, 2, len(SIZES)), SPOKEN


def paper_paths(batch, column):
    """Every sequence of (region, concept), with the concept drawn anew on entering a region."""
    emissions, concepts, (stay, move), _ = (part[..., column] for part in batch)
    length, regions = SIZES[column]
    states = list(itertools.product(range(regions), range(CONCEPTS)))
    for path in itertools.product(states, repeat=length):
        weight = concepts[path[0]] / regions
        for before, after in itertools.pairwise(path):
            weight *= stay * (before == after) if before[0] == after[0] else move * concepts[after]
        yield weight * math.prod(emissions[t, 0, k] for t, (_, k) in enumerate(path)), path


@pytest.mark.parametrize("seed", range(5))
def test_forward_backward_and_viterbi_agree_with_every_path(seed):
    batch = paper_batch(seed)
    totals, posteriors, best = jax.device_get(infer(*batch))
    assert totals[-1] == 0
    for column, (length, _) in enumerate(SIZES[:-1]):
        paths, expected = list(paper_paths(batch, column)), np.zeros(posteriors.shape[:-1])
        total = sum(weight for weight, _ in paths)
        for weight, path in paths:
            for t, state in enumerate(path):
                expected[t, *state] += weight / total
        assert totals[column] == pytest.approx(np.log(total), abs=1e-4)
        np.testing.assert_allclose(posteriors[..., column], expected, atol=1e-5)
        assert tuple(zip(*(part[:length, column] for part in best), strict=True)) == max(paths)[1]


@pytest.mark.parametrize("seed", range(3))
def test_the_recursion_is_equation_1_unless_a_region_can_be_entered_twice(seed):
    batch = paper_batch(seed)
    totals, errors = infer(*batch)[0], {True: [], False: []}
    for column, (length, regions) in enumerate(SIZES[:-1]):
        emissions, concepts, (stay, move), _ = (part[..., column] for part in batch)
        exact = sum(
            math.prod(concepts[region, k] for region, k in enumerate(z))
            * math.prod(stay if i == j else move for i, j in itertools.pairwise(path))
            * math.prod(emissions[t, 0, z[region]] for t, region in enumerate(path))
            for z in itertools.product(range(CONCEPTS), repeat=regions)
            for path in itertools.product(range(regions), repeat=length)
        )
        errors[length < 3 or regions == 1].append(abs(totals[column] - np.log(exact / regions)))
    assert max(errors[True]) < 1e-5 < max(errors[False])


def test_a_long_caption_does_not_underflow():
    rng, length = np.random.default_rng(0), 5000
    emissions = 10 ** rng.uniform(-12, -4, (length, 3, 1, 1))
    # The padded region explains the speech far better than the real ones.
    emissions[:, 2] = 1
    concepts, switches = np.array([1.0, 1, 0])[:, None, None], np.array([[0.9], [0.1]])
    total, posteriors, (regions, _) = infer(
        emissions, concepts, switches, np.ones((length, 1), bool)
    )
    predicted, moves = np.log([0.5, 0.5]), np.log([[0.9, 0.1], [0.1, 0.9]])
    for row in np.log(emissions[:, :2, 0, 0]):
        predicted = logsumexp(predicted + row + moves, axis=1)
    assert total[0] == pytest.approx(logsumexp(predicted), rel=1e-5)
    np.testing.assert_allclose(posteriors.sum(axis=(1, 2, 3)), 1, atol=1e-2)
    assert (regions[:, 0] == posteriors[:, :, 0, 0].argmax(axis=1)).mean() > 0.95


def word_paths(lattice, shares, column):
    """Every sequence of states, with each way of reaching one from another kept apart."""
    emissions, null, entries, moves, shares = (x[..., column] for x in (*lattice[:4], shares))

    def begin(turn, weight):
        yield None, weight * lattice.turns[turn, 1], False
        for state in np.ndindex(POSITIONS, CONCEPTS):
            yield state, weight * lattice.turns[turn, 0] * entries[state] * shares[state[1]], True

    def follow(state):
        if state is None:
            return begin(word.AFTER_NULL, 1.0)
        p, k = state
        inside = [((p + n, k), moves[n, p, k], False) for n in range(3) if p + n < POSITIONS]
        return [*inside, *begin(word.AFTER_WORD, moves[word.EXIT, p, k])]

    paths = [(1.0, ())]
    for t in range(SIZES[column][0]):
        paths = [
            (weight * step * (emissions[t, *state] if state else null[t]), (*path, (state, new)))
            for weight, path in paths
            for state, step, new in (follow(path[-1][0]) if path else begin(word.AT_START, 1.0))
        ]
    return [(w * (moves[word.EXIT, *p[-1][0]] if p[-1][0] else 1), p) for w, p in paths]


@pytest.mark.parametrize("seed", range(3))
def test_the_word_model_agrees_with_every_path(seed):
    rng, shape = np.random.default_rng(seed), (POSITIONS, CONCEPTS, len(SIZES))
    lattice = word.Trellis(
        rng.uniform(size=(SEGMENTS, *shape)),
        rng.uniform(size=SPOKEN.shape),
        simplex(rng, *shape),
        simplex(rng, 4, *shape),
        simplex(rng, 3, 2, axis=1),
        SPOKEN,
    )
    shares = simplex(rng, CONCEPTS, len(SIZES)) * SHOWN[:CONCEPTS]
    totals, (by_segment, words) = jax.device_get(infer_words(lattice, shares))
    assert totals[-1] == 0
    for column in range(len(SIZES) - 1):
        paths = word_paths(lattice, shares, column)
        total = sum(weight for weight, _ in paths)
        expected, begun = np.zeros((SEGMENTS, CONCEPTS)), np.zeros(CONCEPTS)
        for weight, path in paths:
            for t, (state, new) in enumerate(path):
                if state:
                    expected[t, state[1]] += weight / total
                    begun[state[1]] += new * weight / total
        assert totals[column] == pytest.approx(np.log(total), abs=1e-4)
        np.testing.assert_allclose(by_segment[..., column], expected, atol=1e-5)
        np.testing.assert_allclose(words[:, column], begun, atol=1e-5)
