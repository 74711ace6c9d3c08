import contextlib
import json
import shutil

import pytest

from launch.command import CommonFlags
from launch.run_folder import Plan, one_file, open_run
from segmentation.tp import TPConfig
from vqapc_jax.errors import InputError
from vqapc_jax.files import atomic_path, write_text


@pytest.fixture
def source(tmp_path):
    (tmp_path / "source").write_text("a")
    return tmp_path / "source"


def run(out, source, config=TPConfig(), output="result", **common):
    plan = Plan("test", {"tp": config}, {"text": one_file(source)}, [output])
    with open_run(CommonFlags(out, **common), plan) as folder:
        (folder.path / output).write_text(config.dependency)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_the_same_run_may_be_repeated_and_a_different_one_changes_nothing(tmp_path, source):
    out = tmp_path / "out"
    run(out, source)
    run(out, source)
    before = contents(out)
    with pytest.raises(InputError, match="dependency was ftp"):
        run(out, source, TPConfig("mi"))
    with pytest.raises(InputError, match="seed was 0"):
        run(out, source, seed=1)
    source.write_text("b")
    with pytest.raises(InputError, match="another --text"):
        run(out, source)
    assert contents(out) == before


def test_overwrite_removes_the_earlier_results_and_nothing_else(tmp_path, source):
    out = tmp_path / "out"
    run(out, source, output="old")
    (out / "notes").write_text("mine")
    record = json.loads((out / "config.json").read_text())
    record["outputs"] += ["../source", "..", ".", str(source)]
    (out / "config.json").write_text(json.dumps(record))
    run(out, source, TPConfig("mi"), overwrite=True)
    assert set(contents(out)) - {".lock", ".ledger.json"} == {
        "config.json",
        "metrics.json",
        "notes",
        "result",
    }
    assert source.exists()


@pytest.mark.parametrize("name", ["result", "metrics.json", "config.json"])
def test_someone_elses_file_is_not_replaced(tmp_path, source, name):
    (tmp_path / name).write_text("[1]")
    with pytest.raises(InputError, match="holds files"):
        run(tmp_path, source)
    assert (tmp_path / name).read_text() == "[1]"


def test_an_input_is_not_deleted_even_by_overwrite(tmp_path, source):
    run(tmp_path, source, output="old")
    with pytest.raises(InputError, match="is an input"):
        run(tmp_path, tmp_path / "old", overwrite=True)
    assert (tmp_path / "old").exists()


def test_two_runs_cannot_share_a_folder_at_once(tmp_path, source):
    with (
        open_run(CommonFlags(tmp_path), Plan("first", {}, {}, [])),
        pytest.raises(InputError, match="another run"),
    ):
        run(tmp_path, source)


def test_an_interrupted_write_leaves_the_old_file_whole(source):
    with pytest.raises(KeyboardInterrupt), atomic_path(source) as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert contents(source.parent) == {"source": b"a"}


def fill(out, during=lambda: None, **common):
    with open_run(CommonFlags(out, **common), Plan("test", {}, {}, ["grids"])) as folder:
        write_text(folder.path / "grids/deep/a", "ours")
        during()


def interrupt():
    raise KeyboardInterrupt


@pytest.mark.parametrize("during", [lambda: None, interrupt])
def test_a_corrected_result_is_replaced_only_by_overwrite(tmp_path, during):
    with contextlib.suppress(KeyboardInterrupt):
        fill(tmp_path, during)
    (tmp_path / "grids/deep/a").write_text("corrected")
    with pytest.raises(InputError, match="grids/deep/a: has been changed"):
        fill(tmp_path)
    assert (tmp_path / "grids/deep/a").read_text() == "corrected"
    fill(tmp_path, overwrite=True)
    assert (tmp_path / "grids/deep/a").read_text() == "ours"


def test_a_killed_run_goes_on_and_other_files_in_its_folders_outlive_overwrite(tmp_path, source):
    out, killed = tmp_path / "out", tmp_path / "killed"
    fill(out)
    (out / "grids/notes").write_text("mine")
    fill(out, lambda: shutil.copytree(out, killed))
    (killed / "grids/deep/a").write_text("half")
    fill(killed)
    for folder in (out, killed):
        run(folder, source, overwrite=True)
        assert contents(folder / "grids") == {"notes": b"mine"}
