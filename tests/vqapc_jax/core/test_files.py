from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.helpers.strategies import seeded
from vqapc_jax.core import InputError
from vqapc_jax.core.file_names import can_name_file, name_files
from vqapc_jax.core.files import atomic_path, read_lines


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


@pytest.fixture
def source(tmp_path):
    (tmp_path / "source").write_text("a")
    return tmp_path / "source"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_an_interrupted_write_leaves_the_old_file_whole(source):
    with pytest.raises(KeyboardInterrupt), atomic_path(source) as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert contents(source.parent) == {"source": b"a"}


@pytest.mark.usefixtures("scratch_folder")
def test_text_that_is_not_utf8_is_refused_at_its_line():
    Path("a.wrd").write_bytes(b"a 0 1 x\r\n" * 2000 + "a 1 2 é".encode("cp1252"))
    with pytest.raises(InputError, match=r"a\.wrd:2001: not UTF-8"):
        read_lines("a.wrd")
