import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import nnx
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from launch.acquire import DEMO
from segmentation.discovery import MethodConfig, discover_words
from segmentation.eskmeans import ESKMeansConfig, best_cuts, embed, segment_eskmeans
from segmentation.kmeans import nearest, seed_means, update_means
from segmentation.metrics import score_words
from segmentation.syllables import syllable_edges
from segmentation.units import UnitConfig
from segmentation.wrd import read_wrd
from vqapc_jax.corpus import find_recordings, read_pieces
from vqapc_jax.encoding import encode_pieces
from vqapc_jax.features import FeatureConfig
from vqapc_jax.mfcc import mfcc
from vqapc_jax.model import VQAPC, ModelConfig

KEY = jax.random.key(0)


def test_mfccs_equal_the_cosine_sums():
    log_mel = np.random.default_rng(0).normal(size=(5, 80))
    basis = np.cos(np.pi / 80 * np.outer(np.arange(80) + 0.5, np.arange(20)))
    expected = log_mel @ (basis / np.linalg.norm(basis, axis=0))
    np.testing.assert_allclose(mfcc(log_mel, 20), expected, atol=1e-5)


def test_a_k_means_step_equals_scikit_learns():
    rng = np.random.default_rng(0)
    points, weights = jnp.array(rng.normal(size=(60, 3))), jnp.array(rng.random(60))
    means = seed_means(points, weights, 4, KEY)
    oracle = KMeans(4, init=np.array(means), n_init=1, max_iter=1)
    oracle.fit(np.array(points), sample_weight=np.array(weights))
    updated = update_means(points, weights, nearest(points, means)[0], means)
    np.testing.assert_allclose(updated, oracle.cluster_centers_, atol=1e-5)
    assert weights @ nearest(points, updated)[1] == pytest.approx(oracle.inertia_, rel=1e-4)


def test_padding_never_seeds_a_mean_and_an_empty_cluster_stays():
    points, weights = jnp.array([[1.0], [2.0], [99.0]]), jnp.array([1.0, 1.0, 0.0])
    means = seed_means(points, weights, 5, KEY)
    assert set(means.ravel().tolist()) == {1, 2}
    assert (update_means(points, weights, nearest(points, means)[0], means) == means).all()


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


def resampled(frames, start, end):
    times = np.linspace(start, end - 1, 10)
    vector = np.stack([np.interp(times, range(len(frames)), column) for column in frames.T], 1)
    return vector.ravel() / np.linalg.norm(vector)


@pytest.mark.parametrize("start, end", [(3, 4), (0, 7), (5, 30)])
def test_an_embedding_is_the_interpolated_frames(start, end):
    frames = np.random.default_rng(0).normal(size=(30, 2))
    vector = jax.jit(embed)(jnp.array(frames), jnp.array(start), jnp.array(end))
    np.testing.assert_allclose(vector, resampled(frames, start, end), atol=1e-5)


def test_landmarks_lie_in_the_deep_troughs():
    level = np.interp(
        range(100), [0, 15, 30, 45, 55, 65, 75, 88, 99], [0, 8, 3, 8, 7.8, 8, 2, 7, 0]
    )
    edges = syllable_edges(np.tile(level[:, None], 80))
    np.testing.assert_allclose(edges, [0, 30, 75, 100], atol=1)
    assert syllable_edges(np.zeros((1, 80))).tolist() == [0, 1]


def test_planted_words_of_two_syllables_are_found_and_grouped():
    rng = np.random.default_rng(0)
    lexicon, said = rng.normal(size=(3, 24, 6)), rng.integers(3, size=(60, 2))
    frames = [np.vstack(lexicon[line]) + 0.1 * rng.normal(size=(48, 6)) for line in said]
    config = ESKMeansConfig(clusters=3, min_word_s=0.2, max_syllables=3)
    words, _ = segment_eskmeans(frames, [np.arange(0, 49, 12)] * 60, KEY, config)
    assert all([word[:2] for word in line] == [(0, 2), (2, 4)] for line in words)
    assert adjusted_rand_score(said.ravel(), [w.cluster for line in words for w in line]) == 1


def test_the_cost_is_the_objective_and_more_rounds_lower_it():
    rng = np.random.default_rng(0)
    edges = [np.cumsum([0, *rng.integers(3, 25, size=rng.integers(1, 7))]) for _ in range(30)]
    frames = [rng.normal(size=(each[-1], 2)).astype(np.float32) for each in edges]
    first, fit = (
        segment_eskmeans(frames, edges, KEY, ESKMeansConfig(clusters=4, iterations=rounds))
        for rounds in (1, 100)
    )
    rows = []
    for own, marks, words in zip(frames, edges, fit.words, strict=True):
        assert [w.first for w in words] + [len(marks) - 1] == [0] + [w.end for w in words]
        for start, end, cluster in ((marks[w.first], marks[w.end], w.cluster) for w in words):
            rows.append((resampled(own, start, end), end - start, cluster))
    points, lengths, clusters = map(np.array, zip(*rows, strict=True))
    means = np.array([np.average(points, 0, lengths * (clusters == c)) for c in clusters])
    assert fit.cost == pytest.approx(lengths @ ((points - means) ** 2).sum(1), rel=1e-4)
    assert fit.cost < first.cost


def discover(audio, pieces=slice(None), **options):
    shape = ModelConfig(rnn_num_layers=1, rnn_hidden_size=16, codebook_size=8, code_dim=16)
    model = VQAPC(shape, rngs=nnx.Rngs(0))
    audio = list(read_pieces(find_recordings(audio), FeatureConfig()))[pieces]
    encoded = list(encode_pieces(model, audio))
    return discover_words(model, encoded, KEY, method=MethodConfig("eskmeans"), **options)


def test_digits_are_found_as_well_as_in_the_thesis(data):
    found = discover(data / "recordings/digits.flac")
    assert score_words(read_wrd(data / "recordings/digits.wrd"), found.words)["whole_word_f"] > 0.7


def test_words_of_states_tile_the_audio_when_pauses_are_kept():
    options = {"units": UnitConfig(drop_pauses=False), "eskmeans": ESKMeansConfig("states")}
    words, units, *_ = discover(DEMO, slice(2), **options)
    assert len(words) > 10 and all(a.end_s == b.start_s for a, b in itertools.pairwise(words))
    assert {word.start_s for word in words} <= {unit.start_s for unit in units}


def test_no_speech_gives_no_words():
    assert segment_eskmeans([], [], KEY).words == []
