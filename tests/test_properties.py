"""What must hold for any input, tried on the same generated examples every time."""

import contextlib
import itertools
import tempfile
from pathlib import Path

import jax
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize
from test_unit_dp import brute_force, path_cost

from rl.heard import Heard, read_heard, write_heard
from segmentation.labels import without_silence
from segmentation.metrics import score_words
from segmentation.textgrid import read_textgrid, write_textgrid
from segmentation.unit_dp import segment_units
from segmentation.wrd import read_wrd, write_wrd
from vqapc_jax.corpus import find_recordings
from vqapc_jax.errors import InputError
from vqapc_jax.file_names import can_name_file, name_files
from vqapc_jax.intervals import Interval

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=30)

LETTERS = "ab0.,-=+@'\"#%\\<&|éʃ\u0301語😀"
LABELS = st.text(LETTERS, min_size=1, max_size=4)
NAMES = st.text(LETTERS + " \t\xa0/", min_size=1, max_size=8).filter(lambda s: s == s.strip())


@st.composite
def tiers(draw, names=NAMES, labels=LABELS, ticks=10**8, per_second=10**4):
    """Intervals of one recording that do not overlap, some of which touch."""
    name, edges = draw(names), draw(st.sets(st.integers(0, ticks), min_size=2, max_size=9))
    spans = itertools.pairwise(edge / per_second for edge in sorted(edges))
    kept = [span for index, span in enumerate(spans) if not index or draw(st.booleans())]
    return [Interval(name, *span, draw(labels)) for span in kept]


@contextlib.contextmanager
def scratch(name):
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder, name)


def as_windows_saves_it(path):
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n") + b"\r\n")


@seeded
@given(tiers(), st.booleans())
def test_each_reader_gives_back_what_its_writer_was_given(words, windows):
    heard = [Heard(word, word.label[1:]) for word in words]
    with scratch("a") as path:
        for write, read, content in [
            (write_wrd, read_wrd, words),
            (write_heard, read_heard, heard),
            (
                lambda path, words: write_textgrid(path, {"words": words, "units": []}, 1.0),
                lambda path: without_silence(read_textgrid(path, words[0].recording)),
                words,
            ),
        ]:
            write(path, content)
            if windows:
                as_windows_saves_it(path)
            assert read(path) == content


@seeded
@given(st.integers(0, 10**4), st.integers(0, 12), st.sampled_from([*'\0"\t\n -e.9[=\udcff', ""]))
def test_a_damaged_file_is_read_or_refused_by_name(place, length, patch):
    words = [Interval("a", 0.5, 1.25, "x"), Interval("a", 2, 3, "y")]
    with scratch("a.scp") as path:
        for write, read in [
            (lambda: write_wrd(path, words), read_wrd),
            (lambda: write_heard(path, [Heard(word, "z") for word in words]), read_heard),
            (lambda: write_textgrid(path, {"words": words}, 4), lambda p: read_textgrid(p, "a")),
            (lambda: path.write_text("a absent.wav\nb flac -d absent.flac |\n"), find_recordings),
        ]:
            write()
            text = path.read_text()
            start = place % len(text)
            path.write_text(text[:start] + patch + text[start + length :], errors="surrogateescape")
            try:
                read(path)
            except InputError as error:
                assert str(path) in str(error)


@seeded
@given(st.sets(st.from_regex(r"([ab]/){0,2}[ab](\.wav)?\.(wav|flac)", fullmatch=True), max_size=8))
def test_every_file_gets_a_name_of_its_own_or_the_clash_is_refused(files):
    paths = sorted(Path("top", file) for file in files)
    try:
        named = name_files(Path("top"), paths)
    except InputError:
        assert any(Path(file).stem.endswith(".wav") for file in files)
    else:
        assert sorted(named.values()) == paths and all(map(can_name_file, named))


_DP = jax.jit(lambda *arguments: segment_units(*arguments, min_frames=2, max_frames=4))


@seeded
@given(st.lists(st.integers(-2, 2), min_size=24, max_size=24), st.integers(2, 8), st.integers(0, 5))
def test_the_dp_finds_the_cheapest_split_among_ties_whatever_the_padding(costs, length, penalty):
    costs = np.array(costs, np.float32).reshape(8, 3)
    best = brute_force(costs[:length], penalty, 2, 4)
    costs[length:] = np.nan
    assert path_cost(_DP(costs, length, float(penalty)), costs[:length], penalty, 2, 4) == best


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
    assert all(0 <= value <= 1 for name, value in scores.items() if name.endswith("_f"))
    perfect = score_words(reference, reference)
    assert perfect["whole_word_f"] == perfect["boundary_f"] == perfect["r_value"] == 1
