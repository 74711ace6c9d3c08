import pytest

from vqapc_jax.core import InputError
from vqapc_jax.core.json_lines import append_row, read_rows, write_json_lines


def test_a_log_cut_at_any_byte_keeps_its_whole_rows_and_takes_more(tmp_path):
    rows = [{"version": 1, "n": n} for n in range(3)]
    write_json_lines(path := tmp_path / "log", rows[:2])
    content = path.read_bytes()
    for size in range(len(content) + 1):
        path.write_bytes(content[:size])
        kept = rows[: content[:size].count(b"}")]
        assert read_rows(path, 1, strict=True) == kept
        append_row(path, 1, {"n": 2})
        assert read_rows(path, 1) == [*kept, rows[2]]


def test_a_newer_row_is_refused_and_so_is_a_foreign_one_if_strict(tmp_path):
    (path := tmp_path / "log").write_text('[]\n{"version": 2}\n')
    assert read_rows(path, 2) == [{"version": 2}]
    with pytest.raises(InputError, match="log:2: format version 2"):
        read_rows(path, 1)
    with pytest.raises(InputError, match="log:1: is not in a format"):
        read_rows(path, 2, strict=True)
