import pytest

from segmentation.formats.wrd import read_wrd, write_wrd
from vqapc_jax.core import InputError
from vqapc_jax.intervals import Interval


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
