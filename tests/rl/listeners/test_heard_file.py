import csv
from pathlib import Path

import pytest

from rl.listeners.heard import Heard, read_heard, write_heard
from vqapc_jax.core import InputError
from vqapc_jax.core.files import read_lines
from vqapc_jax.intervals import Interval


@pytest.mark.usefixtures("scratch_folder")
def test_heard_is_read_as_a_spreadsheet_or_a_table_library_saves_it():
    header = "\ufeff\r\n Recording\tSTART\tend \tcluster\theard\tversion\tnotes\r\n"
    rows = 'a b\t0\t1\t3\t ʃa \t1.0\t"two\r\nlines"\r\n\t\t\r\n\r\na b\t1\t2.5\t4\r\n'
    Path("heard.tsv").write_bytes((header + rows).encode())
    assert read_heard(Path("heard.tsv")) == [(("a b", 0, 1, "3"), "ʃa"), (("a b", 1, 2.5, "4"), "")]


@pytest.mark.usefixtures("scratch_folder")
def test_a_stray_quote_does_not_swallow_rows():
    Path("heard.tsv").write_text(
        'recording start end cluster heard\na 0 1 3 "one\na 1 2 3 two\n'.replace(" ", "\t")
    )
    with pytest.raises(InputError, match=r"heard\.tsv:2: .*quotation mark"):
        read_heard(Path("heard.tsv"))


@pytest.mark.usefixtures("scratch_folder")
def test_no_cell_of_heard_is_a_formula():
    names = ["=1+1", "-dQw4", "+1", "@a", "'=1", "plain"]
    rows = [Heard(Interval(name, 0, 1, "0"), word) for name in names for word in ("", "=a", "'em")]
    write_heard(Path("heard.tsv"), rows)
    table = list(csv.reader(read_lines("heard.tsv"), delimiter="\t"))
    assert not [cell for row in table for cell in row if cell.startswith(tuple("=+-@"))]
    assert table[-1] == ["plain", "0.0000", "1.0000", "0", "'em", "1"]
    assert read_heard(Path("heard.tsv")) == rows


@pytest.mark.parametrize("kind", [Path, str])
def test_heard_round_trip(tmp_path, kind):
    rows = [
        Heard(Interval('a "b"\tc é', 0.5, 1.0, "3"), "one"),
        Heard(Interval("d", 1.0, 2.0, "4"), ""),
    ]
    write_heard(kind(tmp_path / "heard.tsv"), rows)
    assert read_heard(kind(tmp_path / "heard.tsv")) == rows
