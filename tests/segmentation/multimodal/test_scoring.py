import numpy as np
import pytest

from segmentation.multimodal import segments
from segmentation.multimodal.decoding import Alignment
from segmentation.multimodal.results import as_record, make_result
from segmentation.multimodal.scoring import score_results
from tests.helpers.captions import captions_of


def test_every_phone_gets_a_frame():
    times = np.array([[0.0, 0.001], [0.1075, 0.2075], [0.29, 0.4]])
    assert segments.to_spans(times, 25).tolist() == [[0, 1], [10, 20], [24, 25]]


def test_the_measures_of_a_worked_example(tmp_path):
    record = {"concepts": ["x", "y"], "phones": [*"abcde"], "alignment": [*"xxyy", None]}
    captions = captions_of(tmp_path, record, record)
    paths = np.array([[0, 0, 1, 1, -1], [0, 0, 0, 1, 1]])
    results = [make_result(captions[0], Alignment(path, np.arange(2)), None) for path in paths]
    assert score_results(captions, results) == pytest.approx(
        {
            "accuracy": 8 / 10,
            "purity": 7 / 9,
            "coverage": 9 / 10,
            "word_phones": 9 / 4,
            "true_word_phones": 2,
            "boundary_f": 4 / 6,  # 0, 2, 4 twice against 0, 2, 4 and 0, 3, 5
            "token_f": 2 / 4,
            "type_f": 2 * 2 / (4 + 2),  # ab, cd, abc and de against ab and cd
            "grouping_f": 0,  # no spelling is found twice
        }
    )


def test_segments_are_mapped_to_phones_and_frames(tmp_path):
    record = {"concepts": ["x", "y"], "audio": "a.wav", "words": [[0, 1, "y"], [2, 3, "x"]]}
    phones = {"phones": [*"abc"], "times": [[0, 0.5], [0.5, 1], [2, 3]], "alignment": [*"yyx"]}
    (caption,) = captions_of(tmp_path, record | phones)
    times = np.array([[0.1, 0.4], [0.4, 0.7], [2.0, 2.2], [2.2, 3.5]])
    result = make_result(caption, Alignment(np.array([1, 1, 1, 0]), np.arange(2)), times)
    assert as_record(caption, result) == {
        "id": 0,
        "alignment": ["y", None, "x"],
        "words": [[0.1, 0.7, "y"], [2.0, 2.2, "y"], [2.2, 3.5, "x"]],
    }
    scores = score_results([caption], [result])
    assert (scores["accuracy"], scores["frame_accuracy"]) == pytest.approx((2 / 3, 140 / 200))
