"""Past a limit a command refuses at once, and no failure harms what was there before."""

import ast
import contextlib
import resource
import shutil
import socket
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import soundfile
from test_commands import vqapc
from test_released_formats import RELEASED, SWEEP

from launch.stages import finished_runs
from rl.environment import make_environment
from rl.lanes import EpisodeConfig
from rl.listeners import ListenerConfig, make_listener
from rl.listeners.online import ENGINES
from rl.sweep import Run, sweep
from rl.task import Task
from segmentation.wrd import read_wrd
from vqapc_jax import limits
from vqapc_jax.audio import read_clips
from vqapc_jax.errors import InputError

ROOT = Path(__file__).parents[1]
HUNDRED = ",".join(map(str, range(100, 200)))
SHARES = ",".join(str(number / 100) for number in range(100))


@pytest.fixture(autouse=True)
def in_a_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(RELEASED, tmp_path / "copy"))


def flac_that_claims(name, hours):
    soundfile.write(name, np.zeros(1000), 1000)
    content = bytearray(Path(name).read_bytes())
    content[22:26] = (hours * 3600 * 1000).to_bytes(4)  # STREAMINFO's count of samples
    Path(name).write_bytes(content)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("train --audio=241.flac", "241.flac: 241.0 hours long, and the limit is 240"),
        ("train --audio=wav.scp", "wav.scp: 100,200.0 hours of audio, and the limit is 100,000"),
        ("train --audio=slow.wav", "slow.wav: its rate, 2 Hz, is not"),
        ("segment --audio=200.flac", "200.0 hours needs at least 59.9 GB of memory"),
        ("segment_text --text=text", "text:2: 11 units in one utterance"),
        ("make_recording --clips=. --words=w --per_word=1 --noises=999999", "GB of memory"),
        ("sweep --actions=1000001 --valid=10", "--actions must be at most 1000000"),
        (f"sweep --actions={HUNDRED} --valid=10 --seeds=10001", "1,000,100 runs in the sweep"),
        ("sweep --actions=1000000 --valid=10 --seeds=100000", "100,000 runs needs at least"),
        ("acquire --seeds=1000 --episodes=100000", "100,000,000 episodes in the sweep"),
        (f"acquire --task={'a,' * 1000}a", "1,001 words in the task, and the limit is 1,000"),
        ("sweep --heard=acquire/heard.tsv --explorer_replay_size=2000000000", "must be at most"),
        ("sweep --heard=acquire/heard.tsv --explorer_batch_size=1000000", "must be at most"),
        ("sweep --heard=acquire/heard.tsv --explorer_novelty=1e300", "must be at most"),
        ("sweep --heard=acquire/heard.tsv --explorer_target_update=4294967296", "must be below"),
        (
            f"sweep --explorer_gamma={SHARES} --explorer_novelty={SHARES} "
            f"--explorer_impatience={SHARES} --explorer_learning_rate={SHARES}",
            "100,000,000 combinations of settings",
        ),
    ],
    ids=lambda text: text[:40],
)
def test_past_a_limit_nothing_is_allocated_or_written(monkeypatch, capsys, arguments, cause):
    monkeypatch.setattr(limits, "machine_memory", lambda: 16e9)
    monkeypatch.setattr("launch.segment_text.UTTERANCE_UNITS", 10)
    for hours in (200, 241):
        flac_that_claims(f"{hours}.flac", hours)
    Path("wav.scp").write_text("".join(f"{number} 200.flac\n" for number in range(501)))
    soundfile.write("slow.wav", np.zeros(100), 2)
    Path("text").write_text("a b\n" + "a " * 11)
    for folder in ("w", "_background_noise_"):
        Path(folder).mkdir()
        shutil.copy("words.flac", folder)
    command, *flags = arguments.split()
    __import__(f"launch.{command}")
    tracemalloc.start()
    try:
        assert vqapc(command, *flags) == 1
        assert tracemalloc.get_traced_memory()[1] < 5e6
    finally:
        tracemalloc.stop()
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert not Path("run").exists()


def test_real_segments_and_the_api_meet_the_same_limits(monkeypatch, capsys):
    run = Run(make_environment("standard", Task(("a",)), ["a", ""]), 0)
    with pytest.raises(InputError, match="100,000,000 episodes"):
        sweep([run] * 1000, EpisodeConfig(episodes=100_000))
    monkeypatch.setattr(limits, "ACTIONS", 2)
    assert vqapc("sweep", *SWEEP) == 1
    assert "heard.tsv: 3 actions, and the limit is 2" in capsys.readouterr().err


def test_the_machines_memory_is_that_of_its_kernel():
    if not (table := Path("/proc/meminfo")).exists():
        pytest.skip("not Linux")
    assert limits.machine_memory() == pytest.approx(1024 * int(table.read_text().split()[1]))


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
        finished_runs.resumable_sweep(path, [], EpisodeConfig())
    assert path.read_bytes() == earlier


def test_offline_listeners_open_no_socket_even_when_keys_are_set(monkeypatch):
    assert ListenerConfig().listener not in ENGINES
    for variable in (name for engine in ENGINES.values() for name in engine.variables.values()):
        monkeypatch.setenv(variable, "key")
    monkeypatch.setattr(socket.socket, "__init__", lambda *_: pytest.fail("a socket was opened"))
    words = read_wrd("words.wrd")
    (clip,) = read_clips(Path("words.flac"), [(0.2, 0.8)])
    for name in ("sphinx", "reference"):
        listener = make_listener(ListenerConfig(name), Task(("eight", "two")), words)
        assert listener.hear(words[0], clip) == "eight"


def test_nothing_is_unpickled():
    for package in ("vqapc_jax", "segmentation", "rl", "launch"):
        for path in (ROOT / package).rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_text())):
                if isinstance(node, ast.Import | ast.ImportFrom):
                    unsafe = ("pickle", "dill", "joblib", "shelve", "marshal")
                    assert not any(name in ast.unparse(node) for name in unsafe), path
                elif isinstance(node, ast.keyword) and node.arg == "allow_pickle":
                    assert ast.unparse(node.value) == "False", path
                elif isinstance(node, ast.Call) and ast.unparse(node.func) == "torch.load":
                    assert "weights_only=True" in ast.unparse(node), path
