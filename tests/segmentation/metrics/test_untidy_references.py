import numpy as np
import pytest

from segmentation.metrics import score_words
from segmentation.metrics.term_discovery import score_terms
from tests.helpers.alignments import intervals

pytestmark = pytest.mark.usefixtures("scratch_folder")


WORD_MEASURES = ["whole_word_f", "boundary_f", "r_value", "token_f", "type_f", "lexicon_ari"]
PHONE_MEASURES = ["coverage", "grouping_precision", "grouping_recall", "grouping_f", "phone_type_f"]


def untidy(rng):
    """Words that overlap, nest, repeat, differ in case, are tiny, or are no words."""
    labels = ["a", "A", "b", "c", "d", "sil", "<unk>"]
    starts, lengths = rng.integers(30, size=12) / 50, rng.choice([0, 0.01, 0.02, 0.1, 0.5], 12)
    rows = zip(starts.tolist(), (starts + lengths).tolist(), rng.choice(labels, 12), strict=True)
    words = intervals((2, 3, "a"), *((s, e, str(label)) for s, e, label in rows))
    return [words[0], *(words[i] for i in rng.integers(len(words), size=rng.integers(16)))]


def test_any_reference_scores_one_against_itself_and_nothing_scores_more():
    for rng in map(np.random.default_rng, range(300)):
        reference, other = untidy(rng), untidy(rng)
        scores = score_words(reference, reference)
        assert [scores[key] for key in WORD_MEASURES] == [1] * 6, reference
        scores = score_words(reference, other) | score_terms(reference, untidy(rng), other)
        assert max(scores[key] or 0 for key in WORD_MEASURES + PHONE_MEASURES) <= 1


def test_pronunciations_homophones_and_loose_edges_score_one_against_themselves():
    for rng in map(np.random.default_rng, range(100)):
        words, phones = [], []
        for label in ["a", "a", *rng.choice(["A", "b", "c", "d", "e", "sp", "spn"], 5).tolist()]:
            first = len(phones)
            for index in range(first, first + rng.integers(1, 3)):
                phones += intervals((index / 10, (index + 1) / 10, str(rng.integers(2))))
            words += intervals((first / 10 + rng.random() / 100, len(phones) / 10 + 0.001, label))
            phones += intervals((len(phones) / 10, (len(phones) + 1) / 10, "between"))
        scores = score_terms(words, phones, words)
        assert [scores[key] for key in PHONE_MEASURES] == [1] * 5


def test_a_few_lucky_words_are_no_perfect_lexicon():
    reference = intervals((0, 1, "a"), (1, 2, "b"), (2, 3, "c"))
    found = intervals((0, 1, "0"), (1, 2, "1"), (2, 3, "2"))
    assert [score_words(reference, found[:n])["lexicon_ari"] for n in range(4)] == [0, 0, 0, 1]


def test_segments_need_no_label_and_are_judged_if_they_barely_touch_unknown_speech():
    reference, found = intervals((0, 1, "a"), (3, 4, "<unk>")), intervals((0, 1, ""), (2, 3.1, ""))
    assert score_words(reference, found)["whole_word_precision"] == 0.5


def test_overlap_excuses_only_what_the_words_share():
    reference = intervals((0.5, 1, "one"), (0.8, 1.3, "yes"))
    recalls = [
        score_words(reference, intervals((0.5, end_s, "0")))["whole_word_recall"]
        for end_s in (1.1, 1.15)
    ]
    assert recalls == [0.5, 0]
