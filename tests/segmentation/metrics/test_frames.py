import itertools

import numpy as np
import pytest
from sklearn import metrics

from segmentation import score_frames, score_inner_boundaries, score_words
from tests.helpers.alignments import intervals
from tests.helpers.language import speak
from vqapc_jax import Clock, Frames


def test_word_ap_and_pnmi_are_scikit_learns():
    frames, words = speak(recordings=5, types=6)
    rng = np.random.default_rng(0)
    frames = {name: (x + 9 * rng.normal(size=x.shape)).astype("f4") for name, x in frames.items()}
    codes = {name: x[:, :5].argmax(axis=1).astype("i4") for name, x in frames.items()}
    found = score_frames(
        (Frames(n, 0, Clock(50), frames[n], codes[n]) for n in frames), words, words
    )

    rows = [slice(round(50 * word.start_s), round(50 * word.end_s)) for word in words]
    spread, vectors = np.concatenate([*frames.values()]).std(axis=0), []
    for word, own in zip(words, rows, strict=True):
        x = frames[word.recording][own] / spread
        parts = [x[len(x) * i // 4 : -(-len(x) * (i + 1) // 4)].mean(axis=0) for i in range(4)]
        vectors.append(np.concatenate(parts))
    cosines = metrics.pairwise.cosine_similarity(vectors - np.mean(vectors, axis=0))
    pairs = [(i, j) for i, j in itertools.combinations(range(60), 2) if words[i][0] != words[j][0]]
    same = [words[i].label == words[j].label for i, j in pairs]
    expected = metrics.average_precision_score(same, [cosines[pair] for pair in pairs])
    assert 0.2 < expected < 0.9 and found["word_ap"] == pytest.approx(expected, abs=1e-4)
    both = [
        (w.label, c) for w, own in zip(words, rows, strict=True) for c in codes[w.recording][own]
    ]
    assert found["pnmi"] == pytest.approx(metrics.homogeneity_score(*zip(*both, strict=True)))


def test_inner_boundaries_are_those_between_adjacent_intervals():
    reference = intervals((0, 1, "a"), (1, 2, "b"), (2, 3, "SIL"), (3, 4, "c"), (4, 5, "d"))
    found = intervals(
        (0, 1.02, "0"), (1.02, 2, "0"), (3, 3.5, "0"), (3.5, 4.03, "0"), (4.03, 5, "0")
    )
    # One or two of the three that were found, for two that are wanted.
    assert score_inner_boundaries(reference, found, 0.02)["inner_boundary_f"] == 2 / 5
    assert score_words(reference, found)["inner_boundary_f"] == 4 / 5
    assert score_words(reference, found)["inner_r_value"] == pytest.approx(0.573, abs=1e-3)
    assert [score_words(reference, found, s)["token_f"] for s in (0.01, 0.02)] == [0, 4 / 9]
    assert score_words(reference[::3], found)["inner_boundary_f"] is None
