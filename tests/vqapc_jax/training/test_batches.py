from collections import Counter

import chex
import numpy as np
import pytest

from vqapc_jax.core import InputError
from vqapc_jax.training.batches import WindowBatch, Windows

RNG = np.random.default_rng(0)
CORPORA = {
    "read speech": RNG.integers(150, 1001, 400),
    "commands": RNG.integers(60, 99, 400),
    "any length": RNG.integers(1, 1001, 400),
    "mostly blips": np.exp(RNG.uniform(0, 5, 400)).astype(int),
    "a blip and twenty minutes": np.array([6] + [1000] * 120),
}


class Numbered:
    """Each frame holds the number of its utterance, from 1, and its own."""

    def __init__(self, number, length):
        self.number, self.length = number, int(length)

    def __len__(self):
        return self.length

    def __getitem__(self, frames):
        rows = np.zeros((len(range(self.length)[frames]), 80), np.float32)
        rows[:, 0], rows[:, 1] = self.number + 1, range(self.length)[frames]
        return rows


def windows(lengths, frames=200, seed=(0,), size=8):
    return Windows([Numbered(*each) for each in enumerate(lengths)], size, frames, 5, seed)


def epoch(source, index=0):
    steps = source.steps_per_epoch
    return [source.batch(step, range(8)) for step in range(index * steps, (index + 1) * steps)]


@pytest.mark.parametrize("frames", [200, 1000])
@pytest.mark.parametrize("name", CORPORA)
def test_an_epoch_meets_every_utterance_with_little_padding_and_few_shapes(name, frames):
    lengths = CORPORA[name]
    batches = epoch(windows(lengths, frames))
    real, room = (sum(b.lengths.sum() for b in batches), sum(b.features.size for b in batches) / 80)
    assert real > 0.9 * room
    assert real == pytest.approx(lengths[lengths > 5].sum(), rel=0.35)
    assert len({batch.features.shape for batch in batches}) <= 6
    met = Counter(int(row[0, 0]) - 1 for batch in batches for row in batch.features)
    assert set(met) == set(np.flatnonzero(lengths > 5))
    for batch in batches:
        for row, length in zip(batch.features, batch.lengths, strict=True):
            assert (np.diff(row[:length, 1]) == 1).all() and not row[length:].any()


def test_one_blip_gets_no_shape_of_its_own():
    assert {b.features.shape for b in epoch(windows(CORPORA["a blip and twenty minutes"]))} == {
        (8, 200, 80)
    }


def test_order_and_places_change_with_epoch_and_seed_and_nothing_else():
    def starts(source, index):
        return np.concatenate([batch.features[:, 0, :2] for batch in epoch(source, index)])

    lengths = CORPORA["read speech"]
    first = starts(source := windows(lengths), 0)
    assert (first != starts(source, 1)).any(axis=1).mean() > 0.95
    assert (first != starts(windows(lengths, seed=(1,)), 0)).any(axis=1).mean() > 0.95
    np.testing.assert_array_equal(starts(source, 7), starts(windows(lengths), 7))
    assert abs(np.corrcoef(first[:, 0], np.arange(len(first)))[0, 1]) < 0.15


def test_hosts_together_read_the_batch_of_one():
    source = windows(CORPORA["any length"], size=7)
    parts = [source.batch(3, rows) for rows in (range(3), range(3, 6), range(6, 9))]
    joined = WindowBatch(*map(np.concatenate, zip(*parts, strict=True)))
    chex.assert_trees_all_equal(
        WindowBatch(*(part[:7] for part in joined)), source.batch(3, range(7))
    )
    assert not joined.lengths[7:].any()


def test_features_of_another_shape_are_refused():
    with pytest.raises(InputError, match=r"\(frames, 80\), not \(20, 1\)"):
        Windows([np.zeros((20, 1), np.float32)], 1, 20, 5, (0,)).batch(0, range(1))
