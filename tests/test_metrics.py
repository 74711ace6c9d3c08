import runpy

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from segmentation.metrics import adjusted_rand, r_value, score_words
from segmentation.wrd import read_wrd, write_wrd
from vqapc_jax.errors import InputError
from vqapc_jax.intervals import Interval
from vqapc_jax.overlaps import OverlapIndex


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


def test_the_overlap_index_equals_going_through_them_all():
    rng = np.random.default_rng(0)
    intervals = [
        Interval("ab"[i % 2], start, start + int(rng.geometric(0.3)), str(i))
        for i, start in enumerate(rng.integers(60, size=120).tolist())
    ]
    index = OverlapIndex(intervals[:80])
    for span in intervals:
        assert index.overlapping(span) == [
            i
            for i in intervals[:80]
            if i.recording == span.recording and i.start_s < span.end_s and i.end_s > span.start_s
        ]


def test_adjusted_rand_equals_scikit_learns():
    for seed in range(200):
        left, right = np.random.default_rng(seed).integers(4, size=(2, 1 + seed % 25)).tolist()
        assert adjusted_rand(list(zip(left, right, strict=True))) == pytest.approx(
            adjusted_rand_score(left, right)
        )


def test_a_reference_for_other_recordings_is_an_error():
    with pytest.raises(InputError, match="other recordings"):
        score_words([Interval("a", 0, 1, "x")], [Interval("b", 0, 1, "x")])


def test_wrd_round_trip_and_windows_text(tmp_path):
    words = [Interval("née à 5.b", 0.5, 1.25, "ʃa")]
    write_wrd(tmp_path / "a.wrd", words)
    assert read_wrd(tmp_path / "a.wrd") == words
    (tmp_path / "a.wrd").write_text("\ufeffa\t0\t1\tx\r\n\r\na 1 2 SIL\r\n")
    assert read_wrd(tmp_path / "a.wrd") == [("a", 0, 1, "x")]


@pytest.mark.parametrize("line", ["a 0 1", "a 0,5 1 x", "a 2 1 x", "a nan 1 x", "a 0 inf x"])
def test_a_bad_wrd_line_is_named(tmp_path, line):
    (tmp_path / "a.wrd").write_text(f"a 0 1 x\n{line}\n")
    with pytest.raises(InputError, match=r"a\.wrd:2: "):
        read_wrd(tmp_path / "a.wrd")
