from pathlib import Path

import pytest

from segmentation.formats.alignments import read_alignment
from segmentation.formats.labels import without_silence
from segmentation.formats.wrd import write_wrd
from tests.helpers.alignments import intervals
from vqapc_jax.core import InputError

pytestmark = pytest.mark.usefixtures("scratch_folder")


def test_a_table_is_not_taken_for_another_format():
    Path("r.txt").write_text("0001\t0.5\t1.0\t2\n")
    assert read_alignment("r.txt") == [("0001", 0.5, 1, "2")]
    Path("r.txt").write_text("5e-1\t1,0\t2 3 4\n1,0\t2,0\t\n")
    assert without_silence(read_alignment("r.txt")) == [("r", 0.5, 1, "2 3 4")]


def test_a_folder_that_describes_a_recording_twice_is_refused():
    for name in ("units.wrd", "words.wrd"):
        write_wrd(name, intervals((0, 1, "0")))
    with pytest.raises(InputError, match=r"units\.wrd and words\.wrd both describe 'r'"):
        read_alignment(".")


def test_a_ctm_may_start_early_and_number_pronunciations():
    Path("a.ctm").write_text("r 1 -0.01 1.01 zero(2)\nr 1 1 1 [noise]_S\n")
    assert without_silence(read_alignment("a.ctm")) == intervals((0, 1, "zero"))
