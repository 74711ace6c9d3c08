from pathlib import Path

import pytest

from segmentation.formats.wrd import read_wrd, write_wrd
from tests.helpers.commands import vqapc
from vqapc_jax.intervals import Interval


def test_segment_text_keeps_every_line(tmp_path):
    (tmp_path / "text").write_text("\ufeff1 12 3\r\n\r\n11 2\tʃ\r\n")
    (tmp_path / "train").write_text("1 12 3 1 12 1 12\n3 3 11 2 11 2 3\n")
    flags = {"method": "tp", "threshold": "absolute", "train_text": tmp_path / "train"}
    assert vqapc("segment_text", text=tmp_path / "text", out=tmp_path, **flags) == 0
    assert (tmp_path / "segmented.txt").read_text() == "112 3\n\n112 ʃ\n"


@pytest.mark.usefixtures("scratch_folder")
def test_the_way_through_a_text_segmenter_and_back():
    codes = [[1, 12, 11, 2], [11, 2, 1, 12], [1, 12, 1, 12], [11, 2, 11, 2]]
    units = [
        Interval("a", 5 * row + i, 5 * row + i + 1, str(code))
        for row, line in enumerate(codes)
        for i, code in enumerate(line)
    ]
    write_wrd(Path("units"), units)
    assert vqapc("export", units="units", format="wordseg") == 0
    options = {"method": "tp", "threshold": "absolute"}
    assert vqapc("segment_text", text="run/prepared.txt", **options, out="text") == 0
    assert vqapc("import_text", text="text/segmented.txt", units="units", out="back") == 0
    words = read_wrd(Path("back/words.wrd"))
    assert [word.start_s for word in words] == [0, 2, 5, 7, 10, 12, 15, 17]
    assert "".join(word.label for word in words) == "01100011"


@pytest.mark.usefixtures("scratch_folder")
def test_tagged_text_is_segmented_as_if_it_had_no_tags():
    Path("tagged.txt").write_text("a b ;esyll ;eword c ;eword a b ;eword\nc;eword a b ;eword\n" * 3)
    Path("prepared.txt").write_text("a b c a b\nc a b\n" * 3)
    for name in ("tagged", "prepared"):
        files = {"text": f"{name}.txt", "train_text": f"{name}.txt"}
        assert vqapc("segment_text", **files, method="tp", out=name) == 0
    assert Path("tagged/segmented.txt").read_text() == Path("prepared/segmented.txt").read_text()
