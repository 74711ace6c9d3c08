import itertools
import json

import jax
import numpy as np
import pytest
from flax import nnx

from segmentation.multimodal.batches import Pair, make_batches
from segmentation.multimodal.config import GroundingConfig
from segmentation.multimodal.decoding import NULL, align
from segmentation.multimodal.em import em_iteration, start_training, train
from segmentation.multimodal.model_file import load_model, save_model
from vqapc_jax.core import InputError

KEY = jax.random.key(0)
WORDS = [(0, 1, 2), (2, 1, 3), (4, 0, 5), (5, 3), (1, 4, 4)]


def test_an_iteration_gives_the_counts_of_every_alignment():
    rng = np.random.default_rng(0)
    sizes = [(5, 3), (2, 2), (4, 1), (3, 3), (6, 2)]
    pairs = [Pair(rng.integers(4, size=t), rng.permutation(4)[:n]) for t, n in sizes]
    batches, _ = make_batches(pairs)
    before = em_iteration(start_training(pairs, GroundingConfig(model="paper"), KEY), batches)
    after = em_iteration(before, batches)
    phones, switches = (np.array(table, float) for table in before.model.tables)
    said, switched, total = np.zeros_like(phones), np.zeros_like(switches), 0.0
    for speech, regions, _ in pairs:
        count = len(regions)
        paths = np.array([*itertools.product(regions, repeat=len(speech))])
        moved = (paths[:, 1:] != paths[:, :-1]).astype(int)
        weights = phones[paths, speech, 0].prod(axis=1) / count
        weights *= (switches[count] / [1, max(count - 1, 1)])[moved].prod(axis=1)
        total += np.log(weights.sum())
        np.add.at(said[..., 0], (paths, speech), weights[:, None] / weights.sum())
        np.add.at(switched[count], moved, weights[:, None] / weights.sum())
    assert after.log_likelihood == pytest.approx(total / 20, abs=1e-5)
    for table, counts in zip(after.model.tables, (said, switched), strict=True):
        seen = counts.sum(axis=1).ravel() > 0
        expected = counts[seen] / counts[seen].sum(axis=1, keepdims=True)
        np.testing.assert_allclose(np.asarray(table)[seen], expected, atol=2e-3)


class Linear(nnx.Module):
    def __init__(self, seed):
        rngs = nnx.Rngs(seed)
        self.layer, self.dropout = nnx.Linear(8, 6, rngs=rngs), nnx.Dropout(0.5, rngs=rngs)

    def __call__(self, rows):
        return self.layer(self.dropout(rows)) * 4


def noisy_pairs(seed):
    """K-means is drawn to two loud dimensions that mean nothing, and only learning undoes that."""
    rng, pairs, truths = np.random.default_rng(seed), [], []

    def features(symbols):
        return np.eye(8)[symbols] + rng.normal(size=(len(symbols), 8)) * ([0.1] * 6 + [0.7] * 2)

    for _ in range(256):
        concepts, order = rng.permutation(len(WORDS))[:2], rng.permutation(2)
        phones = [phone for region in order for phone in WORDS[concepts[region]]]
        pairs.append(Pair(features(phones), features(concepts)))
        truths += [region for region in order for _ in WORDS[concepts[region]]]
    return pairs, np.array(truths)


def regions_of(model, pairs):
    return np.concatenate([each.regions for each in align(model, pairs)])


@pytest.fixture(scope="module")
def learnt():
    config = GroundingConfig(model="paper", concepts=5, iterations=40, kernel_rate=0.5)
    pairs, _ = noisy_pairs(0)
    first = start_training(pairs, config, KEY, acoustic=Linear(0))
    return first, train(pairs, config, KEY, acoustic=Linear(0))


def test_both_kernels_learn(learnt):
    (first, model), (pairs, truths) = learnt, noisy_pairs(1)
    batches, _ = make_batches(pairs)

    def fit(**kernels):
        """The likelihood of new captions, with the tables fitted to these kernels."""
        training = first._replace(model=first.model._replace(**kernels))
        for _ in range(20):
            training = em_iteration(training, batches, 0.0)
        return training.log_likelihood

    both = fit(visual=model.visual, acoustic=model.acoustic)
    assert both > 0.05 + max(fit(visual=model.visual), fit(acoustic=model.acoustic))
    assert (regions_of(model, pairs) == truths).mean() > 0.75


def test_the_order_of_regions_changes_nothing(learnt):
    config = GroundingConfig(model="paper", concepts=5, iterations=40, kernel_rate=0.5)
    pairs, _ = noisy_pairs(0)
    turned = [pair._replace(regions=pair.regions[::-1]) for pair in pairs]
    model = train(turned, config, KEY, acoustic=Linear(0))
    np.testing.assert_array_equal(regions_of(model, turned), 1 - regions_of(learnt[1], pairs))


def test_a_saved_model_aligns_new_captions_alike(learnt, tmp_path):
    path, (pairs, _) = tmp_path / "model.npz", noisy_pairs(2)
    save_model(path, learnt[1], {"made": "here"})
    model, notes, _ = load_model(path, acoustic=Linear(1))
    assert notes == {"made": "here"}
    np.testing.assert_array_equal(regions_of(model, pairs), regions_of(learnt[1], pairs))
    with pytest.raises(InputError, match="a kernel of its own"):
        load_model(path)
    with pytest.raises(InputError, match="do not fit"):
        load_model(path, acoustic=nnx.Linear(8, 6, rngs=nnx.Rngs(0)))
    np.savez(path, header=json.dumps({"version": 3}))
    with pytest.raises(InputError, match="has version 3"):
        load_model(path)
    np.savez(path, header=np.array([{}]))
    with pytest.raises(InputError, match="not a grounding model"):
        load_model(path)


def test_pairs_that_do_not_fit_are_named(learnt):
    good = Pair(np.zeros((3, 8)), np.zeros((2, 8)))
    assert align(learnt[1], [good._replace(regions=np.zeros(0))])[0].regions.tolist() == [NULL] * 3
    for bad, cause in [
        (good._replace(speech=np.zeros((3, 7))), "pair 1: speech: rows of 7 features"),
        (good._replace(regions=np.arange(2), name="cat"), "cat: regions: symbols"),
        (good._replace(speech=np.full((3, 8), np.nan)), "pair 1: speech must be rows of finite"),
        (good._replace(regions=np.zeros((257, 8))), "the limit is 256"),
    ]:
        with pytest.raises(InputError, match=cause):
            align(learnt[1], [good, bad])


def test_batches_are_bounded_and_few_in_shape():
    rng = np.random.default_rng(0)
    sizes = zip(rng.integers(200, size=3000), rng.integers(12, size=3000), strict=True)
    pairs = [Pair(np.arange(length), np.arange(count)) for length, count in sizes]
    batches, members = make_batches(pairs)
    wanted = [i for i, pair in enumerate(pairs) if len(pair.speech) and len(pair.regions)]
    assert sorted(itertools.chain(*members)) == wanted
    assert max(batch.speech.size for batch in batches) <= 3072
    assert len({(batch.speech.shape, batch.regions.shape) for batch in batches}) <= 18
    for batch, indices in zip(batches, members, strict=True):
        lengths = [len(pairs[index].speech) for index in indices]
        assert batch.speech_mask.sum(axis=0)[: len(indices)].tolist() == lengths
