import contextlib
import resource
from pathlib import Path

import numpy as np
import pytest
import soundfile

from tests.helpers.commands import TINY, vqapc
from tests.helpers.processes import python
from vqapc_jax.core import InputError
from vqapc_jax.core.json_lines import append_row

pytestmark = pytest.mark.usefixtures("in_first_release")


@contextlib.contextmanager
def room_for(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def interrupt(*_):
    raise KeyboardInterrupt


def contents(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in files if path.name != ".ledger.json"}


@pytest.mark.parametrize(
    "arguments",
    [
        "export --found=many --format=textgrid",
        "export --found=many --format=classes",
        "export --units=many --format=wordseg",
        "export --found=words.wrd --audio=words.flac --format=clips",
        "import_text --units=many --text=text",
        "segment_text --text=text --method=tp",
    ],
)
def test_a_full_disk_or_ctrl_c_leaves_earlier_results_whole(monkeypatch, capsys, arguments):
    Path("many").write_text("".join(f"a {time} {time + 1} 123456789\n" for time in range(400)))
    Path("text").write_text("u123456789\n" * 400)
    assert vqapc(*arguments.split()) == 0
    earlier = contents("run")
    capsys.readouterr()

    with room_for(3000):
        assert vqapc(*arguments.split()) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert ": run/" in line and "too large" in line
    assert contents("run") == earlier

    with monkeypatch.context() as patch:
        replace = Path.replace
        patch.setattr(
            Path, "replace", lambda a, b: (replace if b.suffix == ".json" else interrupt)(a, b)
        )
        assert vqapc(*arguments.split()) == 130
    assert contents("run") == earlier
    assert vqapc(*arguments.split()) == 0


def test_a_full_disk_keeps_the_finished_runs_and_names_their_file():
    path = Path("sweep/runs.jsonl")
    earlier = path.read_bytes().rstrip()
    path.write_bytes(earlier)
    with room_for(len(earlier)), pytest.raises(InputError, match=r"runs\.jsonl: File too large"):
        append_row(path, 1, {"key": "another"})
    assert path.read_bytes() == earlier


@pytest.mark.parametrize(
    "samples, error",
    [
        (2000, "run/checkpoints: cannot be written: File too large"),
        (16000, "cache: File too large; give --cache_dir a folder that can be written"),
    ],
)
def test_checkpoints_and_features_that_cannot_be_written_get_one_line(tmp_path, samples, error):
    soundfile.write(tmp_path / "a.wav", np.random.default_rng(0).uniform(-1, 1, samples), 16000)
    flags = [*TINY, "--rnn_num_layers=1", "--steps=1", f"--audio={tmp_path}/a.wav"]
    flags += [f"--out={tmp_path}/run", f"--cache_dir={tmp_path}/cache"]
    limited = ["bash", "-c", 'trap "" XFSZ; ulimit -f 8; exec "$@"', "bash"]
    result = python("-m", "launch.train", *flags, prefix=limited, TQDM_DISABLE="1")
    assert result.returncode == 1
    assert result.stderr == f"vqapc train: {tmp_path}/{error}\n"
