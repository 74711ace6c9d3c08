import itertools

import jax
import numpy as np
import pytest
from flax import nnx
from sklearn.metrics import adjusted_rand_score

from launch.acquire import DEMO
from segmentation.eskmeans import ESKMeansConfig, ESKMeansSegmenter, segment_eskmeans
from segmentation.formats.wrd import read_wrd
from segmentation.metrics import score_words
from segmentation.units import UnitConfig
from tests.helpers.signals import resampled
from vqapc_jax.audio.corpus import find_recordings, read_pieces
from vqapc_jax.encoding.spectral import VQAPCEncoder
from vqapc_jax.features import FeatureConfig
from vqapc_jax.model import VQAPC, ModelConfig

KEY = jax.random.key(0)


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
    model = VQAPCEncoder(VQAPC(shape, rngs=nnx.Rngs(0)))
    audio = list(read_pieces(find_recordings(audio), FeatureConfig()))[pieces]
    encoded = list(model.encode_pieces(audio))
    return ESKMeansSegmenter(**options).segment(model, encoded, KEY)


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
