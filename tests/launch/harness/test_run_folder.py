import contextlib
import json
import shutil

import pytest

from launch.harness.run_folder import Plan, local_models, one_file, open_run
from launch.options import CommonFlags
from segmentation.tp import TPConfig
from vqapc_jax.core import InputError
from vqapc_jax.core.files import before_replacing, write_text


@pytest.fixture
def source(tmp_path):
    (tmp_path / "source").write_text("a")
    return tmp_path / "source"


def run(out, source, config=TPConfig(), output="result", **common):
    plan = Plan(
        "test", CommonFlags(out, **common), {"tp": config}, {"text": one_file(source)}, [output]
    )
    with open_run(plan) as folder:
        write_text(folder.path / output, config.dependency)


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
        open_run(Plan("first", CommonFlags(tmp_path), {}, {}, [])),
        pytest.raises(InputError, match="another run"),
    ):
        run(tmp_path, source)


def fill(out, during=lambda: None, **common):
    with open_run(Plan("test", CommonFlags(out, **common), {}, {}, ["grids"])) as folder:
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
    fill(killed)
    for folder in (out, killed):
        run(folder, source, overwrite=True)
        assert contents(folder / "grids") == {"notes": b"mine"}


def test_a_result_corrected_after_a_kill_is_kept(tmp_path):
    out, killed = tmp_path / "out", tmp_path / "killed"
    fill(out, lambda: shutil.copytree(out, killed))
    (killed / "grids/deep/a").write_text("corrected")
    with pytest.raises(InputError, match="grids/deep/a: has been changed"):
        fill(killed)
    assert (killed / "grids/deep/a").read_text() == "corrected"


@pytest.mark.parametrize("moment", ["before", "after"])
def test_a_kill_just_as_a_result_is_replaced_does_not_stop_the_next_run(tmp_path, moment):
    out, killed = tmp_path / "out", tmp_path / "killed"

    def replace():
        with before_replacing(lambda *_: shutil.copytree(out, killed)):
            write_text(out / "grids/deep/a", "newer")
        if moment == "after":
            (killed / "grids/deep/a").write_text("newer")

    fill(out, replace)
    fill(killed)
    assert (killed / "grids/deep/a").read_text() == "ours"


@pytest.mark.parametrize(
    "ledger", [None, "", "{", "[]", '{"version": 1, "theirs": []}', '{"version": 2, "ours": 3}']
)
@pytest.mark.parametrize("finished", [True, False])
def test_without_a_ledger_nothing_is_known_to_be_the_runs(tmp_path, ledger, finished):
    fill(tmp_path)
    (tmp_path / ".ledger.json").unlink()
    if ledger is not None:
        (tmp_path / ".ledger.json").write_text(ledger)
    if not finished:
        (tmp_path / "metrics.json").unlink()
    (tmp_path / "grids/deep/a").write_text("corrected")
    with pytest.raises(InputError, match="is not in the run's"):
        fill(tmp_path)
    assert (tmp_path / "grids/deep/a").read_text() == "corrected"
    fill(tmp_path, overwrite=True)
    assert (tmp_path / "grids/deep/a").read_text() == "ours"


def test_overwrite_leaves_nothing_of_a_run_that_was_copied_without_its_ledger(tmp_path, source):
    fill(tmp_path / "out")
    (tmp_path / "out/.ledger.json").unlink()
    run(tmp_path / "out", source, overwrite=True)
    assert not (tmp_path / "out/grids").exists()


def test_a_result_that_is_edited_while_the_run_is_repeated_is_kept(tmp_path):
    fill(tmp_path)
    with pytest.raises(InputError, match=r"metrics\.json: has been changed"):
        fill(tmp_path, lambda: (tmp_path / "metrics.json").write_text("mine"))
    assert (tmp_path / "metrics.json").read_text() == "mine"


def test_a_note_in_the_settings_outlives_a_repeat(tmp_path):
    fill(tmp_path)
    config = tmp_path / "config.json"
    config.write_text(config.read_text().replace('"seed"', '"note": "mine", "seed"'))
    fill(tmp_path)
    assert json.loads(config.read_text())["settings"]["run"]["note"] == "mine"


@pytest.mark.parametrize("order", [1, -1])
def test_an_input_that_is_added_or_taken_away_makes_another_run(tmp_path, source, order):
    def run_with(inputs):
        with open_run(Plan("test", CommonFlags(tmp_path / "out"), {}, inputs, [])):
            pass

    first, second = [{}, {"checkpoint": one_file(source)}][::order]
    run_with(first)
    run_with({"unused": {}} | first)
    with pytest.raises(InputError, match="another --checkpoint"):
        run_with(second)


def test_a_model_folder_with_other_weights_makes_another_run(tmp_path):
    def run_with(weights):
        write_text(tmp_path / "model/model.safetensors", weights)
        plan = Plan(
            "test",
            CommonFlags(tmp_path / "out"),
            {},
            local_models("resnet", str(tmp_path / "model")),
            [],
        )
        with open_run(plan):
            pass

    run_with("first")
    with pytest.raises(InputError, match="another --resnet file"):
        run_with("second")


def test_another_programs_checkpoint_is_neither_deleted_nor_taken_over(tmp_path):
    write_text(tmp_path / "checkpoints/5/weights", "theirs")
    plan = {"outputs": ["checkpoints"], "progress": [r"checkpoints/\d+/.+"]}
    for overwrite, cause in [(False, "holds files"), (True, "move it away")]:
        with (
            pytest.raises(InputError, match=cause),
            open_run(Plan("test", CommonFlags(tmp_path, 0, overwrite), **plan)),
        ):
            pass
    assert (tmp_path / "checkpoints/5/weights").read_text() == "theirs"
