import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from segmentation.algorithms.chunks import subsample
from segmentation.lexicon import patches
from segmentation.lexicon.acoustics import measure_acoustics
from segmentation.lexicon.clusters import cluster
from segmentation.lexicon.isolated import widen
from segmentation.lexicon.lattice import LONGEST_WORD, Lattice
from segmentation.lexicon.neighbours import recurrence
from segmentation.lexicon.recurrence import _embed
from segmentation.lexicon.similarity import dtw_similarity
from tests.helpers.signals import language
from vqapc_jax.features import Piece


@pytest.mark.parametrize("seed", range(10))
def test_the_best_tiling_equals_brute_force(seed):
    rng, speech = np.random.default_rng(seed), np.array([[0, 120], [120, 125], [140, 400]])
    cue = np.zeros(400)
    cue[rng.choice(np.arange(0, 400, 2), 12, replace=False)] = 1
    lattice = Lattice(speech, cue, prominence=0.5)
    scores = rng.normal(size=len(lattice.spans))
    table, expected = dict(zip(map(tuple, lattice.spans.tolist()), scores, strict=True)), []
    for start, end in speech.tolist():
        marks = [frame for frame in range(start + 4, end - 3) if cue[frame]]
        nearest = set(itertools.pairwise([start, *marks, end]))
        cuts = (c for count in range(len(marks) + 1) for c in itertools.combinations(marks, count))
        tilings = (list(itertools.pairwise([start, *each, end])) for each in cuts)
        allowed = [
            t for t in tilings if all(b - a <= LONGEST_WORD or (a, b) in nearest for a, b in t)
        ]
        expected += max(allowed, key=lambda tiling: sum(table[span] for span in tiling))
    assert list(map(tuple, lattice.spans[lattice.best(scores)].tolist())) == expected


def test_dtw_equals_the_textbooks_recursion():
    word, *others = np.random.default_rng(0).normal(size=(5, 7, 3)).astype(np.float32)
    for other, ours in zip(others, dtw_similarity(jnp.array(word), jnp.array(others)), strict=True):
        best = np.full((8, 8), -np.inf)
        best[0, 0] = 0
        for (i, j), step in np.ndenumerate(word @ other.T):
            best[i + 1, j + 1] = step + max(best[i, j] + step, best[i, j + 1], best[i + 1, j])
        assert ours == pytest.approx(best[-1, -1] / 14, abs=1e-5)


def test_a_span_recurs_only_elsewhere_and_not_in_itself():
    spectrum = np.random.default_rng(0).normal(size=(300, 40)).astype(np.float32)
    spectrum[100:130] = spectrum[:30]
    spans = np.array([[0, 30], [100, 130], [200, 230], [200, 231]])
    repeated, _, unique, _ = recurrence(_embed, jnp.asarray(spectrum), spans, spans, 1)
    assert repeated == pytest.approx(1, abs=1e-4) and unique < 0.5


def test_a_drawled_word_has_nearly_the_same_paced_patch():
    word = language(1, 10, 0)[0][0].log_mel[:18, ::2]
    drawled = np.insert(word, [5] * 25, word[5], axis=0)
    spectrum, spans = jnp.concatenate([word, drawled]), jnp.array([[0, 18], [18, 61]])
    paced = [jax.jit(patches.crop)(jax.jit(patches.paced_patch)(spectrum, span)) for span in spans]
    even = [jax.jit(patches.even_patch)(spectrum, span) for span in spans]
    assert abs(paced[0] - paced[1]).mean() < 0.3 * abs(even[0] - even[1]).mean()


def test_a_sample_misses_no_word_of_a_repeating_order():
    assert set(subsample(np.arange(10236) % 10, 2048)) == set(range(10))


def test_widening_takes_in_a_faint_release_and_no_silence():
    frames = np.full((120, 80), -4.0, np.float32)
    frames[30:60], frames[72:75, 50:] = 10.0, 3.0
    sound = measure_acoustics([Piece("a", 0, frames, np.float32(0.7) * (frames[:, 0] > 0))])
    np.testing.assert_allclose(widen(sound, np.array([[30, 60]])), [[30, 75]], atol=2)


def test_clusters_are_found_from_a_sample_and_numbered_by_size():
    kinds = np.repeat([2, 0, 1], [1500, 300, 30])
    vectors = np.eye(8)[kinds] + 0.05 * np.random.default_rng(0).normal(size=(len(kinds), 8))
    labels = cluster(vectors[::10], vectors, 0.5)
    assert adjusted_rand_score(kinds, labels) == 1 and np.bincount(labels).tolist() == [
        1500,
        300,
        30,
    ]
