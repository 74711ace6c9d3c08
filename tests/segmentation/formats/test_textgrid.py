from pathlib import Path

import pytest
from parselmouth.praat import call

from segmentation.formats.alignments import read_alignment
from segmentation.formats.labels import known_words, without_silence
from segmentation.formats.textgrid import read_textgrid
from tests.helpers.alignments import HEADER, LONG, intervals, textgrid
from vqapc_jax.core import InputError

pytestmark = pytest.mark.usefixtures("scratch_folder")


SHORT = HEADER + "".join(
    f"{line.split(' = ')[-1].removeprefix('tiers? ')}\n"
    for line in LONG.removeprefix(HEADER).splitlines()
    if not line.endswith(":")
)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", [LONG, SHORT], ids=["long", "short"])
def test_textgrids_are_read_in_each_of_praats_forms(text, encoding):
    Path("a b.TextGrid").write_text(text, encoding, newline="\r\n")
    words = without_silence(read_alignment(Path("a b.TextGrid")))
    assert words == [("a b", 0.5, 1.25, 'ʃa "b" c')]


@pytest.mark.parametrize("text", [LONG, SHORT], ids=["long", "short"])
def test_a_textgrid_that_was_cut_short_is_refused(text):
    for length in range(len(text) - 1):
        Path("a.TextGrid").write_text(text[:length])
        with pytest.raises(InputError, match=r"a\.TextGrid: "):
            read_alignment(Path("a.TextGrid"))


def test_textgrids_are_found_through_links_as_audio_is():
    for folder in ("grids", "elsewhere"):
        Path(folder).mkdir()
        Path(folder, "a.TextGrid").write_text(LONG)
    Path("grids/link").symlink_to("../elsewhere")
    assert {word.recording for word in read_alignment(Path("grids"))} == {"a", "link/a"}


@pytest.mark.parametrize(
    "command", ["text file", "short text file", "chronological text file", "binary file"]
)
def test_a_textgrid_is_read_as_praat_saved_it(command):
    grid = call("Create TextGrid", -1, 3, "bell words", "bell")
    call(grid, "Insert point", 1, 0.5, "ding")
    edges, labels = [-1, -0.2, 5e-05, 1 / 3, 3], ['a "b" ! 1', "ʃé𐌰", "x = 2\n<y>", "SIL"]
    for time in edges[1:-1]:
        call(grid, "Insert boundary", 2, time)
    for number, label in enumerate(labels[:-1], 1):
        call(grid, "Set interval text", 2, number, label)
    call(grid, f"Save as {command}", str(Path("r.TextGrid").resolve()))
    assert read_textgrid("r.TextGrid", "r") == intervals(
        *zip(edges, edges[1:], labels, strict=False)
    )


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1", "utf-16", "utf-16-le", "utf-16-be"])
def test_a_textgrid_may_have_gaps_rounding_and_no_last_line_ending(encoding):
    rows = [(-0.2, 0.5, "é"), (1, 1, "lost"), (1, 9.0004, "kept"), (9.0004, 9, "")]
    Path("r.TextGrid").write_text(textgrid(rows).rstrip(), encoding)
    assert read_alignment("r.TextGrid")[0].start_s == -0.2
    assert known_words(read_alignment("r.TextGrid")) == intervals((0, 0.5, "é"), rows[2])


@pytest.mark.parametrize(
    "text, cause",
    [
        (textgrid([(0, 1, "a")], ["words", "words"]), "tiers 1 and 2 are both named 'words'"),
        (textgrid([(0, 1, "a")]) + '1 2 "b"', "more tiers or intervals"),
        (textgrid([("0,5", 1, "a")]), "line 6: expected a time, not '0,5'"),
        (textgrid([(2, 1, "a")]), "interval 1 ends at 1.0 s"),
    ],
)
def test_a_textgrid_that_would_be_read_in_part_is_refused(text, cause):
    Path("r.TextGrid").write_text(text)
    with pytest.raises(InputError, match=f"^r.TextGrid: .*{cause}"):
        read_alignment("r.TextGrid")


def test_a_tier_is_found_in_any_letter_case_and_all_bad_textgrids_are_named():
    Path("a.TextGrid").write_text(LONG)
    assert without_silence(read_alignment(Path(), "WÖRTER")) == [("a", 0.5, 1.25, 'ʃa "b" c')]
    for name in "bc":
        Path(f"{name}.TextGrid").write_text("notes")
    with pytest.raises(InputError, match=r"^2 files .*b\.TextGrid: .*c\.TextGrid: "):
        read_alignment(Path())
