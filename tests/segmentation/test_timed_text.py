import numpy as np
import pytest

from segmentation.timed_text import format_prepared, time_words
from vqapc_jax.intervals import Interval

pytestmark = pytest.mark.usefixtures("scratch_folder")


@pytest.mark.parametrize("labels", [["1", "12", "11", "2"], ["u", "uu", "a b", "1"]])
def test_any_segmentation_of_the_prepared_text_comes_back_as_its_times(labels):
    rng, time, units = np.random.default_rng(0), 0.0, []
    for i in range(400):
        time += rng.random() < 0.03
        units.append(Interval("ab"[i // 200], time, time := time + 0.5, str(rng.choice(labels))))
    remaining, lines, expected = iter(units), [], []
    for names in map(str.split, format_prepared(units).splitlines()):
        assert len(names) <= 20
        words = np.split(names, 1 + np.flatnonzero(rng.random(len(names) - 1) < 0.5))
        lines.append(" ".join(map("".join, words)))
        expected += [[next(remaining) for _ in word] for word in words]
    found = time_words(lines, units, place="text")
    assert [w[:3] for w in found] == [(w[0].recording, w[0].start_s, w[-1].end_s) for w in expected]
    spellings = [tuple(unit.label for unit in word) for word in expected]
    pairs = set(zip(spellings, (word.label for word in found), strict=True))
    assert len(pairs) == len(set(spellings)) == len({word.label for word in found})
