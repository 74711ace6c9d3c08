import runpy

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize
from sklearn.metrics import adjusted_rand_score

from segmentation.formats.wrd import read_wrd, write_wrd
from segmentation.metrics import score_words
from segmentation.metrics.words import adjusted_rand, r_value
from tests.helpers.strategies import seeded, tiers
from vqapc_jax.core import InputError
from vqapc_jax.intervals import Interval


def test_a_worked_example():
    reference = [
        Interval("a", s, e, w) for s, e, w in [(0, 1, "x"), (1, 2, "y"), (3, 4, "x"), (5, 6, "y")]
    ]
    found = [
        Interval("a", s, e, w) for s, e, w in [(0.02, 1.0, "0"), (1.0, 3.3, "1"), (4.5, 7.0, "1")]
    ]
    scores = score_words(reference, found)
    assert (scores["whole_word_precision"], scores["whole_word_recall"]) == (2 / 3, 2 / 4)
    assert (scores["boundary_f"], scores["token_f"]) == (2 * 2 / (7 + 5), 2 * 1 / (4 + 3))


@pytest.mark.parametrize("seed", range(5))
def test_scores_equal_the_yardsticks(data, tmp_path, seed):
    yardstick, rng = runpy.run_path(str(data.parent / "score.py")), np.random.default_rng(seed)
    path = data / "recordings" / ["digits.wrd", "read_speech.wrd"][seed % 2]
    found = [
        Interval(
            name,
            abs(start + rng.normal(0, 0.02)),
            end + 0.1 * rng.random() ** 3 + 0.1 * (end - start < 0.1),
            "c" + word[: rng.integers(1, 3)],
        )
        for name, start, end, word in read_wrd(path)[:1500]
        for _ in range(rng.integers(3))
    ]
    write_wrd(tmp_path / "found.wrd", found)
    expected = yardstick["score"](
        yardstick["read"](path), yardstick["read"](tmp_path / "found.wrd")
    )
    scores = score_words(read_wrd(path), read_wrd(tmp_path / "found.wrd"))
    assert {name: scores[name] for name in expected} == pytest.approx(expected)


def test_a_type_needs_a_cluster_that_is_mostly_its_tokens():
    reference = [Interval("a", i, i + 1, word) for i, word in enumerate("xxxxyyzz")]
    # Two clusters are x, one is half y and half z, and the last is z but for a wrong end.
    found = [word._replace(label=label) for word, label in zip(reference, "00102223", strict=True)]
    found[4], found[7] = found[4]._replace(label="0"), found[7]._replace(end_s=7.9)
    assert score_words(reference, found)["type_f"] == 2 * 1 / (4 + 3)
    assert score_words(reference, reference)["type_f"] == 1


@pytest.mark.parametrize("hits, found", [(80, 100), (100, 400), (10, 20), (55, 130)])
def test_r_value_equals_its_form_in_precision_and_recall(hits, found):
    precision, recall = hits / found, hits / 100
    over = recall / precision - 1
    r1, r2 = np.sqrt((1 - recall) ** 2 + over**2), (recall - 1 - over) / np.sqrt(2)
    assert r_value(hits, found, 100) == pytest.approx(1 - (abs(r1) + abs(r2)) / 2)


def test_adjusted_rand_equals_scikit_learns():
    for seed in range(200):
        left, right = np.random.default_rng(seed).integers(4, size=(2, 1 + seed % 25)).tolist()
        assert adjusted_rand(list(zip(left, right, strict=True))) == pytest.approx(
            adjusted_rand_score(left, right)
        )


def test_a_reference_for_other_recordings_is_an_error():
    with pytest.raises(InputError, match="other recordings"):
        score_words([Interval("a", 0, 1, "x")], [Interval("b", 0, 1, "x")])


# On a grid of 20 ms no distance is near the tolerance of 30 ms.
CLOSE = tiers(st.just("a"), st.sampled_from("xyz"), ticks=30, per_second=50)


@seeded
@given(CLOSE, CLOSE)
def test_boundary_f_is_that_of_the_best_matching(reference, found):
    wanted, got = (
        np.unique([interval[1:3] for interval in intervals]) for intervals in (reference, found)
    )
    near = abs(wanted[:, None] - got) < 0.03
    hits = near[optimize.linear_sum_assignment(near, maximize=True)].sum()
    expected = 2 * hits / (len(wanted) + len(got))
    assert score_words(reference, found)["boundary_f"] == pytest.approx(expected)


@seeded
@given(tiers(st.just("a"), st.sampled_from("xyz"), ticks=6, per_second=10), CLOSE)
def test_scores_depend_on_neither_order_nor_the_names_of_clusters(reference, found):
    scores = score_words(reference, found)
    renamed = [segment._replace(label=segment.label * 2) for segment in reversed(found)]
    assert score_words(reference[::-1], renamed) == pytest.approx(scores)
    assert all(0 <= (value or 0) <= 1 for name, value in scores.items() if name.endswith("_f"))
    perfect = score_words(reference, reference)
    assert perfect["whole_word_f"] == perfect["boundary_f"] == perfect["r_value"] == 1
