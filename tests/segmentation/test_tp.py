import itertools

import numpy as np
import pytest

from segmentation.formats.wordseg import format_segmented, parse_prepared
from segmentation.tp import TPConfig, segment_tp

CONFIGS = [
    TPConfig(*pair) for pair in itertools.product(["ftp", "btp", "mi"], ["relative", "absolute"])
]


@pytest.mark.parametrize("config", CONFIGS)
def test_output_is_identical_to_wordsegs(data, config):
    text = parse_prepared((data / "brent/prepared.txt").read_text().splitlines())
    expected = data / f"brent/tp_{config.dependency}_{config.threshold}.txt"
    assert format_segmented(segment_tp(text, config)) == expected.read_text()


@pytest.mark.parametrize("config", CONFIGS)
def test_no_line_is_dropped_or_split_whatever_the_units_are_called(config):
    rng, names = np.random.default_rng(0), ["UB", "U", "B", "1", "11", ";eword", "ʃ"]
    for _ in range(200):
        numbers = [rng.integers(7, size=rng.integers(6)).tolist() for _ in range(rng.integers(5))]
        text = [[names[number] for number in line] for line in numbers]
        parses = segment_tp(text, config)
        assert [[unit for word in parse for unit in word] for parse in parses] == text
        assert all(word for parse in parses for word in parse)
        assert [[*map(len, p)] for p in parses] == [
            [*map(len, p)] for p in segment_tp(numbers, config)
        ]
        assert segment_tp(text, config, train=text) == parses


def test_statistics_come_from_the_training_text():
    config = TPConfig(threshold="absolute")
    assert segment_tp(["abcdx"], config, train=["abcd", "cdab", "abab", "cdcd"]) == [
        [("a", "b"), ("c", "d"), ("x",)]
    ]
    assert segment_tp(["abcd"], config, train=["bca", "dbc", "bcbc", "bcd"]) == [
        [("a",), ("b", "c"), ("d",)]
    ]


def test_a_value_equal_to_the_mean_is_a_boundary():
    assert segment_tp(["abcd"], TPConfig(threshold="absolute")) == [
        [("a",), ("b",), ("c",), ("d",)]
    ]
